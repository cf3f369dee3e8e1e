"""The command cluster-results."""

from dataclasses import replace
from typing import Any

import click

from .root import Context, main, site_option
from .terminal import json_lines, print_json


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
