"""Reasons to fetch a page ahead of its turn."""

from collections.abc import Collection, Iterable

from ..pages.names import abbreviated
from ..store import event_kinds
from ..units import MINUTE
from .catalogue import Catalogue
from .fetch_loop import Crawl
from .log_hints import News
from .page_checker import State
from .schedule import retry_delay

# However often a page is shown or the site is written to, a page is fetched only this often.
_LEAST_INTERVAL, _MOST_INTERVAL = MINUTE, 30 * MINUTE
# The store keeps some refusals only to the minute.
_TIME_ROUNDING = MINUTE


def prompt_shown(crawl: Crawl, catalogue: Catalogue, names: Iterable[str]) -> None:
    for entry in filter(None, map(catalogue.by_name.get, names)):
        # A page that times out would otherwise use up the time for all the others.
        interval = min(retry_delay(entry), _MOST_INTERVAL) if entry.failures else _LEAST_INTERVAL
        crawl.want(entry, max(crawl.now(), entry.checked + interval))


def prompt_news(crawl: Crawl, catalogue: Catalogue, news: News) -> None:
    """A name that the crawl has not found by itself is never fetched."""
    known = catalogue.by_name
    if any("#" in name for name in news.doubts):
        known = known | {abbreviated(name): entry for name, entry in known.items()}
    for name, when in news.doubts.items():
        entry = known.get(name)
        if entry and entry.state in (State.OPEN, State.NOINDEX):
            crawl.want(entry, crawl.now())
            if when + _TIME_ROUNDING > entry.confirmed:
                catalogue.update(entry, doubted=True)
    if news.edited:
        due = crawl.now() + event_kinds.EDIT_SECONDS  # The event also stands for edits yet to come.
        for entry in crawl.roots():
            crawl.want(entry, max(due, entry.checked + _LEAST_INTERVAL))


def prompt_named(crawl: Crawl, catalogue: Catalogue, names: Collection[str]) -> None:
    """For `refresh`. A page that is new to the crawl needs a public link, as any other."""
    for name in names:
        entry = catalogue.by_name.get(name)
        if entry and entry.id in crawl.schedule.clicks:
            catalogue.update(entry, etag="", modified="", doubted=True)
            crawl.want(entry, crawl.now())
        else:
            folders = (name[: at + 1] for at, character in enumerate(name) if character == "/")
            for source in (*crawl.roots(), *filter(None, map(catalogue.by_name.get, folders))):
                crawl.want(source, crawl.now())


def prompt_unfetched(crawl: Crawl, catalogue: Catalogue, names: Collection[str]) -> None:
    """For the pages of `prompt_named` to which a link has been found since."""
    for entry in filter(None, map(catalogue.by_name.get, names)):
        if entry.state is State.NEW:
            crawl.want(entry, crawl.now())
