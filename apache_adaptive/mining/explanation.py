"""Why a page is or is not shown."""

from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime

from ..config import Settings, Site
from ..errors import InputError
from ..logs.pages import PageRules
from ..model.snapshot import Snapshots
from ..site.catalogue import Catalogue
from ..site.listing import why_not_public


def explain_page(settings: Settings, site: Site, url: str) -> Iterator[str]:
    rules, folder = PageRules(site.pages, settings.mount), settings.site_dir(site.name)
    if (name := rules.name_of_text(url)) is None:
        raise InputError(f'"{url}" is not a page; give a full URL, or a path that starts with /')
    if objection := rules.objection(name):
        cause = (
            "pages.exclude matches it"
            if objection == "excluded"
            else f"it is no page ({objection})"
        )
        yield f"{name} is not shown: {cause}."
        return
    snapshot = Snapshots(folder).latest()
    public = snapshot.public
    if not site.origin:
        yield f"{name} is not shown: the site has no origin in the settings, so nothing is fetched."
    else:
        with closing(Catalogue(folder, site.origin)) as catalogue:
            entry = catalogue.by_name.get(name)
            if not public.proven:
                yield f"{name} is not shown, nor is any page: {snapshot.manifest.problem}."
            elif name in public.position:
                yield f"{name} is shown: public links lead to it, and a stranger can open it."
                yield f"Title: {public.title_of(name)}"
                yield f"Snippet: {public.snippets[public.position[name]]}"
            else:
                yield f"{name} is not shown: {why_not_public(catalogue, rules, name)}."
        if entry and entry.checked > 0:
            yield f"Last fetched: {datetime.fromtimestamp(entry.checked, UTC):%Y-%m-%d %H:%M} UTC"
    visitors = snapshot.visitors[snapshot.numbers[name]] if name in snapshot.numbers else 0
    yield f"Visitors: {visitors:,}"
    if name in map(rules.name_of_text, site.suggestions.pin):
        yield "It is pinned, so it comes first wherever it may be shown."
