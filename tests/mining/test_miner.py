import json
import random
import subprocess
import time
from contextlib import closing

import pytest

from apache_adaptive.backend import open_store
from apache_adaptive.config import Settings
from apache_adaptive.mining.corpus import update_corpus
from apache_adaptive.snapshots.usage import UsageSnapshots
from apache_adaptive.store import event_kinds
from apache_adaptive.units import DAY_US, SECOND_US
from tests.logs_by_hand import FIREFOX, START, line, visits
from tests.planted_profiles import planted

pytestmark = pytest.mark.slow


def ids(cli):
    return {p["prefixes"][0]["prefix"]: p["id"] for p in cli.json("profiles")["profiles"]}


def test_profiles_give_the_papers_tables(cli, tmp_path):
    (tmp_path / "config.yaml").write_text("mining: {clusters: 2, trim: 0, similarity: path}")
    sessions = [["/a/1", "/a/2"]] * 6 + [["/a/1"]] * 2 + [["/b/x/1"]] * 3 + [["/c/"]]
    cli("import", "-", input=visits(sessions))
    assert set(cli.json("mine")["seconds"]) == {"clustering", "total"}
    found = cli.json("profiles")
    first, second = found["profiles"]
    assert (first["sessions"], first["urls"], second["sessions"], found["unassigned"]) == (
        8,
        2,
        3,
        1,
    )
    assert first["prefixes"][0] == {"prefix": "/a/", "degree": 1.75}
    assert (first["intra"], first["inter"], second["medoid"]) == (0, 1, ["/b/x/1"])
    assert first["label"] in cli("profiles")


def test_incremental_corpus_equals_a_recount(tmp_path):
    rng, settings, known = random.Random(0), Settings(state_dir=tmp_path), None
    site = settings.site("default")

    def contents(corpus):
        names, sessions = corpus.pages.names, corpus.sessions
        listed = [
            (sessions.start[at], [names[p] for p in sessions.pages_of(at)])
            for at in sessions.by_time()
        ]
        visitors = corpus.counts.popular
        counts = dict(zip((names[page] for page in visitors.keys), visitors.support, strict=True))
        return listed, counts, corpus.removed, len(corpus.counts.later.keys)

    with closing(open_store(settings)) as store:
        for _ in range(15):  # Late lines, cookies that come back at last, and robots unmasked.
            events = []
            for _ in range(40):
                cookie, kind = (
                    rng.randrange(100, 400),
                    rng.choice([0] * 30 + [event_kinds.VIEW_IF_FIRST, event_kinds.ROBOTS_TXT]),
                )
                moment = START * SECOND_US + rng.randrange(DAY_US // 8)
                events.append((cookie, moment, f"/{rng.randrange(30)}", kind, cookie % 7 + 1))
            store.add({"default": events})
            cursor = store.revisions()["default"]
            update = update_corpus(settings, site, store, cursor, known, {})
            assert update.was_incremental == (known is not None)
            known = update.corpus
            assert contents(known) == contents(
                update_corpus(settings, site, store, cursor, None, {}).corpus
            )


def test_ids_last_a_new_profile_appears_and_a_dead_one_retires(cli):
    old, _ = planted("folders", profiles=4, sessions=600)
    cli("import", "-", input=visits(old))
    cli("mine")
    first = ids(cli)

    newcomers = [[f"/launch/{n % 7}", f"/launch/{n % 5}"] for n in range(25)]
    cli("import", "-", input=visits(newcomers, first_client=600))
    assert cli.json("mine")["incremental"]
    second = ids(cli)
    assert second == first | {"/launch/": 5}
    cli("mine", "--full")
    assert ids(cli) == second

    later = [visit for visit in old if "/topic0/" not in visit[-1]]
    cli("import", "-", input=visits(later, START + 200 * 86_400, first_client=1000))
    cli("mine")
    assert ids(cli) == {prefix: n for prefix, n in first.items() if prefix != "/topic0/"}


def test_erased_visit_leaves_the_model(cli, tmp_path):
    cli(
        "import", "-", input=visits([["/a/1", "/a/2"]] * 5) + line("/only/mine", client="192.0.2.9")
    )
    cli("mine")
    assert "/only/mine" in cli("profiles", "--json")
    cli("forget", "--address", "192.0.2.9", "--agent", FIREFOX)
    cli("import", "-", input=line("/only/mine", client="192.0.2.9"))
    cli("mine")
    assert "/only/mine" not in UsageSnapshots(tmp_path / "state/sites/default").latest().names


def test_killed_miner_leaves_the_last_snapshot_and_old_ones_are_removed(cli, tmp_path):
    cli("import", "-", input=visits(planted("nested")[0]))
    started = time.monotonic()
    cli("mine", "--full")
    took, snapshots = time.monotonic() - started, UsageSnapshots(tmp_path / "state/sites/default")
    for share in range(50, 110, 6):
        miner = cli.start("mine", "--full", stdout=subprocess.DEVNULL)
        time.sleep(took * share / 100)
        miner.kill()
        miner.wait()
        assert snapshots.is_sound()
    for _ in range(3):
        cli("mine")
    assert len(list((tmp_path / "state/sites/default/snapshots").iterdir())) == 3


def test_service_expires_reacts_repairs_and_otherwise_rests(cli, tmp_path):
    snapshots = UsageSnapshots(tmp_path / "state/sites/default")
    cli(
        "import", "-", input=visits([["/old"]], 800_000_000) + visits([["/new"]], time.time() - 999)
    )
    cli("mine")
    assert len(cli.sessions()) == 2  # One-off commands expire nothing.
    (snapshots.folders()[0] / "model.npz").write_bytes(b"")
    miner = cli.start("mine", "--watch", "--json", stdout=subprocess.PIPE)
    try:
        assert json.loads(miner.stdout.readline())["sessions"] == 1 and snapshots.is_sound()
        cli("import", "-", input=visits([["/newer"]], time.time() - 99, first_client=1))
        assert json.loads(miner.stdout.readline())["sessions"] == 2
        published = snapshots.folders()
        cli.sessions()
        time.sleep(4)
        assert snapshots.folders() == published
    finally:
        miner.terminate()
        miner.communicate()
    assert miner.returncode == 0


def test_cookies_give_tighter_profiles_than_shared_addresses(cli):
    """Simulated visitors, several at a time behind each proxy."""
    sessions, _ = planted("folders", sessions=900)
    text = "".join(
        line(path, 300 * number + step * 9, f"proxy{number % 5 + number // 20 * 5}")[:-1]
        + f" {number:x}.66418d5f0e56a\n"
        for number, visit in enumerate(sessions)
        for step, path in enumerate(visit)
    )
    layout = '%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i" %{cookie}n'
    cli("import", "-", "--log-format", layout, input=text)
    found = cli.json("profiles", "--compare-keys")
    assert found["cookie"]["sessions"] == 900 > found["address"]["sessions"]
    assert found["cookie"]["intra"] < found["address"]["intra"]


@pytest.mark.parametrize(
    "text", ["[", "[]", '{"current": "/a"}', '{"history": ["/a"]}', '{"Curent": ["/a"]}']
)
def test_recommend_names_a_bad_line(cli, text):
    cli("mine")
    done = cli.run("recommend", input=f"{{}}\n\n{text}\n")
    assert (done.returncode, done.stdout) == (1, '{"pages": []}\n') and "line 3" in done.stderr


def test_recommend_passes_over_a_callers_own_keys(cli):
    cli("mine")
    assert cli.lines("recommend", input='{"id": 7}') == [{"pages": []}]


def test_evaluate_reports_intervals_and_coverage(cli):
    assert "too few" in cli.run("evaluate").stderr
    cli("import", "-", input=visits(planted("folders", sessions=300)[0]))
    ours, *others = cli.json("evaluate")["methods"]
    popular = next(row for row in others if row["method"] == "Most popular")
    assert ours["next"]["mean"] - ours["next"]["margin"] > popular["next"]["mean"]
    assert ours["coverage"] > popular["coverage"] and "Markov" in cli("evaluate")
