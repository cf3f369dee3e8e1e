"""Reasons to fetch a page ahead of its turn."""

from collections.abc import Collection, Iterable

from ..pages.url_normalisation import abbreviated, is_abbreviated
from ..store import event_kinds
from ..units import MINUTE
from .catalogue import Catalogue
from .fetch_loop import FetchLoop
from .fetch_result import PageState
from .follow_ups import roots
from .log_hints import LogHints
from .schedule import retry_delay

# However often a page is shown or the site is written to, a page is fetched only this often.
_LEAST_INTERVAL = MINUTE
_MOST_INTERVAL = 30 * MINUTE
# The store keeps some refusals only to the minute.
_TIME_ROUNDING = MINUTE


def queue_shown(fetch_loop: FetchLoop, catalogue: Catalogue, names: Iterable[str]) -> None:
    for entry in catalogue.named(names):
        interval: float = _LEAST_INTERVAL
        if entry.failures:  # A page that times out would use up the time for all the others.
            interval = min(retry_delay(entry), _MOST_INTERVAL)
        fetch_loop.schedule.check_soon(entry, max(fetch_loop.now(), entry.checked + interval))


def queue_log_hints(fetch_loop: FetchLoop, catalogue: Catalogue, hints: LogHints) -> None:
    """A name that the crawl has not found by itself is never fetched."""
    known = catalogue.by_name
    if any(map(is_abbreviated, hints.suspect_pages)):
        known = known | {abbreviated(name): entry for name, entry in known.items()}
    for name, logged_at in hints.suspect_pages.items():
        entry = known.get(name)
        if entry and entry.state in (PageState.OPEN, PageState.NOINDEX):
            fetch_loop.schedule.check_soon(entry, fetch_loop.now())
            if logged_at + _TIME_ROUNDING > entry.confirmed:
                catalogue.update(entry, needs_recheck=True)
    if hints.saved:
        fetch_loop.sweeps.note_real_edit()
    if hints.edited:
        # The event also stands for the edits of the next few seconds.
        due = fetch_loop.now() + event_kinds.EDIT_SECONDS
        for entry in roots(catalogue):
            fetch_loop.schedule.check_soon(entry, max(due, entry.checked + _LEAST_INTERVAL))
        fetch_loop.sweeps.ask_for(due)


def queue_named(fetch_loop: FetchLoop, catalogue: Catalogue, names: Collection[str]) -> None:
    """For `refresh`. A page that is new to the crawl needs a public link, as any other."""
    for name in names:
        entry = catalogue.by_name.get(name)
        if entry and entry.id in fetch_loop.schedule.clicks:
            catalogue.update(entry, etag="", modified="", needs_recheck=True)
            fetch_loop.schedule.check_soon(entry, fetch_loop.now())
            continue
        folders = [name[: at + 1] for at, character in enumerate(name) if character == "/"]
        for may_link_to_it in (*roots(catalogue), *catalogue.named(folders)):
            fetch_loop.schedule.check_soon(may_link_to_it, fetch_loop.now())


def queue_unfetched(fetch_loop: FetchLoop, catalogue: Catalogue, names: Collection[str]) -> None:
    """For the pages of `queue_named` to which a link has been found since."""
    for entry in catalogue.named(names):
        if entry.state is PageState.NEW:
            fetch_loop.schedule.check_soon(entry, fetch_loop.now())
