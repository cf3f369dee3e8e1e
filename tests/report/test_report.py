"""The `report` command: its numbers against the store, and what it must never show."""

import csv
import io
import json
import os
import random

import pytest
import yaml

from apache_adaptive.units import DAY
from tests.logs_by_hand import START, Command, line, visits
from tests.rig import html, sections

pytestmark = pytest.mark.slow

WALK = ["/art/", "/art/a.html", "/art/b.html", "/art/prices.html"]
LAW = ["/law/", "/law/1.html"]
SEA = ["/sea/1.html"]


def report(cli, file):
    cli("report", "--output", file)
    text = file.read_text()
    return json.loads(text) if file.suffix == ".json" else text


def every_format(cli, folder):
    return "".join(str(report(cli, folder / f"report.{kind}")) for kind in ("html", "json", "csv"))


def configure(folder, **settings):
    (folder / "config.yaml").write_text(yaml.safe_dump(settings))


def profile_of(found, path):
    return next(p for p in found["profiles"] if p["top_pages"][0]["page"]["path"] == path)


def paths(shares):
    return {each["page"]["path"]: each["sessions"] for each in shares}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Over two days, art holds steady while law gives way to the sea."""
    folder = tmp_path_factory.mktemp("planted")
    cli = Command.in_folder(folder)
    configure(folder, mining={"clusters": 3, "trim": 0})
    reloading = [WALK[0], *WALK]
    log = visits([WALK] * 50 + [reloading] * 10 + [LAW] * 40)
    log += visits([WALK] * 60 + [LAW] * 5 + [SEA] * 35, START + DAY, first_client=60)
    log += line("/logo.png") * 7 + line("/", agent="Googlebot/2.1") * 2
    log += line("/robots.txt", client="192.0.2.9") + line("/art/", 5, client="192.0.2.9")
    cli("import", "-", input=log)
    return cli, report(cli, folder / "report.json"), folder


def test_totals_match_the_store(planted):
    cli, found, _ = planted
    stored = cli.sessions()
    assert (found["sessions"], found["visitors"]) == (len(stored), 160) == (200, 160)
    assert found["page_views"] == sum(map(len, stored))
    assert sum(found["timeline"]["sessions"]) == len(stored)
    assert found["filtered"]["lines"] == {"asset": 7, "robot": 2, "robots.txt": 1}
    assert found["filtered"]["sessions"] == {"read robots.txt": 1}


def test_each_profile_is_described_by_its_own_sessions(planted):
    _, found, _ = planted
    art, law, sea = found["profiles"]
    assert [(p["sessions"], p["share"]) for p in (art, law, sea)] == [
        (120, 0.6),
        (45, 0.225),
        (35, 0.175),
    ]
    assert paths(art["top_pages"]) == dict.fromkeys(WALK, 120)
    assert paths(art["entry_pages"]) == {"/art/": 120}
    assert paths(law["exit_pages"]) == {"/law/1.html": 45}
    assert [page["path"] for page in art["typical_path"]["pages"]] == WALK
    assert art["prefixes"][0] == {"prefix": "/art/", "degree": 4}
    assert (sea["typical_path"], sea["single_page"]) == (None, 1)
    # The last hour has only two visitors, too few to be shown in a profile.
    assert [sum(row) for row in found["timeline"]["profiles"]] == [120, 45, 35 - 2]


def test_trends_follow_the_shares(planted):
    trends = [profile["trend"] for profile in planted[1]["profiles"]]
    assert trends == [
        {"direction": "steady", "before": 0.6, "after": 0.6},
        {"direction": "falling", "before": 0.4, "after": 0.05},
        {"direction": "rising", "before": 0, "after": 0.35},
    ]


def test_page_three_clicks_in_is_a_missing_link_and_a_reload_is_no_click(planted):
    art, law, _ = planted[1]["profiles"]
    (link,) = art["missing_links"]
    assert (link["source"]["path"], link["target"]["path"]) == ("/art/", "/art/prices.html")
    assert (link["visitors"], link["clicks"]) == (120, 3)
    assert law["missing_links"] == []


def test_scores_are_those_of_evaluate(planted):
    cli, found, _ = planted
    expected = {row["method"]: row["next"] for row in cli.json("evaluate")["methods"]}
    assert {row["method"]: row["next"] for row in found["evaluation"]["rows"]} == expected


def test_csv_has_a_row_for_each_profile(planted):
    cli, found, folder = planted
    cli("report", "--output", folder / "table.txt", "--format", "csv")
    rows = list(csv.DictReader(io.StringIO((folder / "table.txt").read_text())))
    assert [(int(row["id"]), row["label"], int(row["sessions"])) for row in rows] == [
        (each["id"], each["label"], each["sessions"]) for each in found["profiles"]
    ]


@pytest.mark.parametrize(
    "mining", [{}, {"similarity": "usage"}, {"algorithm": "fcmdd", "clusters": 4}]
)
def test_sizes_are_the_miners_when_it_sets_noise_aside(cli, tmp_path, mining):
    rng = random.Random(0)
    sessions = [
        [f"/{section}/{rng.randrange(12)}.html" for _ in range(rng.randint(2, 6))]
        + [f"/{rng.choice('abcd')}/0.html"] * (rng.random() < 0.2)
        for section in rng.choices("abcd", (4, 3, 2, 1), k=500)
    ]
    configure(tmp_path, mining=mining)
    cli("import", "-", input=visits(sessions))
    found, mined = report(cli, tmp_path / "report.json"), cli.json("profiles")
    shown = {p["id"]: p["sessions"] for p in mined["profiles"] if p["sessions"] >= 3}
    assert found["unassigned"] == len(sessions) - sum(shown.values()) > 0
    # A session as near to one medoid as to another may fall either way.
    assert {p["id"]: p["sessions"] for p in found["profiles"]} == pytest.approx(shown, abs=5)


def test_new_views_are_mined_first_and_a_name_follows_its_profile(cli, tmp_path):
    cli("import", "-", input=visits([WALK] * 20 + [LAW] * 10))
    law = profile_of(report(cli, tmp_path / "report.json"), "/law/")
    configure(tmp_path, report={"names": {law["id"]: "Lawyers"}})
    cli("import", "-", input=visits([LAW] * 30 + [SEA] * 25, START + DAY, first_client=100))
    found = report(cli, tmp_path / "report.json")
    assert [(p["label"] == "Lawyers", p["sessions"]) for p in found["profiles"]] == [
        (True, 40),
        (False, 25),
        (False, 20),
    ]


def test_damaged_snapshot_is_mined_again(cli, tmp_path):
    cli("import", "-", input=visits([LAW] * 5))
    cli("mine")
    for file in tmp_path.glob("state/sites/*/snapshots/*/model.npz"):
        file.write_bytes(b"")
    assert report(cli, tmp_path / "report.json")["profiles"]


def test_nothing_that_few_visitors_did_is_shown(cli, tmp_path):
    configure(tmp_path, mining={"clusters": 3, "trim": 0})
    log = visits([WALK] * 10 + [LAW] * 10 + [[*WALK, "/art/CANARY/pair.html"]] * 2)
    for day in range(40):  # One keen visitor has more sessions than any profile.
        log += visits([["/CANARY/diary.html", "/CANARY/more.html"]], START + day * DAY, 0, 99)
    cli("import", "-", input=log)
    assert "CANARY" not in every_format(cli, tmp_path)
    assert "CANARY" in cli("profiles")
    found = report(cli, tmp_path / "report.json")
    assert ([p["sessions"] for p in found["profiles"]], found["unassigned"]) == ([12, 10], 40)


def test_typical_path_is_never_one_persons(cli, tmp_path):
    configure(tmp_path, pages={"min_visitors": 1}, mining={"clusters": 1, "trim": 0})
    log = "".join(visits([WALK], START + day * DAY) for day in range(30))
    cli("import", "-", input=log + visits([[page] for page in WALK] * 3, first_client=1))
    (profile,) = report(cli, tmp_path / "report.json")["profiles"]
    assert profile["typical_path"] is None and profile["missing_links"] == []


def test_crawled_site_has_titles_and_names_only_public_pages(rig):
    hidden = ["/art/CANARY-staff.html", "/art/CANARY-gone.html", "/art/CANARY-unlinked.html"]
    files = sections() | {path[1:]: html("CANARY") for path in hidden[::2]}
    files["art/index.html"] = html("Paintings", links=[*hidden[:2], "/art/0.html", "/art/1.html"])
    files["art/0.html"] = html("Oils", links=["/art/2.html", "/art/3.html"])
    rig.vhost = f"<Location {hidden[0]}>\nRequire ip 127.0.0.0/8\n</Location>"
    rig.write(files).start()
    walk = ["/art/", *hidden, "/art/0.html", "/art/1.html", "/art/2.html"]
    rig.cli("import", "-", input=visits([walk] * 10))

    assert "CANARY" not in every_format(rig.cli, rig.state)
    (profile,) = report(rig.cli, rig.state / "report.json")["profiles"]
    assert profile["label"].startswith("Paintings")
    # The entry page already links to the other two.
    assert [link["target"]["path"] for link in profile["missing_links"]] == ["/art/2.html"]


def test_site_closed_to_anonymous_visitors_has_no_page_named(rig):
    rig.vhost = "<Directory @DOCROOT@>\nRequire ip 127.0.0.0/8\n</Directory>"
    rig.write(sections()).start()
    rig.cli("import", "-", input=visits([LAW] * 10))
    text = every_format(rig.cli, rig.state)
    assert "/law" not in text and "No page is named" in text


def test_markup_stays_text_and_no_cell_is_a_formula(rig, tab):
    title = '=1+1 &lt;img src=x onerror="alert(1)"&gt;'
    odd = "/%3Cscript%3Ealert(1)%3C/script%3E.html"
    rig.write({"index.html": html("Home", links=["/a.html"]), "a.html": html(title)}).start()
    rig.cli("import", "-", input=visits([["/a.html"]] * 9 + [[odd]] * 5))
    rows = list(csv.DictReader(io.StringIO(report(rig.cli, rig.state / "report.csv"))))
    assert rows[0]["label"].startswith("'=1+1 <img")
    report(rig.cli, rig.state / "titles.html")
    rig.settings["sites"] = {name: {} for name in rig.settings["sites"]}
    rig.settings["report"] = {"names": {int(rows[0]["id"]): "@SUM(A1);-2</title><u>"}}
    rig.save_settings()
    report(rig.cli, rig.state / "paths.html")
    assert "'@SUM(A1);'-2" in report(rig.cli, rig.state / "report.csv")

    for file, text in (("titles.html", "<img src=x"), ("paths.html", "/<script>alert(1)")):
        tab.goto((rig.state / file).as_uri())
        assert text in tab.inner_text("main")
        assert tab.locator("img, script, u").count() == 0


def test_failure_leaves_the_old_file_and_no_new_one(cli, tmp_path):
    old = tmp_path / "old.html"
    old.write_text("last week" * 100_000)
    for file in (old, tmp_path / "new.html"):
        assert "there is no site" in cli.run("report", "--output", file, "--site", "x.test").stderr
    assert old.read_text() == "last week" * 100_000 and not (tmp_path / "new.html").exists()
    assert "cannot be written" in cli.run("report", "--output", tmp_path / "no/such.html").stderr
    assert report(cli, old).endswith("</html>")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_under_sudo_the_file_is_roots_and_the_state_is_not(rig, tmp_path):
    rig.settings["sites"] = {}
    rig.save_settings()
    rig.cli("import", "-", input=visits([LAW] * 5))
    as_root = Command([*rig.runtime.interpreter(), "-m", "apache_adaptive", "--config", rig.config])
    assert report(as_root, tmp_path / "report.json")["sessions"] == 5
    assert (tmp_path / "report.json").stat().st_uid == 0
    assert all(file.stat().st_uid != 0 for file in rig.state.rglob("*"))
