"""Opening the catalogue, making it again from a site snapshot, and looking into it."""

import json
import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..config import Site
from ..errors import SnapshotError, StoreError
from ..pages.content import Facts
from ..snapshots.public_pages import PublicPages
from ..snapshots.site import SiteSnapshot
from ..store.sqlite_connection import check_integrity, connect_to_copy, is_damage
from ..system.disk_space import require_room
from ..system.files import replacing
from .catalogue import (
    ADDED_SINCE_FORMAT_1,
    CATALOGUE_FILE,
    FORMAT,
    SELECT_ENTRIES,
    Catalogue,
    CatalogueEntry,
    Fact,
    entry_of,
)
from .stored_content import StoredContent
from .text_index import sections_of


def open_catalogue(folder: Path, site: Site, latest: SiteSnapshot | None) -> Catalogue:
    """One that continues from the latest snapshot, whoever published that."""
    catalogue = _usable_catalogue(folder, site, latest)
    if catalogue is None:
        rebuild_catalogue(folder, latest, use_snapshot=True)
        catalogue = Catalogue(folder)
    catalogue.set_fact(Fact.ORIGIN, site.origin or "")
    return catalogue


def _usable_catalogue(folder: Path, site: Site, latest: SiteSnapshot | None) -> Catalogue | None:
    try:
        catalogue = Catalogue(folder)
    except StoreError:  # It has another format.
        return None
    is_current = latest is None or catalogue.fact(Fact.SNAPSHOT_ID) == latest.manifest.id
    is_of_this_origin = (
        not catalogue.has_fact(Fact.ORIGIN) or catalogue.fact(Fact.ORIGIN) == site.origin
    )
    if is_current and is_of_this_origin:
        return catalogue
    catalogue.close()
    return None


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
            empty.set_fact(Fact.SNAPSHOT_ID, latest.manifest.id)
            empty.commit()


def _take_leases(file: Path, snapshot: SiteSnapshot) -> None:
    """The index may be older than the snapshot, which has the last word on what is public."""
    manifest, pages = snapshot.manifest, snapshot.pages
    with closing(sqlite3.connect(file)) as connection:
        if connection.execute("PRAGMA user_version").fetchone() == (1,):
            _upgrade_from_format_1(connection, pages)
        connection.execute("UPDATE pages SET confirmed = 0, wanted = 0, needs_recheck = 0")
        leases = zip(pages.confirmed.tolist(), pages.ids, strict=True)
        connection.executemany("UPDATE pages SET confirmed = ? WHERE id = ?", leases)
        facts = {Fact.SNAPSHOT_ID: manifest.id, Fact.CLOCK: json.dumps(manifest.made)}
        connection.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", facts.items())
        connection.commit()
        connection.execute("PRAGMA journal_mode = WAL")


def _upgrade_from_format_1(connection: sqlite3.Connection, pages: PublicPages) -> None:
    """Each page keeps its title, snippet and indexed text until it is fetched again."""
    connection.executescript(f"""
        UPDATE pages SET description = '', lead = '';
        DROP TABLE digests;
        {ADDED_SINCE_FORMAT_1};
        PRAGMA user_version = {FORMAT}
    """)
    shown = zip(pages.titles, pages.snippets, pages.ids, strict=True)
    connection.executemany("UPDATE pages SET title = ?, snippet = ? WHERE id = ?", shown)


@dataclass(frozen=True)
class Lookup:
    """`sections` has each one's anchor and title."""

    robots_txt: str
    entry: CatalogueEntry | None = None
    facts: Facts = field(default_factory=Facts)
    picture: str = ""
    sections: Sequence[tuple[str, str]] = ()


def look_up(folder: Path, snapshot: SiteSnapshot, name: str) -> Lookup:
    """What the crawler knows of a URL, without changing any file."""
    uri = f"{(folder / CATALOGUE_FILE).absolute().as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as catalogue:
        if _fact(catalogue, Fact.SNAPSHOT_ID) == snapshot.manifest.id:
            return _look_up_in(catalogue, name)
    # Another server has crawled, or the catalogue is damaged. The index is a copy of one.
    with suppress(sqlite3.Error), closing(connect_to_copy(snapshot.index)) as index:
        return _look_up_in(index, name)
    raise SnapshotError(f"{snapshot.index}: is damaged; run `apache-adaptive mine`")


def _look_up_in(connection: sqlite3.Connection, name: str) -> Lookup:
    robots_txt = _fact(connection, Fact.ROBOTS_TXT)
    if connection.execute("PRAGMA user_version").fetchone() != (FORMAT,):
        return Lookup(robots_txt)
    row = connection.execute(f"{SELECT_ENTRIES} WHERE name = ?", (name,)).fetchone()
    if row is None:
        return Lookup(robots_txt)
    entry, stored = entry_of(row), StoredContent(connection)
    sections = sections_of(connection, entry.id)
    return Lookup(robots_txt, entry, stored.facts(entry.id), stored.picture(entry.id), sections)


def _fact(connection: sqlite3.Connection, fact: Fact) -> str:
    row = connection.execute("SELECT value FROM facts WHERE name = ?", (fact,)).fetchone()
    return row[0] if row else ""


def catalogue_is_damaged(folder: Path) -> bool:
    try:
        check_integrity(folder / CATALOGUE_FILE)
    except sqlite3.DatabaseError as error:
        return is_damage(error)
    return False
