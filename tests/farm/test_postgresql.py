"""What can go wrong with a server."""

import subprocess
import sys
import threading
import traceback
from contextlib import closing

import psycopg
import pytest

from apache_adaptive.admin.private_apache import free_port
from apache_adaptive.backend import open_store
from apache_adaptive.config import Settings
from apache_adaptive.errors import StoreError
from tests.postgres import PASSWORD, query
from tests.store.events_by_hand import SITE, TODAY, event, everything

VIEW = event(1, address=7)
PARTITIONS = "SELECT tablename FROM pg_tables WHERE tablename LIKE 'events\\_%' ORDER BY 1"


@pytest.fixture
def settings(cluster, tmp_path):
    yield Settings(state_dir=tmp_path, store=cluster.new_database())
    cluster.start()


def test_expiry_drops_partitions(store, settings):
    store.add({SITE: [event(1, day=TODAY - ago) for ago in range(3)]})
    store.expire(TODAY - 1)
    assert query(settings.store, PARTITIONS) == [("events_19999",), ("events_20000",)]


def test_a_partition_is_committed_before_its_first_revision(store, settings):
    """In one transaction, a reader could see the revision before it has heard of the partition."""
    store.add({SITE: [VIEW]})
    ((partition_made_in, revision_made_in),) = query(
        settings.store,
        "SELECT pg_inherits.xmin::text::bigint, days.xmin::text::bigint "
        f"FROM pg_inherits, adaptive.days WHERE inhrelid = 'adaptive.events_{TODAY}'::regclass",
    )
    assert partition_made_in < revision_made_in


def test_expiry_gives_way_to_a_backup(store, settings):
    store.add({SITE: [VIEW]})
    with psycopg.connect(settings.store) as backup:
        backup.execute("LOCK adaptive.events IN ACCESS SHARE MODE")
        with pytest.raises(StoreError, match="lock timeout"):
            store.expire(TODAY + 1)
        assert store.add({SITE: [event(2, day=TODAY + 1)]}) == 1
    store.expire(TODAY + 1)
    assert everything(store) == [event(2, day=TODAY + 1)]


def test_a_newer_format_is_refused(store, settings, connect):
    store.revisions()
    query(settings.store, "UPDATE adaptive.format SET version = 99")
    with pytest.raises(StoreError, match="has format 99; upgrade"):
        connect().add({SITE: [VIEW]})


def test_stores_and_watchers_carry_on_after_a_crash(store, connect, cluster):
    idle, changed = connect(), threading.Event()
    idle.add({SITE: [VIEW]})
    with store.watching(changed.set):
        cluster.kill()
        with pytest.raises(StoreError, match=f"127.0.0.1:{cluster.port}"):
            store.revisions()
        changed.clear()
        cluster.start()
        assert idle.add({SITE: [VIEW, event(2)]}) == 1
        assert changed.wait(30)
    assert everything(store) == [VIEW, event(2)]


def test_history_gives_up_on_a_server_that_hangs(store, connect, cluster):
    store.add({SITE: [VIEW]})
    with cluster.frozen():
        for each in (store, store, connect()):
            with pytest.raises(StoreError, match=r"no answer in 0\.4 s"):
                each.history(SITE, 1)
    assert everything(store) == [VIEW]


@pytest.mark.parametrize(
    "password",
    ["wrong{}", "a@{}", "{0}/{0}", "%zz{}", "{}%00", "a/b?{}", "%ff{}", "{}@[", "a@b/c?{}=1"],
)
def test_no_error_shows_the_password(settings, password):
    url = settings.store.replace(PASSWORD, password.format(PASSWORD))
    with pytest.raises(StoreError) as caught:
        open_store(Settings(store=url)).revisions()
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))


def test_a_url_may_list_hosts_and_name_a_password_file(settings, tmp_path):
    (passfile := tmp_path / "pgpass").write_text(f"*:*:*:adaptive:{PASSWORD}\n")
    passfile.chmod(0o600)
    url = settings.store.replace(f":{PASSWORD}@", f"@127.0.0.1:{free_port()},")
    with closing(open_store(Settings(store=f"{url}?passfile={passfile}"))) as store:
        assert store.add({SITE: [VIEW]}) == 1


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_without_psycopg_sqlite_works_and_postgresql_says_what_to_install(tmp_path):
    (tmp_path / "config.yaml").write_text("store: postgresql://127.0.0.1/none")
    start = "import sys; sys.modules['psycopg'] = None; from apache_adaptive.cli import main; "
    state = ["--state-dir", str(tmp_path)]
    assert python(f"{start}main({[*state, 'mine']})").returncode == 0
    done = python(f"{start}main({['--config', str(tmp_path / 'config.yaml'), *state, 'mine']})")
    assert done.returncode == 1 and "apt install python3-psycopg" in done.stderr
    assert "Traceback" not in done.stderr
