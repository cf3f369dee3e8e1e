"""The database dies or hangs under two real Apaches."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from apache_adaptive.pipe.status import read_pipe_statuses
from tests.farm.front_ends import manifest, spooled, status, via, views, watch_in_turn
from tests.logs_by_hand import eventually

MOST_REQUESTS = 20_000


@contextmanager
def traffic(farm):
    """Three visitors, who fail on any bad answer. Yields the pages that they have been served."""
    served, stop = [], threading.Event()

    def browse(section):
        visitor = farm[0].visitor()
        for step in range(MOST_REQUESTS):
            page = f"/{section}/{step % 6}.html"
            assert via(visitor, farm[step % 2]).browse(page).suggested()
            served.append(page)
            if stop.wait(0.005):
                return

    with ThreadPoolExecutor(3) as pool:
        visitors = [pool.submit(browse, section) for section in ("art", "law", "sea")]
        try:
            yield served
        finally:
            stop.set()
            for visitor in visitors:
                visitor.result()


def more(served, count=150):
    enough = len(served) + count
    eventually(lambda: len(served) >= enough)


def assert_each_view_is_stored_once(farm, served):
    eventually(lambda: len(views(farm[0])) >= len(served))
    eventually(lambda: not any(map(spooled, farm)))
    assert sorted(event[2] for event in views(farm[0])) == sorted(served)
    for rig in farm:
        eventually(
            lambda rig=rig: not any(v.running and v.problem for v in read_pipe_statuses(rig.state))
        )


def test_a_crash_under_load_fails_no_request_and_loses_no_view(farm, cluster):
    watch_in_turn(farm)
    with traffic(farm) as served:
        more(served)
        cluster.kill()
        more(served)
        eventually(lambda: "wait in the spool" in " ".join(status(farm[0].cli)["problems"]))
        cluster.start()
        more(served)
    assert_each_view_is_stored_once(farm, served)
    newest = max(event[1] for event in views(farm[0]))
    eventually(lambda: all(manifest(rig).newest_view >= newest for rig in farm))


def test_a_database_that_hangs_fails_no_request_and_loses_no_view(farm, cluster):
    watch_in_turn(farm)
    with traffic(farm) as served:
        more(served)
        with cluster.frozen():
            more(served)
            assert all(map(spooled, farm))
        more(served)
    assert_each_view_is_stored_once(farm, served)


def test_the_spool_outlives_its_consumer_and_is_sent_with_no_new_request(farm, cluster):
    killed, reloaded = farm
    cluster.kill()
    for rig, page in ((killed, "/art/0.html"), (reloaded, "/law/0.html")):
        visitor = rig.visitor().browse(page)
        waiting = eventually(
            lambda rig=rig, page=page: page.encode() in spooled(rig) and spooled(rig)
        )
        assert (
            b"127.0.0.1" not in waiting and visitor.cookies["adaptive_id"].encode() not in waiting
        )
    for pid in killed.descendants("apache_adaptive"):
        if b"python" in os.fsencode(os.readlink(f"/proc/{pid}/exe")):
            os.kill(pid, signal.SIGKILL)
    reloaded.apache.reload()
    cluster.start()
    assert_each_view_is_stored_once(farm, ["/art/0.html", "/law/0.html"])
