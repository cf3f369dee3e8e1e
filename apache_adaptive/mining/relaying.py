"""One site's snapshots, between this server's disk and the farm's database.

With each snapshot goes the crawl's knowledge at that moment. A server that is about to mine starts
from that, not from what it knew when it last mined: an empty catalogue would blank the site, and a
stale one would bring back pages that have since gone private.
"""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from hashlib import blake2b
from pathlib import Path

from ..config import Settings
from ..model.snapshot import INDEX_FILE, Snapshots, read_manifest
from ..store.postgresql import locks, shelf
from ..store.postgresql.link import Link, Session
from ..store.postgresql.shelf import Edition
from . import handover

FORMAT = 1

_FINDINGS = "findings.sqlite"


@dataclass(frozen=True)
class _Marker:
    """The farm's edition that this server last fetched or sent, and the folder that has it.

    catalogue: the edition from which the local catalogue continues.
    """

    edition: str = ""
    folder: str = ""
    files: dict[str, str] = field(default_factory=dict)
    catalogue: str = ""


class Relay:
    """Use it within `turn`."""

    def __init__(self, settings: Settings, site: str, link: Link) -> None:
        self._site, self._link = site, link
        self._folder = settings.site_dir(site)
        self._snapshots = Snapshots(self._folder)

    @contextmanager
    def turn(self, wait: bool) -> Iterator[None]:
        """Raises BlockingIOError if it may not wait, and this server is busy with the site."""
        self._folder.mkdir(0o750, parents=True, exist_ok=True)
        with (self._folder / "relay.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            yield

    def has(self, edition_id: str) -> bool:
        """A later snapshot that could not be sent yet is left in place."""
        return self._marker().edition == edition_id and bool(self._snapshots.folders())

    def fetch(self) -> None:
        with self._reading() as (session, edition):
            if edition and not self.has(edition.id):
                self._install(session, edition)

    def take_over(self) -> None:
        """Brings the snapshot and the catalogue up to the farm's. Needs the site's lock."""
        self.fetch()
        with self._scratch() as scratch:
            with self._reading() as (session, edition):
                if not edition or _FINDINGS not in edition.files or self._continues(edition):
                    return
                for name in (INDEX_FILE, _FINDINGS):
                    if held := self._held(edition, name):
                        shutil.copyfile(held, scratch / name)
                    else:
                        shelf.download(session, self._site, name, scratch / name)
            handover.adopt(scratch / INDEX_FILE, scratch / _FINDINGS, self._folder)
        self._mark(replace(self._marker(), catalogue=edition.id))

    def send(self) -> None:
        """Makes the newest local snapshot the farm's. Needs the site's lock, and checks that."""
        folder = self._snapshots.folders()[0]
        edition = self._edition_in(folder)
        with self._link.session() as session:
            before = shelf.edition_of(session, self._site) or Edition("", {})
        if before.id == edition.id:
            return
        changed = {
            name: folder / name
            for name, version in edition.files.items()
            if before.files.get(name) != version
        }
        with self._scratch() as scratch:
            if _FINDINGS in changed:
                changed[_FINDINGS] = handover.export(self._folder, scratch / _FINDINGS)
            with self._link.transaction() as session:
                locks.require_site(session, self._site)
                shelf.replace_edition(session, self._site, edition, changed)
        self._mark(_Marker(edition.id, folder.name, {**edition.files}, edition.id))

    def _continues(self, edition: Edition) -> bool:
        return self._marker().catalogue == edition.id and handover.has_catalogue(self._folder)

    def _edition_in(self, folder: Path) -> Edition:
        manifest = read_manifest(folder)
        name = blake2b(repr(manifest).encode(), digest_size=12).hexdigest()
        files = dict.fromkeys(os.listdir(folder), name)
        if INDEX_FILE in files:
            files[INDEX_FILE] = manifest.text_version or name
            if handover.has_catalogue(self._folder):
                files[_FINDINGS] = manifest.site_version
        return Edition(name, files)

    @contextmanager
    def _reading(self) -> Iterator[tuple[Session, Edition | None]]:
        with self._link.transaction() as session:
            session.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield session, shelf.edition_of(session, self._site)

    def _install(self, session: Session, edition: Edition) -> None:
        with self._snapshots.draft() as (draft, final):
            for name in edition.files.keys() - {_FINDINGS}:
                if held := self._held(edition, name):
                    os.link(held, draft / held.name)
                else:
                    shelf.download(session, self._site, name, draft / Path(name).name)
        self._mark(_Marker(edition.id, final.name, {**edition.files}, self._marker().catalogue))

    def _held(self, edition: Edition, name: str) -> Path | None:
        """This version of the file, if it is on this disk already."""
        marker = self._marker()
        if marker.files.get(name) != edition.files[name]:
            return None
        files = (each / name for each in self._snapshots.folders() if each.name == marker.folder)
        return next(filter(Path.is_file, files), None)

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        scratch = self._folder / "relay.scratch"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(0o750)
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _marker(self) -> _Marker:
        with suppress(OSError, ValueError, TypeError, KeyError):
            fields = json.loads((self._folder / "relay.json").read_bytes())
            if fields.pop("format") == FORMAT:
                return _Marker(**fields)
        return _Marker()

    def _mark(self, marker: _Marker) -> None:
        draft = self._folder / "relay.draft"
        draft.write_text(json.dumps({"format": FORMAT, **asdict(marker)}))
        draft.replace(self._folder / "relay.json")
