"""Real Apache under mixed load, with a day passing every 30 seconds and parts killed at random.

python -m benchmarks.soak [MINUTES]. The second half has no kills, so that the handler's caches
fill and a leak would show. A run of full length fails if anything still grows at its end.
"""

import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path

from apache_adaptive.units import DAY_US
from tests.rig import Rig, sections

from .measuring import table
from .serving import new_rig

_SPEED, _RETENTION_DAYS = 2880, 5
_MINUTES = 20
_MARKS = (0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99)
_TOPICS = ("art", "law", "sea", "zoo")
# Runs in every part before the product's code. Apache's time stamps are sped up as they are read.
# The consumer's caches are shrunk, so that they fill within the run.
_FAST_CLOCK = """
import sys, time
real_time_ns = time.time_ns
def sped_up(microseconds):
    return {start} + (int(microseconds) - {start}) * {speed}
time.time_ns = lambda: 1000 * sped_up(real_time_ns() // 1000)
if __name__ == "__main__":
    from apache_adaptive import memo
    from apache_adaptive.logs import formats
    memo.Memo.__init__.__defaults__ = (2000,)
    usual = formats.pipe_format()
    formats.pipe_format = lambda: formats.LogFormat(usual.pattern, sped_up)
    if "mine" in sys.argv:
        from apache_adaptive.service import main_loop
        main_loop._HOUSEKEEPING_SECONDS = 5
    from apache_adaptive.cli import main
    main()
"""


class Soak:
    def __init__(self, rig: Rig, minutes: float) -> None:
        self.rig, self.counts = rig, Counter()
        self.start, self.end = time.time(), time.time() + 60 * minutes
        script = rig.folder / "fast_clock.py"
        script.write_text(_FAST_CLOCK.format(start=int(self.start * 1e6), speed=_SPEED))
        self.command = [*rig.runtime.interpreter(), str(script), "--config", str(rig.config)]
        rig.before_snippet = f'Define ADAPTIVE_PIPE "{" ".join(self.command)} pipe"'
        for group in ("apache-adaptive", "apache-adaptive-search"):
            rig.server += (
                f"WSGIImportScript {script} process-group={group} application-group=%{{GLOBAL}}\n"
            )
        rig.settings |= {
            "sessions": {"retention": f"{_RETENTION_DAYS}d"},
            "crawl": {"recheck": "30s"},
        }
        rig.write(sections(_TOPICS, 40)).start()
        self.start_miner()
        self.committed: set[tuple] = set()

    def start_miner(self) -> None:
        command = [*self.rig.runtime.as_user(), *self.command, "mine", "--watch"]
        self.miner = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd="/")
        self.rig.processes.append(self.miner)

    def browse(self, seed: int) -> Counter:
        rng, counts = random.Random(seed), Counter()
        people = [self.rig.visitor() for _ in range(100)]
        while time.time() < self.end:
            visitor, topic = rng.choice(people), rng.choice(_TOPICS)
            if rng.random() < 0.2:
                visitor.cookies.clear()
            for _ in range(rng.randint(1, 5)):
                page = f"/{topic}/{int(40 * rng.random() ** 2)}.html"
                ours = rng.choice(
                    ("", f"fragment?page={page}", "suggestions.json", f"search?q={topic}")
                )
                for kind, target in (("site", page), ("handler", f"/adaptive/{ours}")):
                    try:
                        is_ok = visitor.get(target).status == 200
                    except (OSError, HTTPException):
                        is_ok = False
                    counts[f"{kind} requests" + " failed" * (not is_ok)] += 1
                time.sleep(0.005)
        return counts

    def parts(self) -> dict[str, list[int]]:
        consumers = set(self.rig.descendants("fast_clock.py")) - set(
            self.rig.descendants("/bin/sh")
        )
        return {
            "consumer": [*consumers],
            "handler": self.rig.descendants("(wsgi:"),
            "miner": [self.miner.pid],
        }

    def harm(self, rng: random.Random) -> None:
        victim = rng.choice(("consumer", "handler", "miner", "reload"))
        self.counts["reloads" if victim == "reload" else f"{victim} kills"] += 1
        if victim == "reload":
            return self.rig.apache.reload()
        with suppress(ProcessLookupError, IndexError):
            os.kill(rng.choice(self.parts()[victim]), signal.SIGKILL)
        if victim == "miner":
            self.miner.wait()
            self.start_miner()
        return None

    def check_views(self) -> None:
        stored = set(self.rig.events())
        now = self.start * 1e6 + (time.time() - self.start) * 1e6 * _SPEED
        due = {event for event in self.committed if event[1] > now - _RETENTION_DAYS * DAY_US}
        self.counts["committed events lost"] += len(due - stored)
        self.counts["committed events seen"] += len(stored - self.committed)
        self.committed = stored

    def usage(self) -> dict[str, int]:
        used = {}
        for part, pids in self.parts().items():
            pages = files = 0
            for pid in pids:
                with suppress(OSError):
                    pages += int(Path(f"/proc/{pid}/statm").read_text().split()[1])
                    files += len(os.listdir(f"/proc/{pid}/fd"))
            used |= {f"{part} MB": round(pages / 256), f"{part} files": files}
        disk = subprocess.run(["du", "-sm", self.rig.state], capture_output=True, text=True).stdout
        return used | {"disk MB": int(disk.split()[0])}

    def run(self) -> list[dict[str, int]]:
        rng, length, rows = random.Random(0), self.end - self.start, []
        marks = [self.start + share * length for share in _MARKS]
        with ThreadPoolExecutor(3) as pool:
            loads = [pool.submit(self.browse, seed) for seed in range(3)]
            while time.time() < self.end:
                time.sleep(rng.uniform(2, 6))
                self.check_views()
                if len(rows) < len(marks) and time.time() > marks[len(rows)]:
                    rows.append(self.usage())
                if time.time() < self.start + 0.5 * length:
                    self.harm(rng)
        for load in loads:
            self.counts.update(load.result())
        self.counts["site requests failed"] += 0
        minutes = (f"{share * length / 60:.0f}" for share in _MARKS)
        table(
            "Soak",
            ["minute", *rows[0]],
            ([minute, *row.values()] for minute, row in zip(minutes, rows, strict=False)),
        )
        table(
            "Counts",
            ["", "count"],
            ([name, f"{n:,}"] for name, n in sorted(self.counts.items())),
        )
        return rows


def still_growing(rows: list[dict[str, int]]) -> list[str]:
    """What ends more than a tenth above its peak in the first four fifths of the run."""
    earlier = rows[: _MARKS.index(0.8) + 1]
    return [
        name for name in rows[0] if rows[-1][name] > 1.1 * max(row[name] for row in earlier) + 2
    ]


if __name__ == "__main__":
    duration = float(sys.argv[1]) if sys.argv[1:] else _MINUTES
    with new_rig() as soaked:
        soak = Soak(soaked, duration)
        usage = soak.run()
        tracebacks = soaked.apache.error_log.read_text().count("Traceback")
    faults = [
        name for name in ("site requests failed", "committed events lost") if soak.counts[name]
    ]
    if tracebacks:
        faults.append("Apache's error log has tracebacks")
    if duration >= _MINUTES:
        faults += [f"{name} still grows" for name in still_growing(usage)]
    sys.exit("; ".join(faults) or None)
