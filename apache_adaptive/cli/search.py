"""The command search."""

import click

from .root import Context, json_option, main, site_option
from .terminal import print_json, printable, say

_PER_GROUP = 4


@main.command()
@click.argument("query", nargs=-1, required=True)
@site_option
@json_option
@click.pass_obj
def search(context: Context, query: tuple[str, ...], site: str | None, as_json: bool) -> None:
    """Search the site, with the results grouped by topic."""
    from ..search.query import Query
    from ..search.searcher import Searcher, external_engine_of
    from ..snapshots.usage import UsageSnapshots
    from ..snapshots.visibility import visibility_for_commands

    settings = context.as_owner()
    chosen = context.site(site)
    snapshots = UsageSnapshots(settings.site_dir(chosen.name))
    engine = external_engine_of(chosen)
    visibility = visibility_for_commands(settings, chosen)
    usage = None
    if not engine and (snapshots.folders() or not visibility.snapshot):
        usage = snapshots.latest()
    if not engine and not visibility.shown.any():
        say("No page is known to be public. Set the site's origin, run `mine`, and see `status`.")
    searcher = Searcher(chosen, visibility, usage, engine)
    found = searcher.search(Query.parse(" ".join(query)))
    if as_json:
        print_json(searcher.as_json(found, found.order()))
        return
    groups = [(group.label, group.results) for group in found.grouping.groups]
    rest = "Miscellaneous" if groups else "Results"
    for label, members in [*groups, (rest, found.grouping.other)]:
        print(f"{printable(label)} ({len(members)})")
        for at in sorted(members)[: _PER_GROUP if groups else None]:
            print(printable(f"  {at + 1:>3}. {found.hits[at].title}  {found.hits[at].url}"))
