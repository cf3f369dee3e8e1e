"""Copying one server's SQLite state into PostgreSQL. Doing it again changes nothing."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from ..config import Settings
from ..errors import ConfigError
from ..logs.visitor_keys import VisitorKeys
from ..snapshots.storage import Stage
from ..snapshots.usage import UsageSnapshots
from ..store.sqlite import SqliteStore
from .coordinator import FarmCoordinator
from .heartbeats import fingerprint_of
from .store import PostgresStore


def copy_store(settings: Settings, progress: Callable[[str, int], None]) -> None:
    """`progress` is given each site's name, and how many of its events were new."""
    _check_secret(settings)
    folder = settings.state_dir / "store"
    if not any(folder.glob("*.sqlite")):
        raise ConfigError(f"{folder}: there is no SQLite store to copy; check state_dir")
    with closing(SqliteStore(folder)) as source, closing(PostgresStore(settings.store)) as target:
        target.merge_records(source.records())  # First, so that nobody erased comes back.
        for name, days in source.revisions().items():
            added = 0
            for day, revision in days.items():
                for rows in source.read(name, day, 0, revision.number):
                    added += target.add({name: rows})
            _offer_snapshot(settings, name)
            progress(name, added)


def _check_secret(settings: Settings) -> None:
    """Stored keys cannot be converted, so the farm must go on with the secret that made them."""
    own = settings.state_dir / "secret"
    if own.exists() and _fingerprint(replace(settings, secret_file=own)) != _fingerprint(settings):
        raise ConfigError(
            f"{settings.secret_file}: differs from {own}, so returning visitors would not be "
            f"recognised; copy {own} to secret_file on every server, or remove it if it was "
            "never in use"
        )


def _fingerprint(settings: Settings) -> str:
    return fingerprint_of(VisitorKeys(settings))


def _offer_snapshot(settings: Settings, name: str) -> None:
    """A farm with no snapshot starts from this one, so profile ids and the crawl carry over."""
    if UsageSnapshots(settings.site_dir(name)).folders():
        with FarmCoordinator(settings, None).running() as coordinator:
            for stage in Stage:
                with coordinator.turn(settings.site(name), stage):
                    pass  # A turn ends by sending what the farm lacks.
