"""Small logs that other tools get wrong."""

import gzip
import time
from collections import Counter
from pathlib import Path

import pytest

from tests.logs_by_hand import line, visits
from tests.rig import html

pytestmark = pytest.mark.slow

CASES = Path(__file__).with_name("cases")


def case(name):
    return (CASES / f"{name}.log").read_text()


@pytest.mark.parametrize(
    "options",
    [
        (),
        (
            "--log-format",
            r'"%h %l %u %t \"%r\" %>s %b \"%{Referer}i\" \"%{User-Agent}i\" '
            r'\"%{X-Forwarded-For}i\""',
        ),
    ],
)
def test_client_is_the_rightmost_untrusted_address(cli, tmp_path, options):
    (tmp_path / "config.yaml").write_text("logs: {trusted_proxies: [203.0.113.0/24]}")
    assert cli.json("import", "-", *options, input=case("forwarded-for-list"))["page_views"] == 6
    assert cli.sessions() == [
        ["/courses/", "/courses/algebra.html"],
        ["/people/", "/people/staff.html"],
        ["/news/"],
        ["/library/"],
    ]


@pytest.mark.parametrize("extra", [0, 60])
def test_timeouts_at_the_top_do_not_hide_the_format(cli, extra):
    text = case("timeouts-first")
    summary = cli.json("import", "-", input=text.splitlines(True)[0] * extra + text)
    assert (summary["page_views"], summary["skipped"]) == (2, {"no usable request": 4 + extra})
    assert cli.sessions() == [["/courses/", "/courses/logic.html"]]


def test_escapes_do_not_shift_fields(cli):
    summary = cli.json("import", "-", input=case("escapes-and-bytes"))
    assert (summary["page_views"], summary["skipped"]) == (4, {"error": 1})
    assert cli.sessions() == [["/courses/", "/caf%C3%A9.html", "/people/"], ["/caf%C3%A9.html"]]


def test_reimport_and_rotation_change_nothing(cli, tmp_path):
    lines = case("reimport-rotation").splitlines(True)
    live, rotated = tmp_path / "access.log", tmp_path / "access.log.2.gz"

    def views_after(*files):
        cli("import", *files)
        return sum(map(len, cli.sessions()))

    live.write_text("".join(lines[:2]))
    assert [views_after(live), views_after(live)] == [2, 2]
    live.write_text("".join(lines[:3]))
    assert views_after(live) == 3
    rotated.write_bytes(gzip.compress(live.read_bytes()))
    live.write_text(lines[3])
    assert [views_after(rotated, live), views_after(live, rotated)] == [4, 4]
    assert cli.sessions() == [
        ["/courses/", "/courses/logic.html", "/courses/exams.html"],
        ["/people/"],
    ]


def test_one_page_has_one_name(cli):
    summary = cli.json("import", "-", input=case("one-page-many-urls"))
    assert (summary["page_views"], summary["skipped"]) == (6, {"redirect": 1})
    assert Counter(page for (page,) in cli.sessions()) == {"/guide/": 3, "/~lab/": 2, "/Guide/": 1}
    cli("mine")
    (answer,) = cli.lines("recommend", "--unchecked", input='{"current": ["/guide/index.html"]}')
    assert {page["path"] for page in answer["pages"]} == {"/~lab/", "/Guide/"}


def everything_in(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file()).lower()


def as_of_yesterday(text):
    return text.replace("12/Oct/2026", time.strftime("%d/%b/%Y", time.gmtime(time.time() - 86_400)))


def test_private_and_deleted_pages_drop_out(rig):
    pages = ["courses/index.html", "courses/old.html", "courses/new.html"]
    pages += ["staff/marks.html", "campus-only/keys.html"]
    rig.write({page: html(page, "A page of the course catalogue.") for page in pages})
    rig.write({"index.html": html("Home", links=pages), "campus-only/.htaccess": "Require local"})
    rig.write(
        {
            "staff/.htaccess": "AuthType Basic\nAuthName s\n"
            "AuthUserFile /dev/null\nRequire valid-user"
        }
    )
    lines = as_of_yesterday(case("private-and-deleted")).splitlines(True)
    rig.start().cli("import", "-", input="".join(lines[:6]))
    rig.mine()
    assert "/courses/old.html" in rig.visitor().suggested()

    rig.write({"courses/.htaccess": "Redirect gone /courses/old.html"})
    rig.cli("import", "-", input="".join(lines[6:]))
    assert rig.mine()["incremental"]
    assert set(rig.visitor().suggested("page=/courses/")) == {"/courses/new.html"}
    found = rig.cli.json("search", "catalogue")["results"]
    assert {result["url"] for result in found} == {"/courses/", "/courses/new.html"}
    labels = " ".join(profile["label"] for profile in rig.cli.json("profiles")["profiles"])
    assert not any(word in labels for word in ("marks", "keys", "old"))
    assert b"user1" not in everything_in(rig.state)


@pytest.mark.parametrize("excluded", [True, False])
def test_secrets_in_urls_go_nowhere(rig, excluded):
    rig.settings["pages"] = {
        "keep_query": ["id"],
        "exclude": ["/reset/"] * excluded,
        "min_visitors": 1,
    }
    links = ["/courses/", "/people/", "/view.php?id=7", "/view.php?id=8"]
    rig.write(
        {name: html(name) for name in ("courses/index.html", "people/index.html", "view.php")}
    )
    rig.vhost = "AddType text/html .php"
    rig.write({"index.html": html("Home", links=links)}).start()
    summary = rig.cli.run("import", "-", "--json", input=as_of_yesterday(case("secrets-in-urls")))
    rig.mine()
    outputs = [summary.stdout, summary.stderr, rig.access_log.read_text()]
    outputs += [rig.visitor().get(f"/adaptive/{t}").text for t in ("", "search.json?q=reset")]
    rig.cli("report", "--output", rig.state / "report.html")
    outputs.append((rig.state / "report.html").read_text())
    assert "canary" not in "".join(outputs).lower().replace("/adaptive/canary", "")
    if excluded:
        assert '"excluded": 1' in summary.stdout and rig.cli.sessions() == [links]
        assert not any(b"canary%d" % n in everything_in(rig.state) for n in range(1, 6))


@pytest.mark.parametrize("port", ["", ":51234"])
@pytest.mark.parametrize("sites", ["", "sites: {www.example.edu: {}}"])
def test_a_visitors_address_never_becomes_a_sites_name(cli, tmp_path, sites, port):
    (tmp_path / "config.yaml").write_text(sites)
    text = case("two-addresses-first").replace(" 10.0.0.5", f"{port} 10.0.0.5")
    text = text.replace("03/Jan/2027", "03/Jan/2025")
    done = cli.run("import", "-", input=text)
    assert done.returncode == 1 and "--log-format" in done.stderr
    cli("mine")
    files = list((tmp_path / "state").rglob("*"))
    assert not [
        f for f in files if "192.0" in f.name or (f.is_file() and b"192.0" in f.read_bytes())
    ]
    layout = '%{X-Forwarded-For}i %h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i"'
    (tmp_path / "config.yaml").write_text(f"{sites}\nlogs: {{trusted_proxies: [10.0.0.5]}}")
    cli("import", "-", "--log-format", layout, input=text)
    assert len(cli.sessions()) == 3


@pytest.mark.parametrize("vhost", ["127.0.1.1", "127.0.1.1:80", "203.0.113.9:443"])
def test_a_server_without_a_name_is_still_a_site(cli, vhost):
    cli("import", "-", input=f"{vhost} {line('/')}")
    assert [session["site"] for session in cli.lines("sessions")] == [vhost.partition(":")[0]]


def test_a_line_of_spaces_does_not_hold_up_an_import(cli):
    spaces = line("/a" + " " * 900_000 + "b")  # In quadratic time, this would take hours.
    assert cli.json("import", "-", input=spaces * 3 + line("/b"))["page_views"] == 1


def test_long_missing_urls_swell_neither_the_store_nor_the_snapshot(cli, tmp_path):
    cli("import", "-", input=visits([["/a", "/b"]] * 5))
    cli("mine")
    probes = (line(f"/{number}{'x' * 1090}", number, status=404) for number in range(20_000))
    cli("import", "-", input="".join(probes))
    assert cli.json("mine")["incremental"] and cli.json("status")["store_bytes"] < 4e6
    assert max(file.stat().st_size for file in tmp_path.glob("state/sites/*/snapshots/*/*")) < 5e4


def test_sessions_leave_out_what_has_been_excluded_since(cli, tmp_path):
    cli("import", "-", input=visits([["/a", "/reset/secret"], ["/reset/other"]]))
    (tmp_path / "config.yaml").write_text("pages: {exclude: [/reset/]}")
    assert cli.sessions() == [["/a"]]
