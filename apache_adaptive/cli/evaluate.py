"""The command evaluate."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from ..plurals import counted
from .root import Context, json_option, main, site_option
from .terminal import print_json

if TYPE_CHECKING:
    from ..evaluation.replay import Score


@main.command()
@site_option
@json_option
@click.pass_obj
def evaluate(context: Context, site: str | None, as_json: bool) -> None:
    """Replay the site's own log, and score the suggestions beside simpler methods."""
    from ..evaluation.replay import evaluate_site

    result = evaluate_site(context.as_owner(), context.site(site))
    if as_json:
        rows = [asdict(row) for row in result.rows]
        methods = [{"return": row.pop("returning"), **row} for row in rows]
        counts = {key: value for key, value in asdict(result).items() if key != "rows"}
        print_json({**counts, "methods": methods})
        return

    def cell(score: "Score | None") -> str:
        return f"{score.mean:.3f} ±{score.margin:.3f}" if score else "-"

    print(f"{'':<28}{'next':>14}{'rest':>14}{'return':>14}{'coverage':>10}")
    for row in result.rows:
        scores = "".join(f"{cell(score):>14}" for score in (row.next, row.rest, row.returning))
        print(f"{row.method:<28}{scores}{row.coverage:>10.0%}")
    print(
        f"\nReplayed in {counted(result.steps, 'step')}, after the first "
        f"{result.training_sessions:,} sessions. Each step learns from all before it.\n"
        f"next: MRR@10, and rest: nDCG@10, over {result.cuts:,} visits cut at random.\n"
        f"return: nDCG@10 over {result.arrivals:,} returning visitors. ± is a 95% interval."
    )
