"""Reading the YAML file into settings, and following edits to it."""

import logging
import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..errors import ConfigError
from ..system.files import write_atomically
from .settings import Settings

DEFAULT_FILE = Path("/etc/apache-adaptive/config.yaml")

_MAX_BYTES = 1 << 20
_POLL_SECONDS = 1
_LAST_GOOD = "last-good-config.yaml"

log = logging.getLogger(__name__)


def load_settings(file: Path | None, state_dir: Path | None = None) -> Settings:
    """The settings in `file`, or the defaults; `state_dir` overrides either."""
    return _parse(_read(file), file, state_dir)


def _read(file: Path | None) -> bytes:
    try:
        with open(file or os.devnull, "rb") as stream:
            content = stream.read(_MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{file}: cannot be read: {error.strerror}") from None
    if len(content) > _MAX_BYTES:
        raise ConfigError(f"{file}: is larger than 1 MiB; is it the right file?")
    return content


def _parse(content: bytes, file: Path | None, state_dir: Path | None) -> Settings:
    settings = Settings()
    if file is not None:
        from .yaml_to_settings import (
            parse_document,  # PyYAML is slow to import, and often not needed.
        )

        settings = parse_document(content, file)
    return replace(settings, state_dir=state_dir.absolute()) if state_dir else settings


class LiveSettings:
    """Settings for a long-running process. A broken edit keeps the previous ones in force.

    Apache restarts its parts whenever it likes, so the state holds a copy of those.
    """

    def __init__(self, file: Path | None, state_dir: Path | None = None) -> None:
        self.file = file
        self._state_dir = state_dir
        self._settings: Settings | None = None
        self._loaded_stamp: int | None = None
        self._next_poll = 0.0
        self._problem = ""

    def get(self) -> Settings:
        """The same object until the file changes, which is noticed within a second."""
        if self._settings is None or time.monotonic() >= self._next_poll:
            self._next_poll = time.monotonic() + _POLL_SECONDS
            self._reload_if_changed()
        if self._settings is None:
            raise ConfigError(self._problem)
        return self._settings

    def _reload_if_changed(self) -> None:
        stamp = self._file_stamp()
        if stamp == self._loaded_stamp:
            return
        try:
            content = _read(self.file)
            self._settings = _parse(content, self.file, self._state_dir)
        except ConfigError as error:
            self._problem = str(error)
            self._settings = self._last_good() or self._settings
            if self._settings is not None:
                log.error("%s (the previous settings stay in force)", error)
        else:
            if self.file:
                _save_last_good(content, self._settings.state_dir / _LAST_GOOD)
        self._loaded_stamp = stamp

    def _file_stamp(self) -> int:
        """Changes with the file's contents, owner or mode. It is 0 if there is no file."""
        try:
            return self.file.stat().st_ctime_ns if self.file else 0
        except OSError:
            return 0

    def _last_good(self) -> Settings | None:
        with suppress(ConfigError):
            if self._state_dir:
                return _parse(_read(self._state_dir / _LAST_GOOD), self.file, self._state_dir)
        return None


def _save_last_good(content: bytes, copy: Path) -> None:
    with suppress(OSError):
        if copy.parent.stat().st_uid != os.geteuid():  # Root must leave no file in the state.
            return
        if not copy.exists() or copy.read_bytes() != content:
            write_atomically(copy, content, 0o600)  # It may hold a password.
