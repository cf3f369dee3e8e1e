"""Erasing a visitor from the store, and from the miner's copy of it."""

from collections.abc import Collection

from ..config import Settings
from ..store import Store

CORPUS_FILE = "corpus.bin"


def forget(settings: Settings, store: Store, visitors: Collection[int]) -> int:
    """Returns the number of events erased. The miner's next run recounts without them."""
    if erased := store.forget(visitors):
        drop_caches(settings)
    return erased


def drop_caches(settings: Settings) -> None:
    for cache in settings.state_dir.glob(f"sites/*/{CORPUS_FILE}*"):
        cache.unlink(missing_ok=True)
