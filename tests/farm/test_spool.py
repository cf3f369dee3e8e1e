"""Events waiting on disk for a store."""

from contextlib import closing

import pytest

from apache_adaptive.backend import open_store
from apache_adaptive.config import Settings
from apache_adaptive.errors import StoreError
from apache_adaptive.farm.spool import Spool
from apache_adaptive.farm.spool_forwarder import SpoolForwarder
from apache_adaptive.store import Interval
from apache_adaptive.store.interface import EventBatch
from tests.store.events_by_hand import SITE, event, everything


@pytest.fixture
def settings(cluster, tmp_path):
    yield Settings(state_dir=tmp_path, store=cluster.new_database())
    cluster.start()


def batch(number):
    return EventBatch(
        {SITE: [event(number)]}, "pipe", {"views": number}, [Interval(SITE, 0, number)]
    )


def filled(folder, numbers, **options):
    spool = Spool(folder, **options)
    for number in numbers:
        spool.append(batch(number))
    spool.seal()
    return spool


def test_a_segment_sent_twice_counts_once(store, tmp_path):
    spool = filled(tmp_path, [1, 2, 3])
    (file,) = (tmp_path / "spool").iterdir()
    content = file.read_bytes()
    assert spool.send(store) == 1 and spool.size() == 0
    file.write_bytes(content)  # As after a crash between the commit and the removal.
    assert spool.send(store) == 1
    assert everything(store) == [event(1), event(2), event(3)]
    assert (store.tallies(), store.coverage()) == ({"views": 3}, [(SITE, 0, 3)])


def test_a_segment_is_left_to_the_consumer_that_is_writing_it(store, tmp_path):
    writer, other = Spool(tmp_path), Spool(tmp_path)
    writer.append(batch(1))
    assert other.send(store) == 0
    writer.seal()
    assert other.send(store) == 1


def test_a_torn_line_costs_only_itself(store, tmp_path):
    spool = filled(tmp_path, [1, 2])
    (file,) = (tmp_path / "spool").iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    filled(tmp_path, [3]).send(store)
    assert everything(store) == [event(1), event(3)] and spool.size() == 0


def test_a_newer_format_is_left_for_a_newer_consumer(store, tmp_path):
    spool = filled(tmp_path, [1])
    (file,) = (tmp_path / "spool").iterdir()
    file.rename(str(file).replace(".v1.", ".v2."))
    assert spool.send(store) == 0 and spool.size() > 0


def test_a_full_spool_refuses_until_it_is_sent(store, tmp_path):
    spool = filled(tmp_path, [1, 2], capacity=100)
    with pytest.raises(OSError, match="full"):
        spool.append(batch(3))
    spool.send(store)
    spool.append(batch(3))
    spool.seal()


def test_erasure_also_applies_to_what_was_waiting(store, tmp_path):
    spool = filled(tmp_path, [1, 2])
    store.forget([1])
    spool.send(store)
    assert everything(store) == [event(2)]


def test_with_no_usable_spool_events_go_straight_to_the_database(settings, cluster, tmp_path):
    (tmp_path / "spool").touch()
    with closing(SpoolForwarder(settings, "fingerprint", lambda: None)) as forwarder:
        forwarder.write(batch(1))
        cluster.kill()
        with pytest.raises(StoreError, match="the spool cannot help"):
            forwarder.write(batch(2))
    cluster.start()
    with closing(open_store(settings)) as store:
        assert everything(store) == [event(1)]
