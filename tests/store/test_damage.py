"""What can be read of a damaged file is kept, and no erasure is lost."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from apache_adaptive.config import Settings
from apache_adaptive.store import Interval
from apache_adaptive.store.damaged_file_reader import readable_records
from apache_adaptive.store.sqlite import SqliteStore
from apache_adaptive.units import DAY_US, SECOND_US
from tests.store.events_by_hand import SITE, TODAY, event, everything

PAGE = 4096
MOST_ON_A_PAGE = 130


@pytest.fixture
def settings(tmp_path):
    return Settings(state_dir=tmp_path)


def many_events(rng, count=4000):
    def page():
        return "/" + "x" * (rng.randrange(1400) if rng.random() < 0.02 else rng.randrange(30))

    return [
        (
            rng.getrandbits(63),
            TODAY * DAY_US + rng.randrange(DAY_US),
            page(),
            rng.randrange(3),
            at % 2,
        )
        for at in range(count)
    ]


def overwrite(file, offset, content):
    with file.open("r+b") as stream:
        stream.seek(offset)
        stream.write(content)


@pytest.mark.parametrize("seed", range(40))
def test_four_kilobytes_of_damage_cost_only_the_events_that_lay_there(store, tmp_path, seed):
    rng = random.Random(seed)
    events = many_events(rng)
    store.add({SITE: [*events, earlier := event(1, day=TODAY - 1)]})
    store.close()
    file = max(tmp_path.glob("store/2*.sqlite"))
    # The first pages hold the schema, the sites, and the root of the events.
    offset = seed * PAGE // 2 if seed < 8 else rng.randrange(file.stat().st_size - PAGE)
    overwrite(file, offset, bytes(PAGE) if seed % 3 else rng.randbytes(PAGE))
    (message,) = store.check()
    kept = set(everything(store)) - {earlier}
    assert file.name in message and len(kept & set(events)) >= len(events) - 2 * MOST_ON_A_PAGE
    assert len(kept - set(events)) <= 2  # Those at the edges of the damage may have changed.


def test_a_whole_file_is_read_exactly_also_from_its_write_ahead_log(store, tmp_path):
    events = many_events(random.Random(0))
    store.add({SITE: events[:2000]})
    store.close()
    store.add({SITE: events[2000:]})
    (file,) = tmp_path.glob("store/2*.sqlite")
    for suffix in ("", "-wal"):
        shutil.copyfile(f"{file}{suffix}", tmp_path / f"copy{suffix}")
    records = [tuple(each[1:6]) for each in readable_records(tmp_path / "copy") if len(each) == 7]
    assert sorted(records) == sorted(events)


@pytest.mark.parametrize("share", [0, 0.3, 0.6, None])
def test_a_damaged_ledger_loses_no_erasure_history_or_coverage(store, tmp_path, share):
    piped = [(key, TODAY * DAY_US - SECOND_US * key + 1, "/", 0, 90 + key) for key in (1, 2, 3)]
    store.add({SITE: piped})
    store.forget([2])
    store.close()
    ledger = tmp_path / "store/ledger.sqlite"
    if share is None:
        ledger.unlink()
    else:
        ledger.write_bytes(ledger.read_bytes()[: int(share * ledger.stat().st_size)])
    with closing(SqliteStore(tmp_path / "store")) as reopened:
        assert reopened.add({SITE: [piped[1], (92, *piped[1][1:4], 0)]}) == 0
        if share is not None:
            assert "ledger.sqlite was damaged" in reopened.check()[0]
            assert reopened.history(SITE, 1) == [piped[0][1:3]]
            assert reopened.coverage() == [Interval(SITE, piped[2][1], piped[0][1])]


def test_the_second_copy_of_the_erasures_is_made_again_from_the_ledger(store, tmp_path):
    store.add({SITE: [event(1)]})
    store.forget([1])
    store.close()
    (tmp_path / "store/erasures.v1").write_bytes(b"12")
    store.check()
    store.close()
    with closing(sqlite3.connect(tmp_path / "store/ledger.sqlite")) as ledger, ledger:
        ledger.execute("DELETE FROM forgotten")
    assert store.add({SITE: [event(1)]}) == 0


def test_a_bad_byte_in_a_name_costs_only_that_event(store, tmp_path):
    store.add({SITE: [event(1, page="/damaged"), event(2)]})
    store.close()
    (file,) = tmp_path.glob("store/2*.sqlite")
    overwrite(file, file.read_bytes().index(b"damaged"), b"\xff")
    assert store.check() and everything(store) == [event(2)]
