"""Small logs for tests, and running the command on them."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
START = 1_760_000_000  # 9 October 2025


def line(path, at=0, client="192.0.2.1", status=200, agent=FIREFOX, user="-", start=START):
    """A line of a combined log, `at` seconds after `start`."""
    stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(start + at))
    return f'{client} - {user} [{stamp}] "GET {path} HTTP/1.1" {status} 512 "-" "{agent}"\n'


def visits(sessions, start=START, gap=60, first_client=0):
    """A log with one visitor for each list of paths."""
    return "".join(
        line(path, number * gap + 20 * step, f"client{number}.example", start=start)
        for number, pages in enumerate(sessions, first_client)
        for step, path in enumerate(pages)
    )


class Command:
    """`apache-adaptive` with fixed global options."""

    def __init__(self, prefix):
        self.prefix = [str(word) for word in prefix]

    @classmethod
    def in_folder(cls, folder: Path):
        config = folder / "config.yaml"
        config.touch()
        options = ["--config", config, "--state-dir", folder / "state"]
        return cls([sys.executable, "-m", "apache_adaptive", *options])

    def run(self, *arguments, input=""):
        command = [*self.prefix, *map(str, arguments)]
        data = input if isinstance(input, bytes) else input.encode()
        done = subprocess.run(command, input=data, capture_output=True, timeout=240, cwd="/")
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def __call__(self, *arguments, input=""):
        done = self.run(*arguments, input=input)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def json(self, *arguments, input=""):
        return json.loads(self(*arguments, "--json", input=input))

    def lines(self, *arguments, input=""):
        return [json.loads(each) for each in self(*arguments, input=input).splitlines()]

    def sessions(self):
        return [session["pages"] for session in self.lines("sessions")]

    def start(self, *arguments, **options):
        return subprocess.Popen([*self.prefix, *map(str, arguments)], cwd="/", **options)


def backdate_snapshot(state_dir, hours):
    (manifest,) = state_dir.glob("sites/*/snapshots/*/manifest.json")
    fields = json.loads(manifest.read_text()) | {"made": time.time() - 3600 * hours}
    manifest.write_text(json.dumps(fields))


def eventually(check, seconds=40):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.1)
    return result


_MOVED_CLOCK = """
import runpy, time
real_time_ns = time.time_ns
time.time_ns = lambda: real_time_ns() + %d * 10**9
time.time = lambda: time.time_ns() / 1e9
runpy.run_module("apache_adaptive", run_name="__main__")
"""


def clock_moved(command, seconds):
    """The command, as on a machine whose wall clock is this far ahead."""
    at = command.prefix.index("-m")
    return Command([*command.prefix[:at], "-c", _MOVED_CLOCK % seconds, *command.prefix[at + 2 :]])


@contextmanager
def serving(command, **options):
    with command.start("mine", "--watch", **options) as service:
        try:
            yield service
        finally:
            service.terminate()
