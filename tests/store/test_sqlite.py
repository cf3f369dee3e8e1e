"""What can go wrong with files."""

import sqlite3
from contextlib import closing

import pytest

from apache_adaptive.config import Settings
from apache_adaptive.errors import StoreError
from tests.store.events_by_hand import SITE, TODAY, event, everything

YESTERDAYS, TODAYS = event(1, address=7, day=TODAY - 1), event(1, page="/private", address=7)


@pytest.fixture
def settings(tmp_path):
    return Settings(state_dir=tmp_path)


@pytest.fixture
def day_file(store, tmp_path):
    store.add({SITE: [YESTERDAYS, TODAYS]})
    store.close()
    return tmp_path / "store" / "2024-10-04.sqlite"


@pytest.mark.parametrize("content", [b"", b"not a database" * 500], ids=["empty", "junk"])
def test_a_damaged_day_is_set_aside_and_the_others_stay_readable(store, day_file, content):
    day_file.write_bytes(content)
    assert store.history(SITE, 1) == [YESTERDAYS[1:3]]
    assert everything(store) == [YESTERDAYS]
    assert day_file.with_suffix(".sqlite.damaged").read_bytes() == content
    assert store.add({SITE: [TODAYS]}) == 1


def test_a_write_to_a_damaged_day_succeeds(store, day_file):
    day_file.write_bytes(day_file.read_bytes()[:5000])
    assert store.add({SITE: [TODAYS]}) == 1


def test_a_newer_format_is_refused_and_left_alone(store, day_file):
    with closing(sqlite3.connect(day_file)) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = day_file.read_bytes()
    for attempt in (store.revisions, lambda: store.add({SITE: [event(2)]})):
        with pytest.raises(StoreError, match="has format 99; upgrade"):
            attempt()
    assert day_file.read_bytes() == before


def test_erasure_leaves_no_trace_in_the_files(store, day_file):
    store.forget([1])
    assert not any(b"/private" in file.read_bytes() for file in day_file.parent.iterdir())


@pytest.mark.parametrize("kept", [0, 4])
def test_erasure_also_reaches_a_damaged_day(store, day_file, kept):
    day_file.write_bytes(b"junk" + day_file.read_bytes()[kept:])
    assert store.forget([1]) == 1 and everything(store) == []
    assert not any(b"/private" in file.read_bytes() for file in day_file.parent.iterdir())


def test_erasure_still_holds_after_the_ledger_is_replaced(store, connect, day_file):
    store.forget([5, 6])
    store.add({SITE: [event(2)]})
    for file in day_file.parent.glob("ledger*"):
        file.unlink()
    connect().forget([1])
    assert store.add({SITE: [TODAYS]}) == 0


def test_reading_creates_nothing(store, tmp_path):
    assert not (store.revisions() or store.history(SITE, 1) or store.size())
    assert not list(tmp_path.iterdir())


def test_a_damaged_ledger_costs_no_views(store, day_file):
    day_file.with_name("ledger.sqlite").write_bytes(b"not a database" * 500)
    assert store.add({SITE: [event(2)]}) == 1
    assert len(everything(store)) == 3


def test_erasure_that_a_reader_held_up_is_finished_by_housekeeping(store, day_file):
    with closing(sqlite3.connect(day_file, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM events").fetchall()
        assert store.forget([1]) == 2
        reader.execute("COMMIT")
        store.expire(0)
        assert not any(b"/private" in file.read_bytes() for file in day_file.parent.iterdir())


def test_the_last_of_the_disk_is_left_to_the_site(store, day_file, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: (10**11, 10**11 - 10**7, 10**7))
    with pytest.raises(StoreError, match="nearly full"):
        store.add({SITE: [event(2)]})
    assert store.forget([1]) == 2


def test_watching_survives_a_shortage_of_inotify(store, monkeypatch, caplog):
    def refuse(_):
        raise OSError(24, "inotify instance limit reached")

    monkeypatch.setattr("watchdog.observers.inotify.InotifyEmitter.on_thread_start", refuse)
    with store.watching(print):
        assert "waits for the timer" in caplog.text
