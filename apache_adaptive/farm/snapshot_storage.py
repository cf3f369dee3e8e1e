"""Each site's newest snapshot in the database, as files cut into compressed pieces."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ..errors import StoreError
from .connection import Session
from .schema import SNAPSHOTS_CHANNEL

_PIECE_BYTES = 4 << 20
_PIECE = "SELECT data FROM pieces WHERE site = %s AND file = %s AND number = %s"
_REPLACE = f"""
    INSERT INTO snapshots VALUES (%s, %s, %s)
    ON CONFLICT (site) DO UPDATE SET id = excluded.id, files = excluded.files
    RETURNING pg_notify('{SNAPSHOTS_CHANNEL}', '')
"""


@dataclass(frozen=True)
class Edition:
    """`files` gives each file's version. A file is sent again only when that changes."""

    id: str
    files: Mapping[str, str]


def edition_ids(session: Session) -> dict[str, str]:
    return dict(session.rows("SELECT site, id FROM snapshots"))


def edition_of(session: Session, site: str) -> Edition | None:
    rows = session.rows("SELECT id, files FROM snapshots WHERE site = %s", site)
    return Edition(*rows[0]) if rows else None


def replace_edition(
    session: Session, site: str, edition: Edition, changed: Mapping[str, Path]
) -> None:
    """Call it in a transaction."""
    kept = [name for name in edition.files if name not in changed]
    session.execute("DELETE FROM pieces WHERE site = %s AND file != ALL (%s)", [site, kept])
    for name, path in changed.items():
        with path.open("rb") as stream:
            for number, piece in enumerate(iter(lambda: stream.read(_PIECE_BYTES), b"")):
                row = [site, name, number, zlib.compress(piece, 1)]
                session.execute("INSERT INTO pieces VALUES (%s, %s, %s, %b)", row)
    session.execute(_REPLACE, [site, edition.id, json.dumps(edition.files)])


def download(session: Session, site: str, name: str, target: Path) -> None:
    """Call it in a transaction that sees one edition throughout."""
    with target.open("wb") as stream:
        for number in count():
            if not (row := session.execute(_PIECE, [site, name, number], binary=True).fetchone()):
                return
            try:
                stream.write(zlib.decompress(row[0]))
            except zlib.error as error:
                raise StoreError(f"{site}: the farm's {name} is damaged: {error}") from None
