"""A wrong clock costs no data."""

import subprocess
import time
from contextlib import closing

import pytest

from apache_adaptive.backend import open_store
from apache_adaptive.config import Settings
from apache_adaptive.mining import trusted_clock
from apache_adaptive.system.clock import Moment
from apache_adaptive.units import DAY
from tests.logs_by_hand import clock_moved, serving, visits

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("has_run_before", [False, True])
@pytest.mark.parametrize("days", [365, -365])
def test_a_service_with_a_wrong_clock_erases_nothing(cli, days, has_run_before):
    cli("import", "-", input=visits([["/a/1", "/a/2"]] * 20, time.time() - DAY))
    if has_run_before:
        with serving(cli, stdout=subprocess.PIPE) as miner:
            miner.stdout.readline()
    cli("mine")
    profiles, wrong = cli("profiles"), clock_moved(cli, days * DAY)
    cli("import", "-", input=visits([["/a/1", "/a/2"]], time.time() - 99, first_client=20))
    with serving(wrong, stdout=subprocess.PIPE) as miner:
        assert b"21 sessions" in miner.stdout.readline()
    assert "the clock is 36" in wrong.run("status").stdout
    assert len(cli.sessions()) == 21 and "clock" not in cli.run("status").stdout
    assert cli("profiles").replace("21", "20") == profiles


def test_a_jump_is_believed_once_it_has_stood_for_three_days(tmp_path, monkeypatch):
    def trusted_at(wall, uptime, boot="a"):
        monkeypatch.setattr(
            trusted_clock, "read_clock", lambda: Moment(wall * DAY, boot, uptime * DAY)
        )
        with closing(open_store(Settings(state_dir=tmp_path))) as store:
            return trusted_clock.record_trusted_time(tmp_path, store) / DAY

    assert [trusted_at(100, 0), trusted_at(150, 50), trusted_at(151, 0, "b")] == [100, 150, 151]
    readings = [trusted_at(500 + day, day, "b") for day in (1, 2, 3, 4, 5)]
    assert readings == [152, 153, 154, 504, 505]


def test_views_from_the_future_do_not_outweigh_the_present(cli):
    cli("import", "-", input=visits([["/a/1"]] * 5, time.time() - DAY))
    with serving(cli, stdout=subprocess.PIPE) as miner:
        miner.stdout.readline()
    ahead = visits([["/b/1"]], time.time() + 364 * DAY, first_client=9)
    clock_moved(cli, 365 * DAY)("import", "-", input=ahead)
    assert cli.json("mine")["sessions"] == 5
