"""A PostgreSQL cluster of our own on loopback, for tests and benchmarks."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psycopg

from apache_adaptive.admin.private_apache import free_port
from tests.logs_by_hand import eventually

PASSWORD = "hunter2-0f9c"


def _programs():
    installed = Path("/usr/lib/postgresql").glob("*/bin/postgres")
    newest = max(installed, key=lambda path: int(path.parts[-3]), default=None)
    assert newest, "PostgreSQL is not installed"
    return newest.parent


class Postgres:
    """Debian's defaults. `durable=False` skips fsync, which matters only if the machine dies."""

    def __init__(self, durable=False):
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="adaptive-pg-")), free_port()
        self.log = self.folder / "server.log"
        self._durable, self._numbers, self._process = durable, count(), None
        self._as_owner = {"cwd": "/"}
        password = self.folder / "password"
        password.write_text(PASSWORD)
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._as_owner |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self.folder, password):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        options = ["-U", "admin", "-A", "scram-sha-256", "--pwfile", password, "--no-sync"]
        command = [_programs() / "initdb", *options, "-E", "UTF8", "--locale", "C.UTF-8"]
        subprocess.run(
            [*command, self.folder / "data"], check=True, capture_output=True, **self._as_owner
        )

    def __enter__(self):
        self.start()
        self._administer(f"CREATE ROLE adaptive LOGIN PASSWORD '{PASSWORD}'")
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def new_database(self):
        """The URL of an empty one, for a role that owns it and has no other rights."""
        name = f"farm{next(self._numbers)}"
        self._administer(f"CREATE DATABASE {name} OWNER adaptive")
        return self._url("adaptive", name)

    def start(self):
        if self._process:
            return
        options = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "fsync": self._durable,
        }
        command = [_programs() / "postgres", "-D", self.folder / "data"]
        command += [f"--{name}={value}" for name, value in options.items()]
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._as_owner)
        eventually(self._answers)

    def stop(self):
        if self._process:
            self._process.send_signal(signal.SIGINT)
            self._process.wait()
            self._process = None

    def kill(self):
        """SIGKILL for every process of the cluster, as in a crash."""
        _, *children = self._signal(signal.SIGSTOP)
        self._signal(signal.SIGKILL)
        self._process.wait()
        self._process = None
        eventually(lambda: not any(map(_is_running, children)))

    @contextmanager
    def frozen(self):
        """A server that hangs: the kernel accepts connections and data, and nothing answers."""
        self._signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._signal(signal.SIGCONT)

    def _signal(self, number):
        """Each backend leads a process group of its own, so they are found as children."""
        pid = self._process.pid
        listing = ["ps", "-o", "pid=", "--ppid", str(pid)]
        if number != signal.SIGKILL:
            os.kill(pid, number)
        children = list(map(int, subprocess.run(listing, capture_output=True).stdout.split()))
        for each in (*children, pid):
            with suppress(ProcessLookupError):
                os.kill(each, number)
        return [pid, *children]

    def _answers(self):
        assert self._process.poll() is None, self.log.read_text()
        with suppress(psycopg.OperationalError):
            self._administer("SELECT")
            return True
        return False

    def _administer(self, statement):
        query(self._url("admin", "postgres"), statement)

    def _url(self, user, database):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"


def query(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def _is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False
