"""Noticing writes to the day files."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer

from ..system.files import make_folder

log = logging.getLogger(__name__)


class _Commits(FileSystemEventHandler):
    """A commit shows only as a change to a -wal file. Reading raises other events, and reacting
    to those would let the miner wake itself."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed

    def on_modified(self, event: FileSystemEvent) -> None:
        name = os.path.basename(os.fsdecode(event.src_path))
        if name.endswith("-wal") and name[0].isdigit():
            self._changed()


@contextmanager
def watching_folder(folder: Path, changed: Callable[[], None]) -> Iterator[None]:
    make_folder(folder)
    observer = Observer()
    observer.schedule(_Commits(changed), str(folder))
    with ExitStack() as stack:
        try:
            observer.start()
        except OSError as error:  # Other programs can use up the system's share of inotify.
            log.warning("%s: cannot be watched, so mining waits for the timer: %s", folder, error)
        else:
            stack.callback(observer.join)
            stack.callback(observer.stop)
        yield
