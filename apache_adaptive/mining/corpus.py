"""The corpus: a site's events, sessions and counts, updated by reading only what has changed."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np

from ..arrays import Flags, Ints
from ..config import Settings, Site, digest_of
from ..errors import InputError
from ..pages.url_normalisation import PageRules
from ..ranking.usage_counts import UsageCounts
from ..sessions import (
    Cursor,
    Events,
    Sessions,
    Vocabulary,
    only_grew,
    owners,
    read_events,
    split_sessions,
    without_excluded,
)
from ..sessions.vocabulary import NO_PAGE
from ..store import Store, event_kinds
from ..units import DAY_US, SECOND_US, now_us
from .trusted_clock import trusted_now

# Counts fade from an epoch, which a recount brings up to date at least this often.
_RECOUNT_DAYS = 7
# URLs that nobody has viewed share this many stand-ins, so that probing cannot bloat the model.
_UNVIEWED_STAND_INS = 64
# With 4 million places, few of a run's new keys share one with another key.
_FILTER_BITS = 22


@dataclass(frozen=True)
class Corpus:
    """
    settings_hash: stands for the settings under which the sessions were made.
    owner: for each event, whose sessions it belongs to.
    removed: how many sessions each robot rule set aside.
    """

    settings_hash: str
    cursor: Cursor
    pages: Vocabulary
    events: Events
    owner: Ints
    sessions: Sessions
    counts: UsageCounts
    removed: Mapping[str, int]


@dataclass(frozen=True)
class CorpusUpdate:
    corpus: Corpus
    has_new_views: bool
    was_incremental: bool


def update_corpus(
    settings: Settings,
    site: Site,
    store: Store,
    cursor: Cursor,
    known: Corpus | None,
    originals: Mapping[str, str],
    seen: Cursor | None = None,
) -> CorpusUpdate:
    """`originals` has the page for which a view of each copy counts.

    `seen` is how far the last run read, if that is further than `known` goes.
    """
    naming = (settings.mount, site.pages, sorted(originals.items()))
    settings_hash = digest_of((settings.sessions.timeout, naming, site.mining.half_life))
    cursor = _without_future_days(cursor, settings, store)
    if known is None or not _can_extend(known, settings_hash, cursor):
        corpus = _recount(settings, site, store, cursor, originals, settings_hash)
        return CorpusUpdate(corpus, has_new_views=True, was_incremental=False)

    # Another run may have gone further while this one waited for its turn.
    cursor = {day: max(at, known.cursor.get(day, at)) for day, at in cursor.items()}
    events, names = read_events(store, site.name, cursor, since=known.cursor)
    unseen = events
    if seen and seen != known.cursor and only_grew(seen, cursor):
        unseen, _ = read_events(store, site.name, cursor, since=seen)
    has_new_views = bool((unseen.kind <= event_kinds.LAST_VIEW_KIND).any())
    events, pages = _prepared(events, names, known.pages, originals, settings, site)
    corpus = _extended(
        replace(known, cursor=cursor, pages=pages), events, settings.sessions.timeout
    )
    return CorpusUpdate(corpus, has_new_views, was_incremental=True)


def _without_future_days(cursor: Cursor, settings: Settings, store: Store) -> Cursor:
    """Views that were dated by a clock far ahead would make all others look long past."""
    trusted_us = int(trusted_now(settings.state_dir, store)) * SECOND_US
    tomorrow = max(now_us(), trusted_us) // DAY_US + 1
    return {day: revision for day, revision in cursor.items() if day <= tomorrow}


def _can_extend(known: Corpus, settings_hash: str, cursor: Cursor) -> bool:
    if known.settings_hash != settings_hash or not only_grew(known.cursor, cursor):
        return False
    is_recent = max(cursor, default=0) <= known.counts.epoch // DAY_US + _RECOUNT_DAYS
    has_numbers_left = len(known.pages) < NO_PAGE // 2
    return is_recent and has_numbers_left


def _recount(
    settings: Settings,
    site: Site,
    store: Store,
    cursor: Cursor,
    originals: Mapping[str, str],
    settings_hash: str,
) -> Corpus:
    events, names = read_events(store, site.name, cursor)
    events, pages = _prepared(events, names, Vocabulary(), originals, settings, site)
    owner = owners(events)
    sessions, removed = split_sessions(events, owner, settings.sessions.timeout)
    counts = UsageCounts.of(sessions, int(events.time.max(initial=0)), site.mining.half_life)
    return Corpus(settings_hash, cursor, pages, events, owner, sessions, counts, removed)


def _prepared(
    events: Events,
    names: Vocabulary,
    pages: Vocabulary,
    originals: Mapping[str, str],
    settings: Settings,
    site: Site,
) -> tuple[Events, Vocabulary]:
    """The events that count, renumbered from `names` to `pages`, and `pages` with any new names."""
    events = without_excluded(events, names, PageRules(site.pages, settings.mount))
    viewed = events.page[events.kind <= event_kinds.LAST_VIEW_KIND]
    views = np.bincount(viewed, minlength=len(names)).tolist()
    kept_names = []
    for name, view_count in zip(names.names, views, strict=True):
        if view_count or name in pages:
            kept_names.append(originals.get(name, name))
        else:
            kept_names.append(f"/?unviewed={crc32(name.encode()) % _UNVIEWED_STAND_INS}")
    # Sorted, as the store's order follows the visitor keys, and so the secret.
    pages = pages.extended(sorted(kept_names))
    if len(pages) > NO_PAGE - site.crawl.max_pages:
        raise InputError(
            f"{site.name}: has {len(pages):,} different URLs, more than can be mined; "
            "use pages.exclude, or a shorter sessions.retention"
        )
    return replace(events, page=pages.numbers_of(kept_names)[events.page]), pages


def _extended(known: Corpus, new: Events, timeout: int) -> Corpus:
    """Only the visitors with new events have their sessions made again."""
    if not len(new):
        return known
    events = Events.joined([known.events, new])
    owner = np.concatenate([known.owner, new.visitor])
    # A cookie's second event moves its first from the address key to the cookie's own.
    of_active_visitors = _is_among(events.visitor, new.visitor)
    old_owners = owner[of_active_visitors]
    owner[of_active_visitors] = owners(events[of_active_visitors])
    changed_owners = np.concatenate([old_owners, owner[of_active_visitors]])

    rows = _is_among(owner, changed_owners)
    fresh, removed_now = split_sessions(events[rows], owner[rows], timeout)
    old_rows = rows[: len(known.owner)]
    _, removed_before = split_sessions(known.events[old_rows], known.owner[old_rows], timeout)
    removed = Counter(known.removed)
    removed.update(removed_now)
    removed.subtract(removed_before)

    is_stale = _is_among(known.sessions.visitor, changed_owners)
    return replace(
        known,
        events=events,
        owner=owner,
        counts=_recounted(known, is_stale, fresh),
        sessions=Sessions.joined([known.sessions[~is_stale], fresh]),
        removed=dict(removed),
    )


def _recounted(known: Corpus, is_stale: Flags, fresh: Sessions) -> UsageCounts:
    """A browser counts once, so the sessions of its other cookies are recounted with these."""
    stale = known.sessions[is_stale]
    browsers = np.concatenate([stale.browser, fresh.browser])
    others = known.sessions[_is_among(known.sessions.browser, browsers) & ~is_stale]
    return known.counts.replacing(
        Sessions.joined([stale, others]), Sessions.joined([fresh, others])
    )


def _is_among(keys: Ints, wanted: Ints) -> Flags:
    """np.isin for hashed keys: their low bits rule most of them out without a sort."""
    mask = (1 << _FILTER_BITS) - 1
    may_be_wanted = np.zeros(mask + 1, dtype=bool)
    may_be_wanted[wanted & mask] = True
    found = may_be_wanted[keys & mask]
    found[found] = np.isin(keys[found], wanted)
    return found
