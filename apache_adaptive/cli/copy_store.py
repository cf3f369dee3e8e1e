"""The command copy-store."""

import click

from .root import Context, main
from .terminal import say


@main.command("copy-store")
@click.pass_obj
def copy_store(context: Context) -> None:
    """Copy this server's SQLite store into the PostgreSQL database that `store` names.

    Visitors, erasures and the latest snapshots carry over. Copying again changes nothing.
    """
    from ..backend import backend_of

    def print_progress(site: str, added: int) -> None:
        print(f"{site}: copied {added:,} events")

    settings = context.as_owner()
    backend_of(settings).copy_sqlite_store(print_progress)
    say(f"Now remove {settings.state_dir / 'store'}: erasure and expiry no longer reach it.")
