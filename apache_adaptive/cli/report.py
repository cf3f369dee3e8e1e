"""The command report."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from ..errors import InputError
from .root import Context, main, site_option
from .terminal import printable, say

_FORMATS = ("html", "json", "csv")


@main.command()
@click.option(
    "--output",
    required=True,
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    metavar="FILE",
    help="Where to write the report.",
)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(_FORMATS),
    help="Default: by the file's suffix, or else html.",
)
@site_option
@click.pass_obj
def report(context: Context, output: Path, format_name: str | None, site: str | None) -> None:
    """Write the usage report as one file. Mines first, if there is anything new.

    \b
    Example: apache-adaptive report --output report.html
    """
    from ..crawler.crawler import CrawlRequest
    from ..mining.miner import MiningOptions
    from ..report.building import build_report
    from ..report.formats import FORMATS
    from ..service.single_run import crawl_and_mine

    render = FORMATS.get(format_name or output.suffix[1:].lower(), FORMATS["html"])
    with _reserved(output) as write:
        settings = context.as_owner()
        chosen = context.site(site)
        request = CrawlRequest(chosen.crawl.budget, only_due=True)
        run = crawl_and_mine(settings, chosen, request, MiningOptions(only_if_changed=True))
        if problem := run.mining.problem:
            say(f"Warning: {chosen.name}: {printable(problem)}")
        write(render(build_report(settings, chosen)).encode(errors="replace"))
    say(f"Wrote {output}")


@contextmanager
def _reserved(file: Path) -> Iterator[Callable[[bytes], None]]:
    """Opens the file while this may still be root, but leaves its contents until `write`."""
    is_new = not file.exists()
    try:
        descriptor = os.open(file, os.O_WRONLY | os.O_CREAT, 0o666)
    except OSError as error:
        raise InputError(f"{file}: cannot be written: {error.strerror}") from None
    is_regular = file.is_file()

    def write(content: bytes) -> None:
        if is_regular:  # On a full disk, this fails before anything is overwritten.
            os.posix_fallocate(descriptor, 0, len(content))
        stream.write(content)
        if is_regular:
            stream.truncate()

    try:
        with open(descriptor, "wb") as stream:
            yield write
    except BaseException:
        if is_new:
            with suppress(OSError):
                file.unlink()
        raise
