"""The live view's reports: kept on disk, and built by one process at a time.

The handler imports this module, so the heavy ones are loaded only in that process.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from ..config import Settings, Site, digest_of, load_settings
from ..snapshots.site import SiteSnapshots
from ..snapshots.usage import UsageSnapshots
from ..store import Store
from ..system.files import locked, make_folder, write_atomically

FAILED = "failed"

# A busy site publishes snapshots faster than reports are built. So a report that is out of date,
# even by an erasure or a delisting, still serves until it is this old.
_GRACE_SECONDS = 30
# Clicks and health change without a new snapshot.
_LIFE_SECONDS = 300
_MOST_BUILD_SECONDS = 900


class ReportCache:
    """Files are named STAMP.html, .json, .csv or .failed, by a stamp of their inputs."""

    def __init__(self, settings: Settings, site: Site, store: Store) -> None:
        self._settings = settings
        self._site = site
        folder = settings.site_dir(site.name)
        self._folder = folder / "report"
        snapshots = UsageSnapshots(folder).stamp(), SiteSnapshots(folder).stamp()
        epochs = {day: each.epoch for day, each in store.revisions().get(site.name, {}).items()}
        self._stamp = digest_of((site, settings.sessions, snapshots, epochs))

    def read(self, kind: str) -> str | None:
        for file in self._folder.glob(f"*.{kind}"):
            is_current = file.stem == self._stamp and kind != FAILED
            with suppress(FileNotFoundError):
                age = time.time() - file.stat().st_mtime
                if 0 <= age < (_LIFE_SECONDS if is_current else _GRACE_SECONDS):
                    return file.read_bytes().decode()
        return None

    def start_building(self, config: str) -> None:
        """Returns at once. Does nothing while any site's report is being built."""
        make_folder(self._folder)
        lock_file = self._settings.state_dir / "report.lock"
        with suppress(BlockingIOError), locked(lock_file, wait=False) as held:
            for file in self._folder.iterdir():
                file.unlink()
            arguments = [config, self._settings.state_dir, self._site.name, self._stamp]
            builder = subprocess.Popen(
                [_interpreter(), "-P", "-m", __name__, *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                pass_fds=[held.fileno()],  # The lock lasts as long as the builder.
            )
            threading.Thread(target=self._await, args=[builder], daemon=True).start()

    def _await(self, builder: subprocess.Popen[bytes]) -> None:
        if builder.wait():
            with suppress(OSError):
                (self._folder / f"{self._stamp}.{FAILED}").touch()


def _interpreter() -> str:
    """Under mod_wsgi, sys.executable may be Apache itself, or another version of Python."""
    return f"{sys.base_exec_prefix}/bin/python{sys.version_info.major}.{sys.version_info.minor}"


def _build(config: str, state_dir: str, site: str, stamp: str) -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, ())  # mod_wsgi's threads block signals.
    signal.alarm(_MOST_BUILD_SECONDS)
    os.nice(10)
    from .building import build_report
    from .formats import as_csv, as_html, as_json

    settings = load_settings(Path(config), Path(state_dir))
    report = build_report(settings, settings.site(site))
    folder = settings.site_dir(site) / "report"
    texts = {
        "csv": as_csv(report),
        "json": as_json(report),
        "html": as_html(report, downloads=True),
    }
    for kind, text in texts.items():
        write_atomically(folder / f"{stamp}.{kind}", text.encode(errors="replace"))


if __name__ == "__main__":
    _build(*sys.argv[1:])
