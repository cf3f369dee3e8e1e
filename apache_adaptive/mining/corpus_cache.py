"""The corpus on disk. It holds visitor keys, so an erasure deletes it; it can always be remade.

A large one is not rewritten for a small change: the next run reads that change again.
"""

import json
from contextlib import suppress
from pathlib import Path

from ..config import Settings, Site
from ..ranking.usage_counts import CountTable, UsageCounts
from ..sessions import Cursor, Events, Sessions, Vocabulary
from ..store import Revision, Store
from .corpus import Corpus, Update, update_corpus
from .corpus_file import read_corpus_file, write_corpus_file
from .erasure import CORPUS_FILE

_SEEN_FILE = f"{CORPUS_FILE}.seen"
_ALWAYS_REWRITTEN_BELOW = 100_000  # events
_REWRITTEN_AFTER_GROWTH = 1.03


def current_corpus(settings: Settings, site: Site, store: Store) -> Corpus:
    """For commands that only look: uses the miner's cache, and leaves it as it is."""
    cursor, known = store.revisions().get(site.name, {}), load_corpus(settings.site_dir(site.name))
    return update_corpus(settings, site, store, cursor, known).corpus


def remember(update: Update, known: Corpus | None, site_dir: Path) -> None:
    corpus = update.corpus
    if known is None or not update.was_incremental or _has_outgrown(corpus, known):
        _save(corpus, site_dir)
    (site_dir / _SEEN_FILE).write_text(json.dumps(list(corpus.cursor.items())))


def last_seen(site_dir: Path) -> Cursor | None:
    """How far the last run read, which may be further than the saved corpus goes."""
    with suppress(OSError, ValueError, TypeError):
        return _cursor(json.loads((site_dir / _SEEN_FILE).read_text()))
    return None


def load_corpus(site_dir: Path) -> Corpus | None:
    if (stored := read_corpus_file(site_dir)) is None:
        return None
    header, arrays = stored
    epoch, half_life = header["fading"]
    tables = map(CountTable, arrays[11::3], arrays[12::3], arrays[13::3])
    return Corpus(
        settings_hash=header["recipe"],
        cursor=_cursor(header["cursor"]),
        pages=Vocabulary(header["pages"]),
        events=Events(*arrays[:5]),
        owner=arrays[5],
        sessions=Sessions(*arrays[6:11]),
        counts=UsageCounts(epoch, half_life, *tables),
        removed=header["removed"],
    )


def _has_outgrown(corpus: Corpus, known: Corpus) -> bool:
    growth = _REWRITTEN_AFTER_GROWTH if len(known.events) >= _ALWAYS_REWRITTEN_BELOW else 1
    return len(corpus.events) > growth * len(known.events)


def _save(corpus: Corpus, site_dir: Path) -> None:
    sessions, counts = corpus.sessions, corpus.counts
    arrays = [
        *corpus.events.columns(),
        corpus.owner,
        *sessions.columns(),
        *(array for table in counts.tables() for array in table.columns()),
    ]
    header = {
        "recipe": corpus.settings_hash,
        "cursor": list(corpus.cursor.items()),
        "pages": corpus.pages.names,
        "fading": (counts.epoch, counts.half_life),
        "removed": corpus.removed,
    }
    write_corpus_file(site_dir, header, arrays)


def _cursor(pairs: list[tuple[int, list[int]]]) -> Cursor:
    return {day: Revision(*revision) for day, revision in pairs}
