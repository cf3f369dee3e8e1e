"""Reading the YAML file into settings, and following edits to it."""

import logging
import time
from dataclasses import replace
from pathlib import Path

from ..errors import ConfigError
from .settings import Settings

DEFAULT_FILE = Path("/etc/apache-adaptive/config.yaml")

log = logging.getLogger(__name__)


def load_settings(file: Path | None, state_dir: Path | None = None) -> Settings:
    """The settings in `file`, or the defaults; `state_dir` overrides either."""
    settings = Settings()
    if file is not None:
        from .document import read_document  # PyYAML is slow to import, and often not needed.

        settings = read_document(file)
    return replace(settings, state_dir=state_dir.absolute()) if state_dir else settings


class LiveSettings:
    """Settings for a long-running process. A broken edit keeps the previous ones in force."""

    def __init__(self, file: Path | None, state_dir: Path | None = None) -> None:
        self.file = file
        self._state_dir = state_dir
        self._settings: Settings | None = None
        self._seen: object = object()
        self._next_look = 0.0
        self._problem = ""

    def get(self) -> Settings:
        """The same object until the file changes, which is noticed within a second."""
        if self._settings is None or time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + 1
            self._reload_if_changed()
        if self._settings is None:
            raise ConfigError(self._problem)
        return self._settings

    def _reload_if_changed(self) -> None:
        try:
            stamp = self.file and self.file.stat().st_ctime_ns
        except OSError:
            stamp = -1
        if stamp == self._seen:
            return
        try:
            self._settings = load_settings(self.file, self._state_dir)
        except ConfigError as error:
            self._problem = str(error)
            if self._settings is not None:
                log.error("%s (the previous settings stay in force)", error)
        self._seen = stamp
