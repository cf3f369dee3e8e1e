"""The command sessions."""

import sys
from contextlib import closing

import click

from .root import Context, main, site_option


@main.command()
@site_option
@click.pass_obj
def sessions(context: Context, site: str | None) -> None:
    """List the human sessions as JSON Lines, by start time."""
    import heapq

    from ..backend import open_store
    from ..sessions.export import session_lines

    settings = context.as_owner()
    with closing(open_store(settings)) as store:
        lines = [session_lines(settings, store, each) for each in context.sites(site)]
        sys.stdout.writelines(line for _, line in heapq.merge(*lines))
