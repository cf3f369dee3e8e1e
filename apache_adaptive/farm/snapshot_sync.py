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
from ..snapshots.usage import Snapshots
from ..system.files import locked, write_atomically
from . import locks, snapshot_storage
from .connection import Link, Session
from .snapshot_storage import Edition

FORMAT = 2


@dataclass(frozen=True)
class _Marker:
    """The farm's edition that this server last fetched or sent, and the folder that has it."""

    edition: str = ""
    folder: str = ""
    files: dict[str, str] = field(default_factory=dict)


class Relay:
    """Use it within `turn`. `key` names these snapshots, and their lock, in the database."""

    def __init__(self, settings: Settings, site: str, stage: Stage, link: Link) -> None:
        self._stage, self._link, self._folder = stage, link, settings.site_dir(site)
        is_miner = stage is Stage.MINER
        self.key = site if is_miner else f"{site}/public"
        self._snapshots = Snapshots(self._folder) if is_miner else SiteSnapshots(self._folder)
        self._marker_file = self._folder / f"relay-{stage.value}.json"

    def turn(self, wait: bool) -> AbstractContextManager[object]:
        """Raises BlockingIOError if it may not wait, and this server is busy with them."""
        return locked(self._marker_file.with_suffix(".lock"), wait)

    def has(self, edition_id: str) -> bool:
        """A later snapshot that could not be sent yet is left in place."""
        return self._marker().edition == edition_id and bool(self._snapshots.folders())

    def fetch(self) -> None:
        with self._link.transaction() as session:
            session.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            edition = snapshot_storage.edition_of(session, self.key)
            if edition and not self.has(edition.id):
                self._install(session, edition)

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
        edition = self._edition_in(folders[0])
        with self._link.session() as session:
            before = snapshot_storage.edition_of(session, self.key) or Edition("", {})
        marker = self._marker()
        if before.id == edition.id or (marker.edition, marker.folder) == (
            before.id,
            folders[0].name,
        ):
            return
        changed = {
            name: folders[0] / name
            for name, version in edition.files.items()
            if before.files.get(name) != version
        }
        with self._link.transaction() as session:
            locks.require_site(session, self.key)
            snapshot_storage.replace_edition(session, self.key, edition, changed)
        self._mark(_Marker(edition.id, folders[0].name, {**edition.files}))

    def _edition_in(self, folder: Path) -> Edition:
        name = blake2b((folder / MANIFEST_FILE).read_bytes(), digest_size=12).hexdigest()
        files = dict.fromkeys(os.listdir(folder), name)
        if self._stage is Stage.CRAWLER:
            manifest = read_site_manifest(folder)
            files[INDEX_FILE] = f"{manifest.version} {manifest.index_checksum}"
        return Edition(name, files)

    def _install(self, session: Session, edition: Edition) -> None:
        with self._snapshots.draft() as (draft, final):
            for name in edition.files:
                if held := self._held(edition, name):
                    os.link(held, draft / held.name)
                else:
                    snapshot_storage.download(session, self.key, name, draft / Path(name).name)
        self._mark(_Marker(edition.id, final.name, {**edition.files}))

    def _held(self, edition: Edition, name: str) -> Path | None:
        """This version of the file, if it is on this disk already."""
        marker = self._marker()
        if marker.files.get(name) != edition.files[name]:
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
