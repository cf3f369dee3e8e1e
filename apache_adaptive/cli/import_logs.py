"""The command import."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from ..errors import InputError
from ..plurals import counted
from .privileges import become_owner, privileged
from .root import Context, exit_quietly_on_signals, json_option, main, site_option
from .terminal import print_json, say

if TYPE_CHECKING:
    from ..logs.import_summary import ImportSummary


@main.command("import")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--log-format", metavar="F", help="A LogFormat string or nickname.")
@click.option("--follow", is_flag=True, help="Keep reading as the files grow and rotate.")
@site_option
@json_option
@click.pass_obj
def import_logs(
    context: Context,
    files: tuple[str, ...],
    log_format: str | None,
    follow: bool,
    site: str | None,
    as_json: bool,
) -> None:
    """Read log files: plain, gz, bz2, xz, or - for standard input.

    Common, combined and vhost_combined are recognised. Importing again changes nothing.

    \b
    Example: apache-adaptive import /var/log/apache2/access.log*
    """
    from ..backend import open_store
    from ..logs.files import LogFile
    from ..logs.formats import compile_format, usual_format
    from ..logs.importer import Importer
    from ..logs.tail import FollowedFile
    from ..snapshots.site_manifest import learned_parameters

    compiled = compile_format(log_format) if log_format else usual_format()
    opened = [LogFile(name) for name in files]
    growing = [FollowedFile(file.name, privileged) for file in opened if follow and file.can_grow]
    become_owner(context.settings.state_dir, keep_way_back=follow)
    importer = Importer(
        context.settings,
        open_store(context.settings),
        compiled,
        learned_parameters,
        site and context.named_site(site).name,
    )
    whole = [file for file in opened if not (follow and file.can_grow)]
    with _progress(sum(file.size for file in whole)) as progress:
        summary = importer.run(whole, progress)
    try:
        if growing:
            exit_quietly_on_signals()
            importer.follow(growing, summary)
    finally:
        _print_summary(summary, as_json)
    if summary.problems:
        raise InputError("\n".join(summary.problems))


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int], object]]:
    if not sys.stderr.isatty() or not total:
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit="B", unit_scale=True, leave=False) as bar:
        yield lambda done: bar.update(done - bar.n)


def _print_summary(summary: "ImportSummary", as_json: bool) -> None:
    lines, skipped = summary.tallies.total(), summary.skipped
    views = lines - sum(skipped.values())
    if as_json:
        new = summary.new_events
        print_json({"lines": lines, "page_views": views, "skipped": skipped, "new_events": new})
    else:
        known = ", all known already" if views and not summary.new_events else ""
        print(f"{counted(lines, 'line')}: {counted(views, 'page view')}{known}")
        for reason, count in skipped.items():
            print(f"{count:>12,} skipped: {reason}")
    for hint in summary.hints():
        say(hint)
