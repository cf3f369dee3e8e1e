"""Kamdar and Joshi's experiment: one log, with sessions keyed by cookie and by address."""

from contextlib import closing
from dataclasses import dataclass

import numpy as np

from ..arrays import Ints, Sparse
from ..backend import open_store
from ..clustering import separation
from ..config import Settings, Site
from ..errors import InputError
from ..mining.corpus import Corpus
from ..mining.corpus_cache import current_corpus
from ..ranking.site_structure import SiteStructure
from ..ranking.training import fresh_training_data
from ..ranking.usage_counts import UsageCounts
from ..sessions import split_sessions

# Two profiles are the same if the cosine between their page counts reaches this.
_SAME = 0.8


@dataclass(frozen=True)
class KeyedProfiles:
    """What comes of one way of keying sessions. `intra` and `inter` are means over the profiles."""

    sessions: int
    profiles: int
    intra: float
    inter: float


@dataclass(frozen=True)
class KeyComparison:
    cookie: KeyedProfiles
    address: KeyedProfiles
    shared_profiles: int


def compare_keys(settings: Settings, site: Site) -> KeyComparison:
    with closing(open_store(settings)) as store:
        corpus = current_corpus(settings, site, store)
    events = corpus.events
    if not events.address.any() or not len(corpus.sessions):
        raise InputError("no view has a cookie; import a log whose format includes %{cookie}n")
    by_address = np.where(events.address != 0, events.address, events.visitor)
    cookie, ours = _profiles_by(settings, site, corpus, corpus.owner)
    address, theirs = _profiles_by(settings, site, corpus, by_address)
    cosines = (ours @ theirs.T).toarray()
    alike = cosines >= _SAME
    return KeyComparison(
        cookie, address, int(min(alike.any(axis=0).sum(), alike.any(axis=1).sum()))
    )


def _profiles_by(
    settings: Settings, site: Site, corpus: Corpus, owner: Ints
) -> tuple[KeyedProfiles, Sparse]:
    """Also returns each profile's page counts, scaled to unit length."""
    sessions, _ = split_sessions(corpus.events, owner, settings.sessions.timeout)
    counts = UsageCounts.of(sessions, corpus.counts.epoch, site.mining.half_life)
    structure = SiteStructure(corpus.pages, site.pages.min_visitors)
    fit = fresh_training_data(sessions, counts, structure, site.mining).fit
    count = len(fit.ids)
    copies = fit.per_set()
    apart = separation(fit.space, fit.of_set, count, copies)
    visits = fit.page_counts(copies)
    unit = visits.multiply(1 / np.sqrt(visits.power(2).sum(axis=1)).clip(min=1)).tocsr()
    intra = float(np.nansum(apart.intra) / max(count, 1))
    inter = float(np.nansum(apart.inter) / max(count, 1))
    return KeyedProfiles(len(sessions), count, intra, inter), unit
