"""The command status."""

import sys
import time
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import click

from ..config import load_settings
from ..errors import ConfigError
from ..plurals import counted
from ..units import DAY, HOUR, MINUTE
from .privileges import become_owner
from .root import Context, json_option, main
from .terminal import print_json, printable

if TYPE_CHECKING:
    from ..health.overall import Health


@main.command()
@json_option
@click.pass_obj
def status(context: Context, as_json: bool) -> None:
    """Show the last view, drops, store size and snapshot age.

    Exits with 0 if all is well, 1 on a warning and 2 if a part has stopped.
    """
    from ..health.overall import check_health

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
    sys.exit(health.severity.value)


def _print_health(health: "Health") -> None:
    print(health.severity.name)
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
        if site.public_pages:
            print(f"  Recognised: {site.recognised}")


def _ago(moment: float | None) -> str:
    if moment is None:
        return "never"
    age = max(0.0, time.time() - moment)
    for size, unit in ((DAY, "d"), (HOUR, "h"), (MINUTE, "min")):
        if age >= size:
            return f"{age // size:,.0f} {unit} ago"
    return f"{int(age)} s ago"
