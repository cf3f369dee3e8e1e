"""A miner's post: alone with its own store, or in a farm."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from enum import Enum
from typing import Protocol

from ..config import Settings, Site
from ..store import is_shared


class Stage(Enum):
    """Each publishes snapshots of its own."""

    CRAWLER = "crawler"
    MINER = "miner"


class Post(Protocol):
    leads: bool

    def turn(self, site: Site, stage: Stage, wait: bool = True) -> AbstractContextManager[None]:
        """What the stage publishes in its turn reaches every server that uses the store.

        Raises BlockingIOError if it may not wait, and another server has the turn.
        """


class _Alone:
    leads = True

    def turn(self, site: Site, stage: Stage, wait: bool = True) -> AbstractContextManager[None]:
        return nullcontext()


def open_post(
    settings: Settings, lead_changed: Callable[[], None] | None
) -> AbstractContextManager[Post]:
    """Only the service gives `lead_changed`. Without it, a miner does not stand for election."""
    if not is_shared(settings):
        return nullcontext(_Alone())
    from .farm import Member

    return Member(settings, lead_changed).serving()
