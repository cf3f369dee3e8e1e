"""demo, setup, doctor, status and forget."""

import sys
import time
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..config import load_settings
from ..errors import ConfigError
from ..units import DAY, HOUR, MINUTE
from .privileges import become_owner
from .root import (
    Context,
    counted,
    exit_quietly_on_signals,
    json_option,
    main,
    print_json,
    printable,
    say,
)

if TYPE_CHECKING:
    from ..health.server import Health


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
    from ..admin.demo.runner import Demo, run_demo
    from ..admin.private_apache import free_port

    exit_quietly_on_signals()
    given = ctx.find_root().params  # The system's own settings are not for the demo.
    plan = Demo(port or free_port(), docroot, log, given["config"], given["state_dir"])

    def announce(url: str) -> None:
        print(f"Ready: {url}", flush=True)
        say("Read a few pages there, and watch the suggestions change. Ctrl-C stops it.")

    run_demo(plan, announce)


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
    visitors = [keys.of_cookie(cookie.strip().removeprefix(f"{COOKIE_NAME}="))] if cookie else []
    visitors += [keys.of_address(address.strip(), agent)] if address else []
    with closing(open_store(settings)) as store:
        print(f"Erased {counted(erasure.forget(settings, store, visitors), 'event')}.")


@main.command()
@json_option
@click.pass_obj
def status(context: Context, as_json: bool) -> None:
    """Show the last view, drops, store size and snapshot age.

    Exits with 0 if all is well, 1 on a warning and 2 if the loop has stopped.
    """
    from ..health.server import check_health

    trouble = []
    try:
        settings = context.as_owner()
    except ConfigError as error:  # The running parts have kept their settings, and still report.
        trouble.append(str(error))
        settings = load_settings(None, context.state_dir)
        become_owner(settings.state_dir)
    health = check_health(settings)
    health = replace(health, problems=(*trouble, *health.problems))
    if as_json:
        print_json(asdict(health))
    else:
        _print_health(health)
    sys.exit(health.exit_code)


def _print_health(health: "Health") -> None:
    print(("OK", "WARNING", "CRITICAL")[health.exit_code])
    for message in (*health.problems, *health.warnings):
        print(f"  {printable(message)}")
    print(f"Pipe: {health.consumers} running, {health.dropped:,} lines dropped")
    print(f"Store: {health.store_bytes / 1e6:,.1f} MB, with {health.free_bytes / 1e9:,.1f} GB free")
    for server in health.farm.servers if health.farm else ():
        print(
            f"Server {printable(server.name)}: heard from {_ago(server.last_heard)}; its miner "
            f"{server.miner}; {server.spool_bytes / 1e6:,.1f} MB spooled"
        )
    for site in health.sites:
        print(
            f"{site.name}: last view {_ago(site.last_view)}; snapshot {_ago(site.snapshot_made)}, "
            f"of {counted(site.sessions, 'session')} in {counted(site.profiles, 'profile')}; "
            f"{counted(site.public_pages, 'public page')}"
        )


def _ago(moment: float | None) -> str:
    if moment is None:
        return "never"
    age = max(0.0, time.time() - moment)
    size, unit = next(
        (u for u in ((DAY, "d"), (HOUR, "h"), (MINUTE, "min")) if age >= u[0]), (1, "s")
    )
    return f"{age // size:,.0f} {unit} ago"
