"""copy-store."""

import click

from ..errors import ConfigError
from .root import Context, main, say


@main.command("copy-store")
@click.pass_obj
def copy_store(context: Context) -> None:
    """Copy this server's SQLite store into the PostgreSQL database that `store` names.

    Visitors, erasures and the latest snapshots carry over. Copying again changes nothing.
    """
    from ..store import is_shared

    settings = context.as_owner()
    if not is_shared(settings):
        raise ConfigError("store: is sqlite; set it to the postgresql:// URL to copy to")
    from ..mining import moving

    moving.copy_store(settings, lambda site, added: print(f"{site}: copied {added:,} events"))
    say(f"Now remove {settings.state_dir / 'store'}: erasure and expiry no longer reach it.")
