"""Each site's newest snapshot in the database, as files cut into compressed pieces."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ..errors import StoreError
from .connection import Connection
from .schema import SNAPSHOTS_CHANNEL

_PIECE_BYTES = 4 << 20
_FASTEST_COMPRESSION = 1
_PIECE = "SELECT data FROM pieces WHERE site = %s AND file = %s AND number = %s"
_REPLACE = f"""
    INSERT INTO snapshots VALUES (%s, %s, %s)
    ON CONFLICT (site) DO UPDATE SET id = excluded.id, files = excluded.files
    RETURNING pg_notify('{SNAPSHOTS_CHANNEL}', '')
"""


@dataclass(frozen=True)
class SnapshotVersion:
    """`files` gives each file's version. A file is sent again only when that changes."""

    id: str
    files: Mapping[str, str]


NO_VERSION = SnapshotVersion("", {})


def version_ids(connection: Connection) -> dict[str, str]:
    return dict(connection.rows("SELECT site, id FROM snapshots"))


def version_of(connection: Connection, site: str) -> SnapshotVersion | None:
    rows = connection.rows("SELECT id, files FROM snapshots WHERE site = %s", site)
    return SnapshotVersion(*rows[0]) if rows else None


def replace_version(
    connection: Connection, site: str, version: SnapshotVersion, changed: Mapping[str, Path]
) -> None:
    """Call it in a transaction."""
    kept = [name for name in version.files if name not in changed]
    connection.execute("DELETE FROM pieces WHERE site = %s AND file != ALL (%s)", [site, kept])
    for name, path in changed.items():
        with path.open("rb") as stream:
            for number, piece in enumerate(iter(lambda: stream.read(_PIECE_BYTES), b"")):
                row = [site, name, number, zlib.compress(piece, _FASTEST_COMPRESSION)]
                connection.execute("INSERT INTO pieces VALUES (%s, %s, %s, %b)", row)
    connection.execute(_REPLACE, [site, version.id, json.dumps(version.files)])


def download(connection: Connection, site: str, name: str, target: Path) -> None:
    """Call it in a transaction that sees one version throughout."""
    with target.open("wb") as stream:
        for number in count():
            row = connection.execute(_PIECE, [site, name, number], binary=True).fetchone()
            if row is None:
                return
            (piece,) = row
            try:
                stream.write(zlib.decompress(piece))
            except zlib.error as error:
                raise StoreError(f"{site}: the farm's {name} is damaged: {error}") from None
