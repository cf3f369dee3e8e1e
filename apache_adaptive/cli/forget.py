"""The command forget."""

from contextlib import closing

import click

from ..plurals import counted
from .root import Context, main


@main.command()
@click.option("--cookie", metavar="VALUE", help="The value of the visitor's adaptive_id cookie.")
@click.option("--address", metavar="IP", help="For a visitor without a cookie.")
@click.option("--agent", metavar="TEXT", default="", help="With --address: the whole user agent.")
@click.pass_obj
def forget(context: Context, cookie: str | None, address: str | None, agent: str) -> None:
    """Erase one visitor for good. Importing old logs does not bring them back."""
    from ..backend import open_store
    from ..logs.visitor_keys import COOKIE_NAME, VisitorKeys
    from ..mining import erasure

    if not (cookie or address):
        raise click.UsageError("give --cookie, or --address with --agent")
    settings = context.as_owner()
    keys = VisitorKeys(settings)
    visitors = []
    if cookie:
        visitors.append(keys.of_cookie(cookie.strip().removeprefix(f"{COOKIE_NAME}=")))
    if address:
        visitors.append(keys.of_address(address.strip(), agent))
    with closing(open_store(settings)) as store:
        print(f"Erased {counted(erasure.forget(settings, store, visitors), 'event')}.")
