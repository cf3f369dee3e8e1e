"""Rebuilding one miner's catalogue on another server.

A snapshot's index is a whole copy of the catalogue, but as of the last change of text. The
findings are the rest, and are small: each page's state and links, and the facts.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from ..errors import SnapshotError
from ..site import catalogue, index
from ..site.verdicts import State

_CATALOGUE = "catalogue.sqlite"
_EXPORT = f"""
    BEGIN;
    CREATE TABLE findings.pages AS SELECT * FROM pages;
    CREATE TABLE findings.facts AS SELECT * FROM facts;
    PRAGMA findings.user_version = {catalogue.FORMAT};
    COMMIT
"""
_IMPORT = """
    BEGIN;
    DELETE FROM main.pages;
    DELETE FROM main.facts;
    INSERT INTO main.pages SELECT * FROM findings.pages;
    INSERT INTO main.facts SELECT * FROM findings.facts
"""
_NO_LONGER_OPEN = f"""
    SELECT page FROM digests EXCEPT SELECT id FROM main.pages WHERE state = '{State.OPEN.name}'
"""


def has_catalogue(site_dir: Path) -> bool:
    return (site_dir / _CATALOGUE).exists()


def export(site_dir: Path, findings: Path) -> Path:
    with closing(sqlite3.connect(site_dir / _CATALOGUE, isolation_level=None)) as connection:
        connection.execute("ATTACH ? AS findings", (str(findings),))
        connection.executescript(_EXPORT)
    return findings


def adopt(index_copy: Path, findings: Path, site_dir: Path) -> None:
    """`index_copy` is brought up to date, and becomes the site's catalogue."""
    with closing(sqlite3.connect(index_copy, isolation_level=None)) as connection:
        connection.execute("ATTACH ? AS findings", (str(findings),))
        (version,) = connection.execute("PRAGMA findings.user_version").fetchone()
        if version != catalogue.FORMAT:
            raise SnapshotError(f"the farm's crawl has format {version}; upgrade apache-adaptive")
        connection.executescript(_IMPORT)
        for (page,) in connection.execute(_NO_LONGER_OPEN).fetchall():
            index.remove(connection, page)
        connection.executescript("PRAGMA main.journal_mode = WAL")
    for suffix in ("", "-wal", "-shm"):
        (site_dir / f"{_CATALOGUE}{suffix}").unlink(missing_ok=True)
    index_copy.rename(site_dir / _CATALOGUE)
