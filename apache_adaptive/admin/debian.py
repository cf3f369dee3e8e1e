"""The changes that `setup` makes to a Debian system, each of which can be taken back."""

import json
import os
import subprocess
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from ..config import DEFAULT_FILE
from ..errors import ApacheError
from ..system.files import replacing
from .httpd_config_reader import control_program, find_program, inspect_httpd

NAME = "apache-adaptive"
GENERATED_FILE = DEFAULT_FILE.with_name("httpd-settings.conf")
RECORD_FILE = DEFAULT_FILE.with_name("setup.json")
SNIPPET = Path(f"/etc/apache2/conf-available/{NAME}.conf")
# Each module that the snippet needs, with a pattern for the names of its directives.
MODULES = {
    "alias": "(script)?alias.*|redirect.*",
    "env": "(set|pass|unset)env",
    "headers": "(request)?header",
    "remoteip": "remoteip.*",
    "setenvif": "(setenvif|browsermatch).*",
    "usertrack": "cookie.*",
    "wsgi": "wsgi.*",
}
_RECORD_FORMAT = 1


def run(program: str, *arguments: str) -> None:
    done = subprocess.run([find_program(program), *arguments], capture_output=True, text=True)
    if done.returncode:
        raise ApacheError(f"`{program} {' '.join(arguments)}` failed:\n{done.stderr.strip()}")


def has_systemd() -> bool:
    return Path("/run/systemd/system").is_dir()


def snippet_is_enabled() -> bool:
    return Path(f"/etc/apache2/conf-enabled/{NAME}.conf").exists()


def reload_apache() -> None:
    """Gracefully, and only after the configuration has passed its test."""
    inspect_httpd()
    if has_systemd():
        run("systemctl", "reload-or-restart", "apache2")
    else:
        run(control_program(), "graceful")


def modules_we_enabled() -> list[str]:
    return json.loads(RECORD_FILE.read_text())["modules"] if RECORD_FILE.exists() else []


class SystemChanges(ExitStack):
    """Leaving with an exception takes every change back, newest first."""

    def write(self, file: Path, text: str | None, mode: int) -> None:
        """None removes the file. One that exists keeps its owner and mode."""
        before = file.read_bytes() if file.exists() else None
        self.on_failure(lambda: _put(file, before, mode))
        _put(file, None if text is None else text.encode(), mode)

    def record_modules(self, modules: Iterable[str]) -> None:
        record = {"format": _RECORD_FORMAT, "modules": sorted({*modules_we_enabled(), *modules})}
        self.write(RECORD_FILE, json.dumps(record), 0o644)

    def switch(self, kind: str, name: str, on: bool) -> None:
        """`kind` is mod or conf."""
        enable, disable = f"a2en{kind}", f"a2dis{kind}"
        run(enable if on else disable, "-q", name)
        self.on_failure(lambda: run(disable if on else enable, "-q", name))

    def on_failure(self, undo: Callable[[], None]) -> None:
        self.push(lambda error, _, __: undo() if error else None)


def _put(file: Path, content: bytes | None, mode: int) -> None:
    if content is None:
        file.unlink(missing_ok=True)
        return
    with replacing(file) as draft:
        draft.touch(0o600)
        draft.write_bytes(content)
        if file.exists():
            status = file.stat()
            os.chown(draft, status.st_uid, status.st_gid)
            mode = status.st_mode
        draft.chmod(mode)
