"""demo, setup, doctor, status and forget."""

from contextlib import closing
from pathlib import Path

import click

from .root import Context, exit_quietly_on_signals, main


@main.command()
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="Default: a free one.")
@click.option(
    "--docroot",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Preview this site in place of the generated one.",
)
@click.option(
    "--log",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Learn from this log, however old.",
)
@click.pass_context
def demo(ctx: click.Context, port: int | None, docroot: Path | None, log: Path | None) -> None:
    """Run the whole loop on 127.0.0.1, until Ctrl-C."""
    from ..admin.demo.running import Demo, run_demo
    from ..admin.private_apache import free_port

    exit_quietly_on_signals()
    given = ctx.find_root().params  # The system's own settings are not for the demo.
    plan = Demo(port or free_port(), docroot, log, given["config"], given["state_dir"])
    run_demo(plan, lambda url: print(f"Ready: {url}", flush=True))


@main.command()
@click.option("--cookie", metavar="VALUE", help="The value of the visitor's adaptive_id cookie.")
@click.option("--address", metavar="IP", help="For a visitor without a cookie.")
@click.option("--agent", metavar="TEXT", default="", help="With --address: the whole user agent.")
@click.pass_obj
def forget(context: Context, cookie: str | None, address: str | None, agent: str) -> None:
    """Erase one visitor for good. Importing old logs does not bring them back."""
    from ..logs.visitors import COOKIE_NAME, VisitorKeys
    from ..mining import forgetting
    from ..store import open_store

    if not (cookie or address):
        raise click.UsageError("give --cookie, or --address with --agent")
    settings = context.as_owner()
    keys = VisitorKeys(settings)
    visitors = [keys.of_cookie(cookie.strip().removeprefix(f"{COOKIE_NAME}="))] if cookie else []
    visitors += [keys.of_address(address.strip(), agent)] if address else []
    with closing(open_store(settings)) as store:
        print(f"Erased {forgetting.forget(settings, store, visitors):,} events.")
