"""The command recommend."""

from typing import Any

import click

from .root import Context, main, site_option
from .terminal import json_lines, print_json, say

_VISIT_KEYS = {"current", "history"}


@main.command()
@click.option("--limit", type=click.IntRange(1, 200), default=10, metavar="N", help="Default: 10.")
@click.option("--unchecked", is_flag=True, help="Also offer pages not known to be public.")
@site_option
@click.pass_obj
def recommend(context: Context, limit: int, unchecked: bool, site: str | None) -> None:
    """Rank pages for each visit on standard input, as the handler would.

    \b
    Example: echo '{"history": [["/a/"]], "current": ["/b/"]}' | apache-adaptive recommend
    """
    from difflib import get_close_matches

    from ..ranking.recommender import Recommender
    from ..snapshots.usage import UsageSnapshots
    from ..snapshots.visibility import visibility_for_commands

    settings = context.as_owner()
    chosen = context.site(site)
    snapshot = UsageSnapshots(settings.site_dir(chosen.name)).latest()
    recommender = Recommender(
        snapshot, visibility_for_commands(settings, chosen), chosen, unchecked
    )
    if not unchecked and not recommender.visibility.shown.any():
        say("No page is known to be public. See `status`, or use --unchecked.")

    def names(paths: Any) -> list[str]:
        if not isinstance(paths, list):
            raise TypeError(f"{paths!r:.40} is not a list")
        return [name for path in paths if (name := recommender.rules.name_of_text(path))]

    def read(line: Any) -> tuple[list[str], list[list[str]]]:
        for key in line.keys() - _VISIT_KEYS:  # Keys of the caller's own, such as an id, may stay.
            if meant := get_close_matches(key.lower(), _VISIT_KEYS - line.keys(), cutoff=0.8):
                raise ValueError(f"{key!r} should be {meant[0]!r}")
        return names(line.get("current") or []), list(map(names, line.get("history") or []))

    for current, history in json_lines(read, '{"history": [[path, ...]], "current": [path, ...]}'):
        suggested = recommender.suggest(current, history, limit)
        pages = [
            {"path": each.path, "score": round(each.score, 4), "reason": each.reason}
            for each in suggested
        ]
        print_json({"pages": pages})
