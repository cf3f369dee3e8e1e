"""One mining run for one site: read what is new, recluster, publish."""

import time
from dataclasses import dataclass
from typing import NamedTuple

from ..config import Settings, Site, digest_of
from ..errors import SnapshotError
from ..profiles.description import describe, path_as_title
from ..profiles.fitting import ProfileFit, fit_profiles
from ..profiles.profile import Profiles
from ..profiles.similarity_choice import choose_similarity, page_similarity
from ..ranking.signals import SIGNAL_NAMES
from ..ranking.site_structure import SiteStructure, structure_of, structure_version
from ..ranking.training import TrainingData
from ..ranking.weights import weights_by_name
from ..sessions import Cursor
from ..snapshots.usage import FORMAT, UsageManifest, UsageSnapshot, UsageSnapshots
from ..snapshots.visibility import Visibility, current_visibility
from ..store import Store
from ..units import DAY
from .corpus import CorpusUpdate, update_corpus
from .corpus_cache import last_seen, load_corpus, save_corpus
from .locks import run_lock

# The weights are fitted again when the number of sessions has grown by this factor.
_REFIT_GROWTH = 1.2


@dataclass(frozen=True)
class MiningOptions:
    """
    full: ignore the cache and the previous medoids.
    only_if_changed: publish nothing if the last snapshot is up to date.
    """

    full: bool = False
    only_if_changed: bool = False


@dataclass(frozen=True)
class MiningResult:
    """`cursor` is how far the store was read. `problem` is the crawler's."""

    site: str
    manifest: UsageManifest
    cursor: Cursor
    published: bool
    incremental: bool
    public_pages: int
    problem: str | None
    clustering_seconds: float
    total_seconds: float


class _NewSnapshot(NamedTuple):
    snapshot: UsageSnapshot
    was_warm: bool
    clustering_seconds: float


def mine(settings: Settings, site: Site, store: Store, options: MiningOptions) -> MiningResult:
    started = time.perf_counter()
    folder = settings.site_dir(site.name)
    snapshots = UsageSnapshots(folder)
    with run_lock(settings, site):
        cursor = store.revisions().get(site.name, {})
        known = None if options.full else load_corpus(folder)
        visibility = current_visibility(settings, site)
        originals = visibility.pages.originals
        update = update_corpus(settings, site, store, cursor, known, originals, last_seen(folder))
        previous = _previous_manifest(snapshots)
        run = _Run(site, update, visibility, previous)
        if previous and options.only_if_changed and run.changes_nothing() and snapshots.is_sound():
            manifest, was_warm, clustering_seconds = previous, True, 0.0
        else:
            structure = structure_of(update.corpus.pages, site, visibility, folder, save=True)
            snapshot, was_warm, clustering_seconds = run.build(structure, options.full)
            snapshots.publish(snapshot)
            manifest = snapshot.manifest
        save_corpus(update, known, folder)
    problem = None
    if site.origin and visibility.snapshot:
        crawl = visibility.snapshot.manifest
        problem = crawl.problem.text if crawl.problem else crawl.too_few
    return MiningResult(
        site=site.name,
        manifest=manifest,
        cursor=cursor,
        published=manifest is not previous,
        incremental=was_warm and update.was_incremental,
        public_pages=visibility.shown_count,
        problem=problem,
        clustering_seconds=clustering_seconds,
        total_seconds=time.perf_counter() - started,
    )


class _Run:
    """Builds a snapshot, taking over from the previous one what still holds."""

    def __init__(
        self,
        site: Site,
        update: CorpusUpdate,
        visibility: Visibility,
        previous: UsageManifest | None,
    ) -> None:
        self._site = site
        self._update = update
        self._corpus = update.corpus
        self._visibility = visibility
        self._site_version = structure_version(visibility)
        self._settings_hash = digest_of(
            (site.mining, self._corpus.settings_hash, FORMAT, SIGNAL_NAMES)
        )
        # Profile ids carry over whatever has changed. All else needs the same settings.
        self._old_profiles = previous.profiles if previous else Profiles()
        self._compatible = None
        if previous and previous.settings_hash == self._settings_hash:
            self._compatible = previous

    def changes_nothing(self) -> bool:
        if self._compatible is None or self._update.has_new_views:
            return False
        return self._compatible.site_version == self._site_version

    def build(self, structure: SiteStructure, full: bool) -> _NewSnapshot:
        corpus = self._corpus
        continued = None if full else self._compatible
        settled = continued if continued and self._is_little_changed(continued) else None

        started = time.perf_counter()
        similarity, fit = self._cluster(
            structure, may_continue=bool(continued), is_settled=bool(settled)
        )
        clustering_seconds = time.perf_counter() - started

        training = TrainingData(corpus.sessions, corpus.counts, fit, structure, self._site.mining)
        if settled:
            weights, fitted_on = settled.weights, settled.fitted_on
        else:
            weights, fitted_on = weights_by_name(training.weights()), len(corpus.sessions)
        manifest = UsageManifest(
            made=time.time(),
            newest_view=int(corpus.events.time.max(initial=0)),
            sessions=len(corpus.sessions),
            profiles=self._describe(fit, structure, similarity),
            weights=weights,
            fitted_on=fitted_on,
            settings_hash=self._settings_hash,
            site_version=self._site_version,
        )
        snapshot = _snapshot_of(manifest, training)
        return _NewSnapshot(snapshot, fit.was_warm, clustering_seconds)

    def _is_little_changed(self, previous: UsageManifest) -> bool:
        """If so, the choice of similarity and the weights are kept."""
        has_grown = len(self._corpus.sessions) > _REFIT_GROWTH * previous.fitted_on
        return self._update.was_incremental and not has_grown

    def _cluster(
        self, structure: SiteStructure, may_continue: bool, is_settled: bool
    ) -> tuple[str, ProfileFit]:
        """The name of the similarity that was used, and the profiles."""
        corpus, settings, old = self._corpus, self._site.mining, self._old_profiles
        covisits = corpus.counts.covisits(len(structure.pages))
        name = old.similarity
        if not is_settled:
            name = choose_similarity(
                settings.similarity, structure.tree, covisits, structure.related
            )
        similarity = page_similarity(name, structure.tree, covisits, structure.related)
        warm = may_continue and name == old.similarity
        return name, fit_profiles(corpus.sessions, structure.pages, similarity, settings, old, warm)

    def _describe(self, fit: ProfileFit, structure: SiteStructure, similarity: str) -> Profiles:
        is_crawled = self._site.origin and self._visibility.pages.names
        title_of = self._visibility.title_of if is_crawled else path_as_title
        next_id = self._old_profiles.next_id
        return describe(fit, structure.pages.names, structure.tree, title_of, similarity, next_id)


def _snapshot_of(manifest: UsageManifest, training: TrainingData) -> UsageSnapshot:
    pages = training.structure.pages
    model = training.model()
    visitors = training.counts.visitors(len(pages))
    # The model has no use for a URL that only robots have asked for, so its name is left out.
    is_page = (training.structure.is_public | (visitors > 0)).tolist()
    names = [name if kept else "" for name, kept in zip(pages.names, is_page, strict=True)]
    recent = training.counts.trend(DAY, manifest.newest_view, len(pages))
    return UsageSnapshot(manifest, names, model, visitors, recent)


def _previous_manifest(snapshots: UsageSnapshots) -> UsageManifest | None:
    try:
        return snapshots.latest_manifest()
    except SnapshotError:
        return None
