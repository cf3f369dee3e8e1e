"""One mining run for one site: read what is new, recluster, publish."""

import time
from dataclasses import dataclass
from hashlib import blake2b

from ..config import Settings, Site
from ..errors import SnapshotError
from ..profiles.description import describe, path_as_title
from ..profiles.fitting import fit_profiles
from ..profiles.profile import Profiles
from ..profiles.similarity_choice import choose_similarity, page_similarity
from ..ranking.site_structure import structure_of, structure_version
from ..ranking.training import TrainingData
from ..sessions import Cursor
from ..snapshots.usage import FORMAT, UsageManifest, UsageSnapshot, UsageSnapshots
from ..snapshots.visibility import Visibility, current_visibility
from ..store import Store
from .corpus import Update, update_corpus
from .corpus_cache import last_seen, load_corpus, remember
from .status import run_lock

# The weights are fitted again when the number of sessions has changed by this factor.
_REFIT_GROWTH = 1.2


@dataclass(frozen=True)
class MiningOptions:
    """
    full: ignore the cache and the previous medoids.
    routine: publish only if something has changed.
    """

    full: bool = False
    routine: bool = False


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


def mine(settings: Settings, site: Site, store: Store, plan: MiningOptions) -> MiningResult:
    started = time.perf_counter()
    folder = settings.site_dir(site.name)
    with run_lock(settings, site):
        cursor = store.revisions().get(site.name, {})
        known = None if plan.full else load_corpus(folder)
        update = update_corpus(settings, site, store, cursor, known, last_seen(folder))
        visibility = current_visibility(settings, site)
        snapshots = UsageSnapshots(folder)
        manifest = previous = _previous(snapshots)
        inputs = (site.mining, update.corpus.settings_hash, FORMAT)
        settings_hash = blake2b(repr(inputs).encode(), digest_size=8).hexdigest()
        is_current = previous and (previous.settings_hash, previous.site_version) == (
            settings_hash,
            structure_version(visibility),
        )
        seconds, warm = 0.0, True
        if update.has_new_views or not (plan.routine and is_current and snapshots.is_sound()):
            snapshot, seconds, warm = _learn(
                site, update, visibility, previous, settings_hash, plan.full
            )
            snapshots.publish(snapshot)
            manifest = snapshot.manifest
        remember(update, known, folder)
    assert manifest is not None
    return MiningResult(
        site=site.name,
        manifest=manifest,
        cursor=cursor,
        published=manifest is not previous,
        incremental=warm and update.was_incremental,
        public_pages=int(visibility.shown.sum()),
        problem=visibility.snapshot.manifest.problem
        if visibility.snapshot and site.origin
        else None,
        clustering_seconds=seconds,
        total_seconds=time.perf_counter() - started,
    )


def _learn(
    site: Site,
    update: Update,
    visibility: Visibility,
    previous: UsageManifest | None,
    settings_hash: str,
    full: bool,
) -> tuple[UsageSnapshot, float, bool]:
    corpus, settings = update.corpus, site.mining
    sessions, counts, structure = (
        corpus.sessions,
        corpus.counts,
        structure_of(corpus.pages, site, visibility),
    )
    before = previous.profiles if previous else Profiles()
    continued = (
        previous if previous and previous.settings_hash == settings_hash and not full else None
    )
    settled = (
        continued
        if continued
        and update.was_incremental
        and len(sessions) <= _REFIT_GROWTH * continued.fitted_on
        else None
    )

    started = time.perf_counter()
    covisits = counts.later.matrix(len(structure.pages))
    kind = (
        before.similarity
        if settled
        else choose_similarity(settings.similarity, structure.tree, covisits)
    )
    warm = continued is not None and kind == before.similarity
    similarity = page_similarity(kind, structure.tree, covisits)
    fit = fit_profiles(sessions, corpus.pages, similarity, settings, before, warm)
    seconds = time.perf_counter() - started

    training = TrainingData(sessions, counts, fit, structure, settings)
    title_of = visibility.title_of if site.origin and visibility.pages.names else path_as_title
    manifest = UsageManifest(
        made=time.time(),
        newest_view=int(corpus.events.time.max(initial=0)),
        sessions=len(sessions),
        profiles=describe(fit, corpus.pages.names, structure.tree, title_of, kind, before.next_id),
        weights=settled.weights if settled else tuple(map(tuple, training.weights().tolist())),
        fitted_on=settled.fitted_on if settled else len(sessions),
        settings_hash=settings_hash,
        site_version=structure_version(visibility),
    )
    model, visitors = training.model(), counts.visitors(len(corpus.pages))
    # The model has no use for a URL that only robots have asked for.
    is_page = (model.public | (visitors > 0)).tolist()
    names = [
        name if wanted else "" for name, wanted in zip(corpus.pages.names, is_page, strict=True)
    ]
    snapshot = UsageSnapshot(manifest, names, model, visitors)
    return snapshot, seconds, fit.was_warm


def _previous(snapshots: UsageSnapshots) -> UsageManifest | None:
    try:
        return snapshots.latest_manifest()
    except SnapshotError:
        return None
