"""A miner's post: alone with its own store, or in a farm."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

from ..config import Settings, Site
from ..sessions import Cursor
from ..store import Store, is_shared
from . import miner
from .miner import Outcome, Plan


class Post(Protocol):
    leads: bool

    def mine(self, site: Site, store: Store, cursor: Cursor, plan: Plan) -> Outcome:
        """Mines the site, and publishes to every server that uses the store."""


class _Alone:
    leads = True

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def mine(self, site: Site, store: Store, cursor: Cursor, plan: Plan) -> Outcome:
        return miner.mine(self._settings, site, store, cursor, plan)


def open_post(
    settings: Settings, lead_changed: Callable[[], None] | None
) -> AbstractContextManager[Post]:
    """Only the service gives `lead_changed`. Without it, a miner does not stand for election."""
    if not is_shared(settings):
        return nullcontext(_Alone(settings))
    from .farm import Member

    return Member(settings, lead_changed).serving()


def mine_once(settings: Settings, site: Site, store: Store, cursor: Cursor, plan: Plan) -> Outcome:
    """For commands run by hand, on any server."""
    with open_post(settings, None) as post:
        return post.mine(site, store, cursor, plan)
