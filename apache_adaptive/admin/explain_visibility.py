"""Why a page is or is not shown. It reads what the crawler has published, and changes nothing."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import unquote

from ..analysis.kinds import KIND_OF, Kind
from ..config import Settings, Site
from ..crawler.catalogue_opening import Lookup, look_up
from ..crawler.fetch_result import PageState
from ..crawler.robots_txt import RobotsTxt
from ..errors import InputError, SnapshotError
from ..pages.cms import CMSS, matches
from ..pages.url_normalisation import NotAPage, PageRules
from ..ranking.site_structure import structure_version
from ..snapshots.site_manifest import learned_parameters
from ..snapshots.usage import UsageSnapshot, UsageSnapshots
from ..snapshots.visibility import LEASE_HOURS, Visibility, current_visibility

_KINDS = {
    Kind.ARTICLE: "article",
    Kind.INDEX: "listing, which is found by its own text and is not suggested",
    Kind.ARCHIVE: "listing, which is found by its title alone and is not suggested",
}
_MOST_LISTED = 12


def explain_page(settings: Settings, site: Site, url: str) -> Iterator[str]:
    """The first line is the answer, and the others add detail."""
    visibility = current_visibility(settings, site, for_operator=False)
    folder = settings.site_dir(site.name)
    name = page_named(settings, site, url)
    not_a_page = visibility.rules.why_not_a_page(name)
    if not_a_page is NotAPage.EXCLUDED:
        yield f"{name} is not shown: pages.exclude matches it."
        return
    if not_a_page is NotAPage.BACK_OFFICE or _is_a_tool(visibility, url, name):
        yield f"{url} is not shown: its URL is that of an editor, a login or another tool."
        yield "Kind: utility"
        return
    if not_a_page:
        yield f"{name} is not shown: it is no page ({not_a_page})."
        return
    if not visibility.rules.may_show(name):
        yield f"{name} is not shown: pages.hide matches it. Its links are followed."
        return
    if visibility.why_nothing_is_shown:
        yield f"{name} is not shown, nor is any page: {visibility.why_nothing_is_shown.text}."
    elif visibility.snapshot:
        yield from _explain_crawl(visibility, name, look_up(folder, visibility.snapshot, name))
    with suppress(SnapshotError):
        usage = UsageSnapshots(folder).latest()
        yield f"Visitors: {usage.visitors_of(name):,}"
        if _is_in_the_menu(name, visibility, usage):
            yield "Suggested: only if pinned, as it is in the site's menu"
    if name in map(visibility.rules.name_of_text, site.suggestions.pin):
        yield "It is pinned, so it comes first wherever it may be shown."


def page_named(settings: Settings, site: Site, url: str) -> str:
    rules = PageRules(site.pages, settings.mount, learned_parameters(settings, site.name))
    name = rules.name_of_text(url)
    if name is None:
        raise InputError(f'"{url}" is not a page; give a full URL, or a path that starts with /')
    return name


def _is_in_the_menu(name: str, visibility: Visibility, usage: UsageSnapshot) -> bool:
    """That is the only reason for which the miner passes over an article that it knows of."""
    if not visibility.shows(name) or usage.manifest.site_version != structure_version(visibility):
        return False
    is_article = visibility.pages.is_suggestible[visibility.pages.position[name]]
    return is_article and not usage.model.suggestible[usage.numbers[name]]


def _is_a_tool(visibility: Visibility, url: str, name: str) -> bool:
    if visibility.rules.is_back_office(url):
        return True
    if visibility.snapshot is None or visibility.shows(name):
        return False
    in_use = (cms for cms in CMSS if cms.name in visibility.snapshot.manifest.cmss)
    return any(matches(cms.tool_urls, unquote(url)) for cms in in_use)


def _explain_crawl(visibility: Visibility, name: str, found: Lookup) -> Iterator[str]:
    if visibility.shows(name):
        yield f"{name} is shown: public links lead to it, and an anonymous visitor can open it."
        yield f"Title: {visibility.title_of(name)}"
        yield f"Snippet: {visibility.snippet_of(name)}"
        yield from _facts(visibility, name, found)
    else:
        yield f"{name} is not shown: {_why_not_shown(visibility, name, found)}."
    entry = found.entry
    if entry and entry.state in (PageState.LOGIN, PageState.UTILITY):
        yield "Kind: utility"
    if entry and entry.confirmed:
        yield f"Last fetched: {datetime.fromtimestamp(entry.confirmed, UTC):%Y-%m-%d %H:%M} UTC"
    if entry and entry.failures:
        yield f"The last attempt failed: {entry.error}"


def _facts(visibility: Visibility, name: str, found: Lookup) -> Iterator[str]:
    pages, facts = visibility.pages, found.facts
    at = pages.position[name]
    if found.entry:
        evidence = found.entry.evidence
        yield f"Kind: {_KINDS[KIND_OF[evidence]]}, because {evidence}"
    same_set = (pages.translation_sets == pages.translation_sets[at]).nonzero()[0]
    translations = [f"{pages.names[n]} ({pages.languages[n]})" for n in same_set if n != at]
    values = {
        "Language": pages.languages[at],
        "Date": facts.date,
        "Picture": found.picture,
        "Breadcrumb": " > ".join(facts.breadcrumb),
        "Categories": ", ".join(facts.categories),
        "Chapter": facts.chapter,
        "Next page": facts.next_page,
        "Sections": _some([f"{title} (#{anchor})" for anchor, title in found.sections]),
        "Copies": _some([copy for copy, original in pages.originals.items() if original == name]),
        "Translations": _some(translations),
    }
    yield from (f"{label}: {value}" for label, value in values.items() if value)


def _some(items: list[str]) -> str:
    more = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def _why_not_shown(visibility: Visibility, name: str, found: Lookup) -> str:
    entry = found.entry
    if name in visibility.pages.position:
        if entry and entry.needs_recheck:
            return "a check was called for, and the fetch failed"
        return f"its lease has lapsed: no fetch has confirmed it in the last {LEASE_HOURS} hours"
    if not RobotsTxt(found.robots_txt).allows(name):
        return "robots.txt disallows it"
    if entry is None:
        return "the crawl has found no public link or sitemap that leads to it (see pages.unlinked)"
    if entry.state is not PageState.OPEN:
        return f"it {entry.state}"
    if (original := visibility.pages.originals.get(name, entry.canonical)) not in (None, name):
        return f"it is a copy of {original}"
    if entry.may_be_hidden:
        return f"it {PageState.NOINDEX}, and is not in {entry.cms}'s own lists"
    return "it has only just been fetched, or no public link leads to it any more"
