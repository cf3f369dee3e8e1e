"""The commands on a farm, with no Apache."""

import random
import shutil
import time
from contextlib import closing

import pytest

from apache_adaptive.backend import open_store
from apache_adaptive.config import load_settings
from apache_adaptive.errors import StoreError
from apache_adaptive.farm.coordinator import FarmCoordinator
from apache_adaptive.mining.miner import MiningOptions, mine
from apache_adaptive.snapshots.storage import Stage
from apache_adaptive.store import Interval
from apache_adaptive.units import SECOND_US
from tests.farm.front_ends import status
from tests.logs_by_hand import FIREFOX, START, Command, eventually, line, visits
from tests.postgres import PASSWORD, query


def busy_log():
    """Visits that cross midnight and the timeout, among robots and errors."""
    rng, lines = random.Random(1), []
    for client in range(150):
        at = rng.randrange(2 * 86_400)
        for _ in range(rng.randrange(1, 12)):
            at += rng.choice([7, 45, 600, 1799, 1801, 30_000])
            path = "/robots.txt" if rng.random() < 0.02 else f"/{rng.choice('abc')}/{at % 9}.html"
            lines.append((at, line(path, at, f"c{client}.example", rng.choice([200] * 9 + [404]))))
    return [text for _, text in sorted(lines)]


def settings_in(folder):
    return load_settings(folder / "config.yaml", folder / "state")


def test_a_log_split_across_two_front_ends_gives_the_same_sessions(server):
    log, alone = busy_log(), server("alone", store="sqlite")
    alone("import", "-", input="".join(log))
    for name, share in (("b", log[1::2]), ("a", log[::2])):
        server(name)("import", "-", input="".join(share))
    assert len(alone.sessions()) > 150
    assert server("a")("sessions") == server("b")("sessions") == alone("sessions")


def test_workers_import_a_large_log_once(server, tmp_path):
    (log := tmp_path / "log").write_text(visits([["/a", "/b", "/c"]] * 7000))
    command = server("a")
    assert [command.json("import", log)["new_events"] for _ in range(2)] == [21_000, 0]
    assert len(command.sessions()) == 7000


def test_copying_keeps_visitors_erasures_coverage_and_profiles(server, tmp_path):
    log, old = "".join(busy_log()), server("a", store="sqlite")
    old("import", "-", input=log)
    old("forget", "--address", "c3.example", "--agent", FIREFOX)
    old("mine")
    piped = Interval("default", (START - 500) * SECOND_US, (START - 100) * SECOND_US)
    with closing(open_store(settings_in(tmp_path / "a"))) as store:
        store.note("pipe", {"robot": 4}, [piped])
        tallies = store.tallies()
    sessions = old("sessions")
    other = server("b")
    other("import", "-", input=line("/erased", 9, "c3.example"))

    new = server("a")
    assert "copied 0 " not in new("copy-store") and "copied 0 " in new("copy-store")
    shutil.rmtree(tmp_path / "a/state/store")
    assert other.json("import", "-", input=log + line("/piped", -200))["new_events"] == 0
    assert other("sessions") == sessions
    with closing(open_store(settings_in(tmp_path / "b"))) as store:
        assert store.tallies() == tallies | {"page views": tallies["page views"] + 1}
    with other.start("mine", "--watch", "--keep-expired") as miner:
        try:
            first = tmp_path / "b/state/sites/default/snapshots/00000001/manifest.json"
            eventually(first.exists)
        finally:
            miner.terminate()
    assert first.read_text() == (tmp_path / "a" / first.relative_to(tmp_path / "b")).read_text()


def test_copying_refuses_what_would_lose_visitors(server, tmp_path):
    assert "set it to the postgresql://" in server("a", store="sqlite").run("copy-store").stderr
    assert "no SQLite store" in server("a").run("copy-store").stderr
    (tmp_path / "a/config.yaml").write_text("")
    Command.in_folder(tmp_path / "a")("import", "-", input=line("/"))
    done = server("a").run("copy-store")
    assert done.returncode == 1 and "would not be recognised" in done.stderr
    assert "copied 1 " in server("a", (tmp_path / "a/state/secret").read_text())("copy-store")


def test_status_names_a_server_whose_secret_differs_or_whose_miner_is_missing(server):
    first, odd = server("a"), server("odd", "t" * 32)
    for command in (first, odd):
        command("pipe")
    differs, leaderless = (p for p in status(first)["problems"] if "consumer" not in p)
    assert "/odd/state differs" in differs and "/a/state" not in differs
    assert "same secret_file" in differs and "no miner leads" in leaderless

    server("odd")("pipe")
    with first.start("mine", "--watch") as miner:
        try:
            farm = eventually(lambda: (found := status(first)["farm"])["leader"] and found)
        finally:
            miner.terminate()
    (warning,) = farm["warnings"]
    assert not farm["problems"] and "/odd/state: its miner is not running" in warning
    assert all(abs(each["last_heard"] - time.time()) < 600 for each in farm["servers"])
    assert len(status(first)["farm"]["servers"]) == 1


def test_a_miner_that_has_lost_its_lock_cannot_publish(server, database, tmp_path):
    server("a")("import", "-", input=visits([["/a", "/b"]] * 5))
    settings = settings_in(tmp_path / "a")
    site = settings.site("default")
    with (
        FarmCoordinator(settings, None).running() as member,
        closing(open_store(settings)) as store,
        pytest.raises(StoreError),
        member.turn(site, Stage.MINER),
    ):
        mine(settings, site, store, MiningOptions())
        query(database, "SELECT pg_terminate_backend(pid, 9000) FROM pg_locks WHERE objid > 0")
    assert query(database, "SELECT * FROM adaptive.snapshots") == []


@pytest.mark.parametrize("command", ["status", "sessions", "mine", "pipe", "import -"])
def test_a_refused_login_is_explained_without_the_password(server, database, command):
    refused = server("a", store=database.replace(PASSWORD, f"not-{PASSWORD}"))
    done = refused.run(*command.split(), input=line("/"))
    assert "password authentication failed" in done.stdout + done.stderr
    assert PASSWORD not in done.stdout + done.stderr
