"""The pages that other servers have shown, on their way to the leader. Nothing is stored."""

from collections.abc import Collection

from .link import Session

SHOWN_CHANNEL = "adaptive_shown"


def announce(session: Session, site: str, names: Collection[str]) -> None:
    """Each payload is a site's name, a space, and a page's name."""
    query = f"SELECT count(pg_notify('{SHOWN_CHANNEL}', payload)) FROM unnest(%s::text[]) payload"
    session.execute(query, [[f"{site} {name}" for name in names]])
