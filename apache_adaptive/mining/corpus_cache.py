"""The corpus on disk. It holds visitor keys, so an erasure deletes it; it can always be remade.

A large one is not rewritten for a small change: the next run reads that change again.
"""

import json
from dataclasses import fields
from itertools import islice
from pathlib import Path
from typing import TypeVar

from ..arrays import Floats, Ints
from ..config import Settings, Site
from ..ranking.usage_counts import CountTable, UsageCounts
from ..sessions import Cursor, Events, Sessions, Vocabulary
from ..snapshots.visibility import current_visibility
from ..store import Revision, Store
from .corpus import Corpus, CorpusUpdate, update_corpus
from .corpus_file import read_corpus_file, write_corpus_file
from .erasure import CORPUS_FILE

_SEEN_FILE = f"{CORPUS_FILE}.seen"
# Writing this many events takes a few milliseconds. Above that, the cache must have grown by 3%.
_ALWAYS_REWRITTEN_BELOW = 100_000
_REWRITTEN_AFTER_GROWTH = 1.03

T = TypeVar("T", Events, Sessions, CountTable)


def current_corpus(settings: Settings, site: Site, store: Store) -> Corpus:
    """For commands that only look: uses the miner's cache, and leaves it as it is."""
    cursor = store.revisions().get(site.name, {})
    known = load_corpus(settings.site_dir(site.name))
    originals = current_visibility(settings, site).pages.originals
    return update_corpus(settings, site, store, cursor, known, originals).corpus


def save_corpus(update: CorpusUpdate, known: Corpus | None, site_dir: Path) -> None:
    corpus = update.corpus
    if known is None or not update.was_incremental or _has_outgrown(corpus, known):
        _write(corpus, site_dir)
    (site_dir / _SEEN_FILE).write_text(json.dumps(list(corpus.cursor.items())))


def last_seen(site_dir: Path) -> Cursor | None:
    """How far the last run read, which may be further than the saved corpus goes."""
    try:
        return _cursor_from(json.loads((site_dir / _SEEN_FILE).read_text()))
    except (OSError, ValueError, TypeError):
        return None


def load_corpus(site_dir: Path) -> Corpus | None:
    stored = read_corpus_file(site_dir)
    if stored is None:
        return None
    header, listed = stored
    arrays = iter(listed)  # In the order in which `_write` gives them.

    def take(kind: type[T]) -> T:
        return kind(*islice(arrays, len(fields(kind))))

    events = take(Events)
    owner = next(arrays)
    sessions = take(Sessions)
    tables = [take(CountTable) for _ in range(header["tables"])]
    return Corpus(
        settings_hash=header["settings_hash"],
        cursor=_cursor_from(header["cursor"]),
        pages=Vocabulary(header["pages"]),
        events=events,
        owner=owner,
        sessions=sessions,
        counts=UsageCounts.from_tables(header["epoch"], header["half_life"], tables),
        removed=header["removed"],
    )


def _has_outgrown(corpus: Corpus, known: Corpus) -> bool:
    if len(known.events) < _ALWAYS_REWRITTEN_BELOW:
        return len(corpus.events) > len(known.events)
    return len(corpus.events) > _REWRITTEN_AFTER_GROWTH * len(known.events)


def _write(corpus: Corpus, site_dir: Path) -> None:
    tables = corpus.counts.tables()
    arrays: list[Ints | Floats] = [
        *corpus.events.columns(),
        corpus.owner,
        *corpus.sessions.columns(),
    ]
    for table in tables:
        arrays += table.columns()
    header = {
        "settings_hash": corpus.settings_hash,
        "cursor": list(corpus.cursor.items()),
        "pages": corpus.pages.names,
        "epoch": corpus.counts.epoch,
        "half_life": corpus.counts.half_life,
        "tables": len(tables),
        "removed": corpus.removed,
    }
    write_corpus_file(site_dir, header, arrays)


def _cursor_from(pairs: list[tuple[int, list[int]]]) -> Cursor:
    return {day: Revision(*revision) for day, revision in pairs}
