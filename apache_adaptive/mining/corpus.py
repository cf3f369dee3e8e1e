"""All that the miner knows of a site's visits, kept up to date by reading only what changed."""

from collections import Counter
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np

from ..arrays import Flags, Ints
from ..config import Settings, Site
from ..errors import InputError
from ..pages.names import PageRules
from ..ranking.features import OUTSIDE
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
from ..store import Store, event_kinds
from ..units import DAY_US, SECOND_US, now_us
from .trusted_clock import trusted_now


@dataclass(frozen=True)
class Corpus:
    """
    owner: for each event, whose sessions it belongs to.
    removed: how many sessions each robot rule set aside.
    recipe: the settings under which the sessions were made.
    """

    settings_hash: str
    cursor: Cursor
    pages: Vocabulary
    events: Events
    owner: Ints
    sessions: Sessions
    counts: UsageCounts
    removed: dict[str, int]


@dataclass(frozen=True)
class Update:
    corpus: Corpus
    has_new_views: bool
    was_incremental: bool


def update_corpus(
    settings: Settings,
    site: Site,
    store: Store,
    cursor: Cursor,
    known: Corpus | None,
    seen: Cursor | None = None,
) -> Update:
    """`seen` is how far the last run read, if that is further than `known` goes."""
    settings_hash = repr(
        (settings.sessions.timeout, settings.mount, site.pages, site.mining.half_life)
    )
    # Views that were dated by a clock far ahead would make all others look long past.
    latest = max(now_us(), int(trusted_now(settings.state_dir, store)) * SECOND_US) // DAY_US + 1
    cursor = {day: revision for day, revision in cursor.items() if day <= latest}
    if known and _can_extend(known, settings_hash, cursor):
        # Another run may have gone further while this one waited for its turn.
        cursor = {day: max(at, known.cursor.get(day, at)) for day, at in cursor.items()}
    else:
        known = None
    read, timeout = Vocabulary(), settings.sessions.timeout
    new = news = read_events(store, site.name, read, cursor, known.cursor if known else None)
    if known and seen and seen != known.cursor and only_grew(seen, cursor):
        news = read_events(store, site.name, read, cursor, seen)
    pages = known.pages if known else Vocabulary()
    new = _renumbered(
        without_excluded(new, read, PageRules(site.pages, settings.mount)), read, pages
    )
    if len(pages) > OUTSIDE - site.crawl.max_pages:
        raise InputError(
            f"{site.name}: has {len(pages):,} different URLs, more than can be mined; "
            "use pages.exclude, or a shorter sessions.retention"
        )
    if known:
        has_new_views = bool((news.kind <= event_kinds.LAST_VIEW_KIND).any())
        return Update(_extended(known, new, cursor, timeout), has_new_views, True)
    owner = owners(new)
    sessions, removed = split_sessions(new, owner, timeout)
    counts = UsageCounts.of(sessions, int(new.time.max(initial=0)), site.mining.half_life)
    corpus = Corpus(settings_hash, cursor, pages, new, owner, sessions, counts, removed)
    return Update(corpus, True, False)


def _can_extend(known: Corpus, settings_hash: str, cursor: Cursor) -> bool:
    # Fading is measured from an epoch, which a recount brings up to date each week at least.
    is_recent = max(cursor, default=0) <= known.counts.epoch // DAY_US + 7
    has_room = len(known.pages) < OUTSIDE // 2
    return (
        known.settings_hash == settings_hash
        and only_grew(known.cursor, cursor)
        and is_recent
        and has_room
    )


def _renumbered(events: Events, read: Vocabulary, pages: Vocabulary) -> Events:
    """From the numbers of `read` to those of `pages`, which gains the names that it lacks.

    They come in alphabetical order, as the store's follows the visitor keys and so the secret.
    URLs that nobody has viewed share a few stand-ins, so that probing cannot bloat the model.
    """
    views = np.bincount(events.page[events.kind <= event_kinds.LAST_VIEW_KIND], minlength=len(read))
    names = [
        name if count or name in pages else f"/?unviewed={crc32(name.encode()) % 64}"
        for name, count in zip(read.names, views.tolist(), strict=True)
    ]
    numbers = {name: pages[name] for name in sorted(set(names))}
    return replace(events, page=np.array([numbers[name] for name in names], np.int32)[events.page])


def _extended(known: Corpus, new: Events, cursor: Cursor, timeout: int) -> Corpus:
    """Only the visitors with new events have their sessions made again."""
    if not len(new):
        return replace(known, cursor=cursor)
    events = Events.joined([known.events, new])
    owner = np.concatenate([known.owner, new.visitor])
    near = _among(events.visitor, new.visitor)
    before, owner[near] = owner[near], owners(events[near])
    touched = np.concatenate([before, owner[near]])

    rows = _among(owner, touched)
    fresh, removed_now = split_sessions(events[rows], owner[rows], timeout)
    rows = rows[: len(known.owner)]
    _, removed_before = split_sessions(known.events[rows], known.owner[rows], timeout)
    removed = Counter(known.removed)
    removed.update(removed_now)
    removed.subtract(removed_before)

    stale = _among(known.sessions.visitor, touched)
    # A browser counts once, so the sessions of its other cookies are recounted with these.
    browsers = np.concatenate([known.sessions.browser[stale], fresh.browser])
    others = known.sessions[_among(known.sessions.browser, browsers) & ~stale]
    counts = known.counts.replacing(
        Sessions.joined([known.sessions[stale], others]), Sessions.joined([fresh, others])
    )
    sessions = Sessions.joined([known.sessions[~stale], fresh])
    return Corpus(
        known.settings_hash, cursor, known.pages, events, owner, sessions, counts, {**removed}
    )


def _among(keys: Ints, wanted: Ints) -> Flags:
    """np.isin for hashed keys: their low bits rule most of them out without a sort."""
    mask = (1 << 22) - 1
    possible = np.zeros(mask + 1, dtype=bool)
    possible[wanted & mask] = True
    found = possible[keys & mask]
    found[found] = np.isin(keys[found], wanted)
    return found
