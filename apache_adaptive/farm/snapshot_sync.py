"""Copying one site's snapshots between this server's disk and the farm's database."""

import json
import os
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

from ..config import Settings
from ..errors import SnapshotError
from ..snapshots.site import INDEX_FILE, SiteSnapshots
from ..snapshots.site_manifest import read_site_manifest
from ..snapshots.storage import MANIFEST_FILE, Stage
from ..snapshots.usage import UsageSnapshots
from ..system.files import locked, write_atomically
from . import locks, snapshot_storage
from .connection import Connection, ConnectionManager
from .snapshot_storage import NO_VERSION, SnapshotVersion

FORMAT = 2


@dataclass(frozen=True)
class _SyncRecord:
    """The farm's version that this server last fetched or sent, and the folder that has it."""

    version: SnapshotVersion = NO_VERSION
    folder: str = ""


def site_of_key(key: str) -> str:
    site, _, _ = key.partition("/")
    return site


class SnapshotSync:
    """For one stage's snapshots. `key` names them, and their lock, in the database."""

    def __init__(
        self, settings: Settings, site: str, stage: Stage, database: ConnectionManager
    ) -> None:
        self._stage = stage
        self._database = database
        folder = settings.site_dir(site)
        self._record_file = folder / f"relay-{stage.value}.json"
        self._snapshots: UsageSnapshots | SiteSnapshots
        if stage is Stage.MINER:
            self.key = site
            self._snapshots = UsageSnapshots(folder)
        else:
            self.key = f"{site}/public"
            self._snapshots = SiteSnapshots(folder)

    def local_lock(self, wait: bool) -> AbstractContextManager[object]:
        """Hold it for `fetch` and `send`. It keeps out this server's other processes."""
        return locked(self._record_file.with_suffix(".lock"), wait)

    def has(self, version_id: str) -> bool:
        """Also if a later snapshot, which could not be sent yet, has come after it."""
        return self._read_record().version.id == version_id and bool(self._snapshots.folders())

    def fetch(self) -> None:
        with self._database.transaction() as connection:
            connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            version = snapshot_storage.version_of(connection, self.key)
            if version and not self.has(version.id):
                self._install(connection, version)

    def forget_if_damaged(self) -> None:
        """The next fetch then brings every file again."""
        try:
            self._snapshots.check()
        except SnapshotError:
            self._record_file.unlink(missing_ok=True)

    def send(self) -> None:
        """Makes the newest local snapshot the farm's. Fails unless this has the farm's lock."""
        folder = self._snapshots.newest_folder()
        if folder is None:
            return
        ours = self._version_in(folder)
        with self._database.connection() as connection:
            theirs = snapshot_storage.version_of(connection, self.key) or NO_VERSION
        record = self._read_record()
        came_from_the_farm = record.version.id == theirs.id and record.folder == folder.name
        if came_from_the_farm or ours.id == theirs.id:
            return
        changed = {
            name: folder / name for name in ours.files if theirs.files.get(name) != ours.files[name]
        }
        with self._database.transaction() as connection:
            locks.require_site(connection, self.key)
            snapshot_storage.replace_version(connection, self.key, ours, changed)
        self._write_record(ours, folder)

    def _version_in(self, folder: Path) -> SnapshotVersion:
        digest = blake2b((folder / MANIFEST_FILE).read_bytes(), digest_size=12).hexdigest()
        files = dict.fromkeys(os.listdir(folder), digest)
        if self._stage is Stage.CRAWLER:  # The index is large, and often stays the same.
            manifest = read_site_manifest(folder)
            files[INDEX_FILE] = f"{manifest.version} {manifest.index_checksum}"
        return SnapshotVersion(digest, files)

    def _install(self, connection: Connection, version: SnapshotVersion) -> None:
        record = self._read_record()
        with self._snapshots.draft() as (draft, final):
            for name, file_version in version.files.items():
                file_name = Path(name).name  # The database must not be able to name other folders.
                held = self._snapshots.folder / record.folder / file_name
                if record.version.files.get(name) == file_version and held.is_file():
                    os.link(held, draft / file_name)
                else:
                    snapshot_storage.download(connection, self.key, name, draft / file_name)
        self._write_record(version, final)

    def _read_record(self) -> _SyncRecord:
        with suppress(OSError, ValueError, TypeError, KeyError):
            stored = json.loads(self._record_file.read_bytes())
            if stored["format"] == FORMAT:
                return _SyncRecord(
                    SnapshotVersion(stored["edition"], stored["files"]), stored["folder"]
                )
        return _SyncRecord()

    def _write_record(self, version: SnapshotVersion, folder: Path) -> None:
        stored = {
            "format": FORMAT,
            "edition": version.id,
            "files": version.files,
            "folder": folder.name,
        }
        write_atomically(self._record_file, json.dumps(stored).encode())
