"""The commands search and cluster-results."""

from dataclasses import replace
from typing import Any

import click

from .root import Context, json_option, main, site_option
from .terminal import json_lines, print_json, printable, say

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

    settings, chosen = context.as_owner(), context.site(site)
    snapshots, engine = UsageSnapshots(settings.site_dir(chosen.name)), external_engine_of(chosen)
    visibility, usage = visibility_for_commands(settings, chosen), None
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


@main.command("cluster-results")
@click.option("--method", type=click.Choice(["auto", "ngram", "vector"]), help="Default: auto.")
@site_option
@click.pass_obj
def cluster_results(context: Context, method: str | None, site: str | None) -> None:
    """Group any search results, given as JSON Lines on standard input."""
    from ..search.grouping import group_results
    from ..search.results import Result
    from ..search.searcher import groups_as_json

    grouping = (context.named_site(site) if site else context.settings).search.grouping
    grouping = replace(grouping, method=method or grouping.method)

    def read(line: Any) -> tuple[str, list[Result]]:
        fields = ("url", "title", "snippet")
        results = [
            Result(*(str(each.get(key) or "") for key in fields)) for each in line["results"]
        ]
        return str(line.get("query") or ""), results

    shape = '{"query": text, "results": [{"url", "title", "snippet"}, ...]}'
    for query, results in json_lines(read, shape):
        print_json(groups_as_json(group_results(query, results, grouping), range(len(results))))
