"""All that the miner knows of a site's visits, kept up to date by reading only what changed.

The copy on disk is a cache: it holds visitor keys, and is rebuilt after any erasure or expiry.
"""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..arrays import Flags, Ints
from ..config import Settings, Site
from ..errors import InputError
from ..logs.pages import PageRules
from ..model.evidence import Counts, Evidence
from ..model.features import OUTSIDE
from ..sessions import (
    Cursor,
    Events,
    Sessions,
    Vocabulary,
    only_grew,
    owners,
    read_events,
    split_sessions,
)
from ..store import DAY, Revision, Store, kinds
from .forgetting import CORPUS_FILE

FORMAT = 1


@dataclass(frozen=True)
class Corpus:
    """
    owner: for each event, whose sessions it belongs to.
    removed: how many sessions each robot rule set aside.
    recipe: the settings under which the sessions were made.
    """

    recipe: str
    cursor: Cursor
    pages: Vocabulary
    events: Events
    owner: Ints
    sessions: Sessions
    evidence: Evidence
    removed: dict[str, int]


@dataclass(frozen=True)
class Update:
    corpus: Corpus
    doubted: set[str]
    has_new_views: bool
    was_incremental: bool


def update_corpus(
    settings: Settings, site: Site, store: Store, cursor: Cursor, known: Corpus | None
) -> Update:
    recipe = repr((settings.sessions.timeout, settings.mount, site.pages, site.mining.half_life))
    # Fading is measured from an epoch, which a recount brings up to date each week at least.
    if (
        known is None
        or known.recipe != recipe
        or not only_grew(known.cursor, cursor)
        or max(cursor, default=0) > known.evidence.epoch // DAY + 7
    ):
        known = None
    else:  # Another run may have gone further while this one waited for its turn.
        cursor = {day: max(now, known.cursor.get(day, now)) for day, now in cursor.items()}
    pages = known.pages if known else Vocabulary()
    new = read_events(store, site.name, pages, cursor, known.cursor if known else None)
    new = new[_without_excluded(new, pages, PageRules(site.pages, settings.mount), site)]
    if len(pages) > OUTSIDE - site.crawl.max_pages:
        raise InputError(
            f"{site.name}: has {len(pages):,} different URLs, more than can be mined; "
            "use pages.exclude, or a shorter sessions.retention"
        )
    timeout = settings.sessions.timeout
    if known:
        corpus = _extended(known, new, cursor, timeout)
    else:
        new, pages = _in_alphabetical_order(new, pages)
        owner = owners(new)
        sessions, removed = split_sessions(new, owner, timeout)
        epoch = int(new.time.max(initial=0))
        evidence = Evidence.of(sessions, epoch, site.mining.half_life)
        corpus = Corpus(recipe, cursor, pages, new, owner, sessions, evidence, removed)
    doubted = {pages.names[page] for page in np.unique(new.page[np.isin(new.kind, kinds.DOUBTFUL)])}
    has_new_views = not known or bool((new.kind <= kinds.LAST_VIEW_KIND).any())
    return Update(corpus, doubted, has_new_views, known is not None)


def current_corpus(settings: Settings, site: Site, store: Store) -> Corpus:
    """For commands that only look: uses the miner's cache, and leaves it as it is."""
    cursor, known = store.revisions().get(site.name, {}), load_corpus(settings.site_dir(site.name))
    return update_corpus(settings, site, store, cursor, known).corpus


def _in_alphabetical_order(events: Events, pages: Vocabulary) -> tuple[Events, Vocabulary]:
    """The store's order follows the visitor keys, and results should not depend on the secret."""
    ordered = Vocabulary(sorted(pages))
    numbers = np.array([ordered[name] for name in pages.names], dtype=np.int32)
    return replace(events, page=numbers[events.page]), ordered


def _without_excluded(events: Events, pages: Vocabulary, rules: PageRules, site: Site) -> Flags:
    """An exclusion also applies to views that were stored before it was made."""
    allowed = np.ones(len(pages), dtype=bool)
    for page in np.unique(events.page) if site.pages.exclude else ():
        allowed[page] = rules.objection(pages.names[page]) != "excluded"
    return allowed[events.page]


def _extended(known: Corpus, new: Events, cursor: Cursor, timeout: int) -> Corpus:
    """Only the visitors with new events have their sessions made again."""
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
    evidence = known.evidence.replacing(known.sessions[stale], fresh)
    sessions = Sessions.joined([known.sessions[~stale], fresh])
    return Corpus(known.recipe, cursor, known.pages, events, owner, sessions, evidence, {**removed})


def _among(keys: Ints, wanted: Ints) -> Flags:
    """np.isin for hashed keys: their low bits rule most of them out without a sort."""
    mask = (1 << 22) - 1
    possible = np.zeros(mask + 1, dtype=bool)
    possible[wanted & mask] = True
    found = possible[keys & mask]
    found[found] = np.isin(keys[found], wanted)
    return found


def save_corpus(corpus: Corpus, site_dir: Path) -> None:
    sessions, evidence = corpus.sessions, corpus.evidence
    arrays = [
        *corpus.events.columns(),
        *(corpus.owner, sessions.visitor, sessions.start, sessions.length, sessions.pages),
        *(array for table in evidence.tables() for array in (table.keys, table.values)),
    ]
    header = {
        "format": FORMAT,
        "recipe": corpus.recipe,
        "cursor": list(corpus.cursor.items()),
        "pages": corpus.pages.names,
        "fading": (evidence.epoch, evidence.half_life),
        "removed": corpus.removed,
        "arrays": len(arrays),
    }
    draft = site_dir / f"{CORPUS_FILE}.draft"
    with draft.open("wb") as stream:
        stream.write(json.dumps(header).encode() + b"\n")
        for array in arrays:
            np.save(stream, array)
    with suppress(FileNotFoundError):  # An erasure has just removed it.
        draft.replace(site_dir / CORPUS_FILE)


def load_corpus(site_dir: Path) -> Corpus | None:
    with suppress(OSError, ValueError, EOFError), (site_dir / CORPUS_FILE).open("rb") as stream:
        header = json.loads(stream.readline())
        if header["format"] == FORMAT:
            arrays = [np.load(stream) for _ in range(header["arrays"])]
            epoch, half_life = header["fading"]
            return Corpus(
                recipe=header["recipe"],
                cursor={day: Revision(*revision) for day, revision in header["cursor"]},
                pages=Vocabulary(header["pages"]),
                events=Events(*arrays[:5]),
                owner=arrays[5],
                sessions=Sessions(*arrays[6:10]),
                evidence=Evidence(epoch, half_life, *map(Counts, arrays[10::2], arrays[11::2])),
                removed=header["removed"],
            )
    return None
