"""Which pages a stranger can find: those that public links lead to."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator

from ..pages.names import PageRules
from .catalogue import Catalogue, CatalogueEntry
from .page_checker import SITEMAP, PageState
from .robots_txt import RobotsTxt

# An endless calendar ends here. Pages further in are still found through a sitemap.
MOST_CLICKS = 50


def fetchable(catalogue: Catalogue, rules: PageRules) -> Callable[[CatalogueEntry], bool]:
    robots = RobotsTxt(catalogue.facts.get("robots.txt", ""))

    def allowed(entry: CatalogueEntry) -> bool:
        name = entry.name
        return name.startswith(SITEMAP) or (robots.allows(name) and not rules.objection(name))

    return allowed


def reachable(catalogue: Catalogue, rules: PageRules, unlinked: Collection[str]) -> dict[int, int]:
    """The number of clicks to each entry, in order of importance.

    The links of `unlinked` pages lead nowhere.
    """
    allowed = fetchable(catalogue, rules)
    roots = ["/", *catalogue.facts.get("sitemaps", "").split()]
    level = {catalogue.by_name[name].id for name in roots if name in catalogue.by_name}
    clicks: dict[int, int] = {}
    seen = set(level)
    for depth in range(MOST_CLICKS + 1):
        following: set[int] = set()
        for entry in filter(allowed, filter(None, map(catalogue.by_id.get, level))):
            clicks[entry.id] = depth
            following.update(entry.links)
        level = following - seen
        seen |= level
    for entry in filter(allowed, filter(None, map(catalogue.by_name.get, unlinked))):
        clicks.setdefault(entry.id, MOST_CLICKS)
    return {number: clicks[number] for number in _by_importance(catalogue, clicks)}


def shape_of(name: str) -> tuple[str, int, int]:
    """Alike for the URLs that one template makes, such as a shop's filters or a blog's posts."""
    path, _, query = name.partition("?")
    segments = path.rstrip("/").split("/")
    return "/".join(segments[:-1][:2]), len(segments), query.count("=")


def _by_importance(catalogue: Catalogue, clicks: dict[int, int]) -> list[int]:
    """The nearest URL of every shape, then the second nearest of every shape, and so on."""
    counts: Counter[object] = Counter()
    turns = {}
    for number in sorted(clicks, key=lambda number: (clicks[number], number)):
        counts[shape := shape_of(catalogue.by_id[number].name)] += 1
        turns[number] = counts[shape]
    return sorted(turns, key=turns.__getitem__)


def home_is_open(catalogue: Catalogue) -> bool:
    return any(
        entry.state in (PageState.OPEN, PageState.NOINDEX) for entry in home_chain(catalogue)
    )


def home_is_closed(catalogue: Catalogue) -> bool:
    """Not the opposite of open: a home page that has never answered is neither."""
    states = [entry.state for entry in home_chain(catalogue)]
    return (
        bool(states)
        and not home_is_open(catalogue)
        and states[-1] not in (PageState.NEW, PageState.FAILED)
    )


def home_chain(catalogue: Catalogue) -> Iterator[CatalogueEntry]:
    entry = catalogue.by_name.get("/")
    for _ in range(5):
        if entry:
            yield entry
            is_redirect = entry.state is PageState.REDIRECT and entry.links
            entry = catalogue.by_id.get(entry.links[0]) if is_redirect else None
