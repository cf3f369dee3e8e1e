"""Which pages an anonymous visitor can find: those that public links lead to."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping

from ..pages.cms import SITEMAP
from ..pages.url_normalisation import PageRules
from .catalogue import Catalogue, CatalogueEntry, Fact
from .fetch_result import PageState
from .list_names import form_and_target
from .robots_txt import RobotsTxt

# An endless calendar ends here. Pages further in are still found through a sitemap.
MOST_CLICKS = 50
_MOST_HOME_REDIRECTS = 4

# The first folder, the number of path segments, and the number of kept parameters.
UrlShape = tuple[str, int, int]


def fetchable(catalogue: Catalogue, rules: PageRules) -> Callable[[CatalogueEntry], bool]:
    robots = RobotsTxt(catalogue.fact(Fact.ROBOTS_TXT))

    def is_allowed(entry: CatalogueEntry) -> bool:
        form, target = form_and_target(entry.name)
        if form == SITEMAP:
            return True
        if form:
            return robots.allows(target) and not rules.is_excluded(target)
        return robots.allows(target) and rules.may_fetch(target)

    return is_allowed


def reachable(catalogue: Catalogue, rules: PageRules, unlinked: Collection[str]) -> dict[int, int]:
    """The number of clicks to each entry, by id, in order of importance.

    The links of `unlinked` pages lead nowhere.
    """
    is_allowed = fetchable(catalogue, rules)
    clicks: dict[int, int] = {}
    level = {entry.id for entry in catalogue.named(["/", *catalogue.sitemap_names])}
    seen = set(level)
    for depth in range(MOST_CLICKS + 1):
        linked: set[int] = set()
        for entry in catalogue.numbered(level):
            if is_allowed(entry):
                clicks[entry.id] = depth
                linked.update(entry.links)
        level = linked - seen
        seen |= level
    for entry in catalogue.named(unlinked):
        if is_allowed(entry):
            clicks.setdefault(entry.id, MOST_CLICKS)
    return {number: clicks[number] for number in _by_importance(catalogue, clicks)}


def shape_of(name: str) -> UrlShape:
    """Alike for the URLs that one template makes, such as a shop's filters or a blog's posts."""
    path, _, query = name.partition("?")
    segments = path.rstrip("/").split("/")
    folders = segments[:-1]
    return "/".join(folders[:2]), len(segments), query.count("=")


def home_is_open(catalogue: Catalogue) -> bool:
    return any(
        entry.state in (PageState.OPEN, PageState.NOINDEX) for entry in home_chain(catalogue)
    )


def home_is_closed(catalogue: Catalogue) -> bool:
    """Not the opposite of open: a home page that has never answered is neither."""
    chain = home_chain(catalogue)
    if not chain or home_is_open(catalogue):
        return False
    return chain[-1].state not in (PageState.NEW, PageState.FAILED)


def home_chain(catalogue: Catalogue) -> list[CatalogueEntry]:
    """The home page, and each page that it redirects to."""
    chain = catalogue.named(["/"])
    for _ in range(_MOST_HOME_REDIRECTS):
        if chain and chain[-1].state is PageState.REDIRECT:
            chain += catalogue.numbered(chain[-1].links[:1])
    return chain


def _by_importance(catalogue: Catalogue, clicks: dict[int, int]) -> list[int]:
    """The nearest URL of every shape, then the second nearest of every shape, and so on."""
    seen_of_shape: Counter[UrlShape] = Counter()
    rank_in_shape = {}
    for number in nearest_first(clicks):
        shape = shape_of(catalogue.by_id[number].name)
        seen_of_shape[shape] += 1
        rank_in_shape[number] = seen_of_shape[shape]
    return sorted(rank_in_shape, key=rank_in_shape.__getitem__)


def nearest_first(clicks: Mapping[int, int]) -> list[int]:
    return sorted(clicks, key=lambda number: (clicks[number], number))
