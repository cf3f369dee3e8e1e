"""Opening the catalogue, making it again from a site snapshot, and looking into it."""

import json
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from ..config import Site
from ..errors import SnapshotError, StoreError
from ..snapshots.site import SiteSnapshot
from ..store.database import check_integrity, is_damage
from ..system.disk import require_room
from ..system.files import replacing
from .catalogue import (
    ADDED_IN_FORMAT_2,
    CATALOGUE_FILE,
    FORMAT,
    Catalogue,
    CatalogueEntry,
    entry_of,
)


def open_catalogue(folder: Path, site: Site, latest: SiteSnapshot | None) -> Catalogue:
    """One that continues from the latest snapshot, whoever published that."""
    with suppress(StoreError):  # It has another format.
        catalogue = Catalogue(folder)
        is_current = latest is None or catalogue.facts.get("snapshot") == latest.manifest.id
        if is_current and catalogue.facts.get("origin", site.origin) == site.origin:
            catalogue.set_fact("origin", site.origin or "")
            return catalogue
        catalogue.close()
    rebuild_catalogue(folder, latest, use_snapshot=True)
    catalogue = Catalogue(folder)
    catalogue.set_fact("origin", site.origin or "")
    return catalogue


def rebuild_catalogue(folder: Path, latest: SiteSnapshot | None, use_snapshot: bool) -> None:
    """From the snapshot's index if it may, so that the same pages stay shown. Else it is empty."""
    for file in folder.glob(f"{CATALOGUE_FILE}*"):
        file.unlink()
    if latest and use_snapshot:
        require_room(folder, latest.index.stat().st_size)
        with replacing(folder / CATALOGUE_FILE) as draft:
            shutil.copyfile(latest.index, draft)
            _take_leases(draft, latest)
    elif latest:
        with closing(Catalogue(folder)) as empty:
            empty.set_fact("snapshot", latest.manifest.id)
            empty.commit()


def _take_leases(file: Path, snapshot: SiteSnapshot) -> None:
    """The index may be older than the snapshot, which has the last word on what is public."""
    manifest, pages = snapshot.manifest, snapshot.pages
    with closing(sqlite3.connect(file)) as connection:
        if connection.execute("PRAGMA user_version").fetchone() == (1,):
            connection.executescript(f"{ADDED_IN_FORMAT_2}; PRAGMA user_version = {FORMAT}")
        connection.execute("UPDATE pages SET confirmed = 0, wanted = 0, doubted = 0")
        leases = zip(pages.confirmed.tolist(), pages.ids, strict=True)
        connection.executemany("UPDATE pages SET confirmed = ? WHERE id = ?", leases)
        facts = {"snapshot": manifest.id, "clock": json.dumps(manifest.made)}
        connection.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", facts.items())
        connection.commit()
        connection.execute("PRAGMA journal_mode = WAL")


def look_up(folder: Path, snapshot: SiteSnapshot, name: str) -> tuple[CatalogueEntry | None, str]:
    """A URL's entry, and robots.txt, without changing any file.

    They come from the catalogue if that continues from the snapshot, and else from its index.
    """
    live = f"{(folder / CATALOGUE_FILE).absolute().as_uri()}?mode=ro"
    copy = f"{snapshot.index.absolute().as_uri()}?mode=ro&immutable=1"
    for uri in (live, copy):
        with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as connection:
            facts = dict(connection.execute("SELECT * FROM facts"))
            if uri is copy or facts.get("snapshot") == snapshot.manifest.id:
                row = connection.execute("SELECT * FROM pages WHERE name = ?", (name,)).fetchone()
                return entry_of(row) if row else None, facts.get("robots.txt", "")
    raise SnapshotError(f"{snapshot.index}: is damaged; run `apache-adaptive mine`")


def catalogue_is_damaged(folder: Path) -> bool:
    try:
        check_integrity(folder / CATALOGUE_FILE)
    except sqlite3.DatabaseError as error:
        return is_damage(error)
    return False
