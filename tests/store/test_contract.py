"""What every store must do. Each test runs on SQLite and on PostgreSQL."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

from apache_adaptive.store import Interval, event_kinds
from apache_adaptive.store.interface import HISTORY_DAYS, HISTORY_LENGTH
from apache_adaptive.units import DAY_US, SECOND_US, now_us
from tests.store.events_by_hand import SITE, TODAY, event, everything, read


def test_a_new_store_is_empty(store):
    assert store.add({}) == store.add({SITE: []}) == store.forget([1]) == store.forget([]) == 0
    store.expire(TODAY)
    store.note("nothing", {}, ())
    assert (store.revisions(), store.tallies(), store.coverage()) == ({}, {}, [])
    assert (store.history(SITE, 1), store.last_view(SITE)) == ([], None)
    assert read(store, upto=10) == []


def test_events_come_back_by_site_and_day(store, connect):
    last_moment, midnight = (1, TODAY * DAY_US - 1, "/", event_kinds.VIEW, 0), event(1)
    elsewhere = event(1, page="/other")
    assert store.add({SITE: [midnight, last_moment], "other.example": [elsewhere]}) == 3
    other = connect()
    days = {site: sorted(days) for site, days in other.revisions().items()}
    assert days == {SITE: [TODAY - 1, TODAY], "other.example": [TODAY]}
    assert (read(other, TODAY - 1), read(other)) == ([last_moment], [midnight])
    assert read(other, site="other.example") == [elsewhere]


def test_awkward_values_are_kept_exactly(store):
    pages = ["/a\tb", "/a\\nb", "/a\nb\r", "\\.", "\\N", "/%s%d'\"", "/東京", "/" + "x" * 1499, ""]
    rows = [event(2**63 - 1, at, page, address=2**63 - 2) for at, page in enumerate(pages)]
    assert store.add({SITE: [*rows, event(0, day=0)]}) == len(rows) + 1
    assert store.add({SITE: rows}) == 0
    assert everything(store) == [event(0, day=0), *rows]


def test_an_event_is_stored_once_and_repeating_it_is_no_change(store):
    first = event(1, address=7)
    assert store.add({SITE: [first, event(1, address=8)]}) == 1
    before = store.revisions()
    assert store.add({SITE: [event(1, address=9)]}) == 0
    assert store.revisions() == before
    others = [event(2), event(1, 1), event(1, page="/a"), event(1, kind=event_kinds.CLICK)]
    assert store.add({SITE: [first, *others], "other.example": [first]}) == 5
    assert everything(store) == sorted([first, *others])


def test_a_cursor_reads_only_what_is_new(store):
    store.add({SITE: [event(2, 50), event(3, 60)]})
    early = store.revisions()[SITE][TODAY]
    store.add({SITE: [event(2, 50), event(1, 5)]})
    late = store.revisions()[SITE][TODAY]
    assert late.epoch == early.epoch and late.number > early.number
    assert read(store, upto=early.number) == [event(2, 50), event(3, 60)]
    assert read(store, after=early.number) == [event(1, 5)]


def test_views_of_one_second_keep_their_order(store):
    rows = [event(1, page=page, address=7) for page in ("/m", "/z", "/a")]
    store.add({SITE: rows[:2]})
    store.add({SITE: rows[2:]})
    assert read(store) == rows
    assert [page for _, page in store.history(SITE, 1)] == ["/a", "/z", "/m"]


def test_a_large_day_comes_in_chunks(store):
    rows = [event(number % 997, number) for number in range(45_000)]
    store.add({SITE: rows})
    chunks = list(store.read(SITE, TODAY, 0, store.revisions()[SITE][TODAY].number))
    assert len(chunks) > 1
    assert sorted(row for chunk in chunks for row in chunk) == sorted(rows)


def test_a_cursor_misses_nothing_while_writers_overlap(store, connect):
    rows = [event(n % 50, n, address=1, day=TODAY + n % 3) for n in range(600)]

    def write(seed, writer):
        mixed = random.Random(seed).sample(rows, len(rows))
        return sum(writer.add({SITE: mixed[at : at + 40]}) for at in range(0, len(rows), 40))

    seen, cursor, finished = [], {}, False
    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(write, seed, connect()) for seed in range(3)]
        while not finished:
            finished = all(writer.done() for writer in writers)
            for day, revision in store.revisions().get(SITE, {}).items():
                seen += read(store, day, cursor.get(day, 0), revision.number)
                cursor[day] = revision.number
    assert sum(writer.result() for writer in writers) == len(rows)
    assert sorted(seen) == sorted(rows)


def test_history_is_a_cookie_holders_views_newest_first(store):
    views = [
        event(1, 9, "/echo", event_kinds.VIEW_IF_FIRST, 7),
        event(1, 5, "/staff", event_kinds.AUTHENTICATED_VIEW, 7),
        event(1, 80, "/before", address=7, day=TODAY - 30),
    ]
    noise = [event(1, 6, "/gone", event_kinds.REFUSAL, 7), event(2, address=7), event(7)]
    store.add({SITE: views + noise, "other.example": [event(1, 7, address=7)]})
    assert store.history(SITE, 1) == [row[1:3] for row in views]
    assert store.history(SITE, 7) == []


def test_history_is_bounded(store):
    daily = [event(1, address=7, day=TODAY - ago) for ago in range(HISTORY_DAYS + 2)]
    busy = [event(2, -at, address=7) for at in range(-50, HISTORY_LENGTH)]
    store.add({SITE: daily + busy})
    assert store.history(SITE, 1) == [row[1:3] for row in daily[:HISTORY_DAYS]]
    assert store.history(SITE, 2) == [row[1:3] for row in busy[:HISTORY_LENGTH]]


def test_last_view_ignores_other_kinds_and_sites(store):
    view, probe = event(1, 9), event(1, kind=event_kinds.PROBE, day=TODAY + 1)
    store.add({SITE: [event(2, 3), view, probe], "other.example": [event(1, 99)]})
    assert store.last_view(SITE) == view[1]


def test_forgetting_erases_a_visitor_and_their_address_everywhere(store, connect):
    theirs = [event(1, address=7), event(1, address=8, day=TODAY - 1), event(7, 5)]
    kept = [event(2, address=7), event(3, day=TODAY - 2)]
    store.add({SITE: theirs + kept, "other.example": [event(1, address=7)]})
    before = store.revisions()[SITE]
    assert connect().forget([1]) == 4
    assert (everything(store), everything(store, "other.example")) == (sorted(kept), [])
    assert store.history(SITE, 1) == []
    after = store.revisions()[SITE]
    assert {day for day in before if before[day].epoch != after[day].epoch} == {TODAY, TODAY - 1}
    assert store.forget([1]) == 0


def test_the_forgotten_past_cannot_be_added_again_but_a_new_visit_can(store, connect):
    past = [event(1, address=7), event(7, 5)]
    store.add({SITE: past})
    connect().forget([1])
    assert store.add({SITE: [*past, event(1, day=TODAY - 9)]}) == 0
    later = (1, now_us() + SECOND_US, "/", event_kinds.VIEW, 7)
    assert store.add({SITE: [later]}) == 1
    assert everything(store) == [later]


def test_expiry_removes_whole_days_but_no_erasure(store, connect):
    old, kept = event(1, address=7, day=TODAY - 1), event(1, address=7)
    store.add({SITE: [old, kept], "other.example": [old]})
    store.forget([2])
    epoch = store.revisions()[SITE][TODAY - 1].epoch
    assert len(store.history(SITE, 1)) == 2
    connect().expire(TODAY)
    assert {site: list(days) for site, days in store.revisions().items()} == {SITE: [TODAY]}
    assert store.history(SITE, 1) == [kept[1:3]]
    assert store.add({SITE: [old, event(2, day=TODAY - 1)]}) == 1
    assert store.revisions()[SITE][TODAY - 1].epoch != epoch


def test_tallies_are_running_totals_that_expire(store):
    store.note("a", {"page views": 5, "robot": 1}, ())
    store.note("a", {"page views": 8}, ())
    store.note("a", {"page views": 6}, ())
    store.note("b", {"page views": 2}, ())
    store.expire(now_us() // DAY_US - 1)
    assert store.tallies() == {"page views": 10, "robot": 1}
    store.expire(now_us() // DAY_US + 1)
    assert store.tallies() == {}


def test_coverage_only_grows_and_is_listed_by_start(store):
    store.note("late", {}, [Interval(SITE, 50, 60)])
    store.note("early", {}, [Interval(SITE, 10, 30), Interval("other.example", 15, 16)])
    store.note("early", {}, [Interval(SITE, 10, 20)])
    store.note("late", {}, iter([Interval(SITE, 45, 70)]))
    assert store.coverage() == [(SITE, 10, 30), ("other.example", 15, 16), (SITE, 45, 70)]


def test_a_watcher_hears_of_writes_and_erasures(store, connect):
    changed, writer = threading.Event(), connect()
    with store.watching(changed.set):
        for visitor in range(3):
            changed.clear()
            writer.add({SITE: [event(visitor)]})
            assert changed.wait(30)
        changed.clear()
        writer.forget([1])
        assert changed.wait(30)


def test_size_follows_the_events(store):
    empty = store.size()
    store.add({SITE: [event(number, number) for number in range(20_000)]})
    full = store.size()
    assert full > empty + 200_000
    store.expire(TODAY + 1)
    assert store.size() < full - 200_000


def test_a_closed_store_opens_again(store):
    store.add({SITE: [event(1)]})
    store.close()
    store.close()
    assert everything(store) == [event(1)]


def test_a_store_knows_when_it_was_last_written_to_and_is_whole(store):
    assert store.last_written() is None
    store.note("pipe", {"page views": 1}, [])
    assert now_us() // DAY_US - store.last_written() in (0, 1) and store.check() == []
