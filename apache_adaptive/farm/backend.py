"""The farm's side of `backend.py`.

The pipe consumer imports this module and must stay small, so what needs numpy is imported on use.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from ..config import Settings
from ..logs.visitor_keys import VisitorKeys
from . import heartbeats
from .health import FarmHealth, farm_health
from .spool_forwarder import SpoolForwarder
from .store import PostgresStore

if TYPE_CHECKING:
    from .coordinator import FarmCoordinator


class Farm:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def open_store(self) -> PostgresStore:
        return PostgresStore(self._settings.store)

    def open_batch_writer(
        self, keys: VisitorKeys, on_problem_change: Callable[[], None]
    ) -> SpoolForwarder:
        return SpoolForwarder(self._settings, heartbeats.fingerprint_of(keys), on_problem_change)

    def open_coordinator(
        self, on_lead_change: Callable[[], None] | None = None
    ) -> AbstractContextManager["FarmCoordinator"]:
        from .coordinator import FarmCoordinator

        return FarmCoordinator(self._settings, on_lead_change).running()

    def farm_health(self) -> FarmHealth:
        return farm_health(self._settings)

    def copy_sqlite_store(self, progress: Callable[[str, int], None]) -> None:
        from .copy_from_sqlite import copy_store

        copy_store(self._settings, progress)
