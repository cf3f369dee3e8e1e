"""One stage's snapshots of one site, between this server's disk and the farm's database."""

import json
import os
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, field
from hashlib import blake2b
from pathlib import Path

from ..config import Settings
from ..errors import SnapshotError
from ..snapshots.site import INDEX_FILE, SiteSnapshots, read_site_manifest
from ..snapshots.storage import MANIFEST_FILE, Stage
from ..snapshots.usage import UsageSnapshots
from ..system.files import locked, write_atomically
from . import locks, snapshot_storage
from .connection import Connection, ConnectionManager
from .snapshot_storage import SnapshotVersion

FORMAT = 2


@dataclass(frozen=True)
class _Marker:
    """The farm's edition that this server last fetched or sent, and the folder that has it."""

    version: str = ""
    folder: str = ""
    files: dict[str, str] = field(default_factory=dict)


class SnapshotSync:
    """Use it within `turn`. `key` names these snapshots, and their lock, in the database."""

    def __init__(
        self, settings: Settings, site: str, stage: Stage, database: ConnectionManager
    ) -> None:
        self._stage, self._database, self._folder = stage, database, settings.site_dir(site)
        is_miner = stage is Stage.MINER
        self.key = site if is_miner else f"{site}/public"
        self._snapshots = UsageSnapshots(self._folder) if is_miner else SiteSnapshots(self._folder)
        self._marker_file = self._folder / f"relay-{stage.value}.json"

    def turn(self, wait: bool) -> AbstractContextManager[object]:
        """Raises BlockingIOError if it may not wait, and this server is busy with them."""
        return locked(self._marker_file.with_suffix(".lock"), wait)

    def has(self, version_id: str) -> bool:
        """A later snapshot that could not be sent yet is left in place."""
        return self._marker().version == version_id and bool(self._snapshots.folders())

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
            self._marker_file.unlink(missing_ok=True)

    def send(self) -> None:
        """Makes the newest local snapshot the farm's. Needs the lock, and checks that."""
        folders = self._snapshots.folders()
        if not folders:
            return
        version = self._version_in(folders[0])
        with self._database.connection() as connection:
            before = snapshot_storage.version_of(connection, self.key) or SnapshotVersion("", {})
        marker = self._marker()
        if before.id == version.id or (marker.version, marker.folder) == (
            before.id,
            folders[0].name,
        ):
            return
        changed = {
            name: folders[0] / name
            for name, file_version in version.files.items()
            if before.files.get(name) != file_version
        }
        with self._database.transaction() as connection:
            locks.require_site(connection, self.key)
            snapshot_storage.replace_version(connection, self.key, version, changed)
        self._mark(_Marker(version.id, folders[0].name, {**version.files}))

    def _version_in(self, folder: Path) -> SnapshotVersion:
        name = blake2b((folder / MANIFEST_FILE).read_bytes(), digest_size=12).hexdigest()
        files = dict.fromkeys(os.listdir(folder), name)
        if self._stage is Stage.CRAWLER:
            manifest = read_site_manifest(folder)
            files[INDEX_FILE] = f"{manifest.version} {manifest.index_checksum}"
        return SnapshotVersion(name, files)

    def _install(self, connection: Connection, version: SnapshotVersion) -> None:
        with self._snapshots.draft() as (draft, final):
            for name in version.files:
                if held := self._held(version, name):
                    os.link(held, draft / held.name)
                else:
                    snapshot_storage.download(connection, self.key, name, draft / Path(name).name)
        self._mark(_Marker(version.id, final.name, {**version.files}))

    def _held(self, version: SnapshotVersion, name: str) -> Path | None:
        """This version of the file, if it is on this disk already."""
        marker = self._marker()
        if marker.files.get(name) != version.files[name]:
            return None
        files = (each / name for each in self._snapshots.folders() if each.name == marker.folder)
        return next(filter(Path.is_file, files), None)

    def _marker(self) -> _Marker:
        with suppress(OSError, ValueError, TypeError, KeyError):
            fields = json.loads(self._marker_file.read_bytes())
            if fields.pop("format") == FORMAT:
                return _Marker(**fields)
        return _Marker()

    def _mark(self, marker: _Marker) -> None:
        write_atomically(
            self._marker_file, json.dumps({"format": FORMAT, **asdict(marker)}).encode()
        )
