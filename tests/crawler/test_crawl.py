import gzip
import itertools
import time
from contextlib import closing

import pytest

from apache_adaptive.crawler.anonymous_client import ANONYMOUS_ADDRESS, canary_text
from apache_adaptive.errors import FetchError
from apache_adaptive.snapshots.site import SiteSnapshots
from apache_adaptive.system.http_client import HttpClient
from tests.logs_by_hand import visits
from tests.rig import html
from tests.stub_server import stub_server

pytestmark = pytest.mark.slow


@pytest.fixture
def crawl(cli, tmp_path):
    def crawl(server, settings=""):
        (tmp_path / "config.yaml").write_text(
            f"sites: {{site: {{origin: '{server.url}'}}}}\n{settings}"
        )
        server.seen.clear()
        cli("mine")
        public = SiteSnapshots(tmp_path / "state/sites/site").latest().pages
        return dict(
            zip(public.names, zip(public.titles, public.snippets, strict=True), strict=True)
        )

    return crawl


def serving(pages):
    def answer(request):
        page = pages.get(request.path, (404, {}, ""))
        return page if isinstance(page, tuple) else (200, {}, page)

    return stub_server(answer)


def test_awkward_pages_are_handled_within_limits(crawl):
    pages = {
        "/huge": (
            200,
            {},
            itertools.chain(["<title>Huge</title>"], itertools.repeat("<p>word " * 9999)),
        ),
        "/latin": (
            200,
            {"Content-Type": "text/html; charset=ISO-8859-1"},
            "<title>Café</title>".encode("latin-1"),
        ),
        "/sjis": (200, {}, "<meta charset=Shift_JIS><title>東京</title>".encode("shift_jis")),
        "/unknown": (200, {"Content-Type": "text/html; charset=nonsense"}, "<title>x</title>"),
        "/loop": (302, {"Location": "/loop"}, ""),
        "/moved": (301, {"Location": "/target"}, ""),
        "/target": html("Target"),
        "/refresh": html("Wait", head='<meta http-equiv="refresh" content="0; URL=/target">'),
        "/copy": html("Copy", head='<link rel="canonical" href="/target">'),
        "/My%20paper.pdf": (
            200,
            {"Content-Type": "application/pdf"},
            itertools.repeat(b"%PDF" * 9999),
        ),
        "/data": (200, {"Content-Type": "application/json"}, "{}"),
        "/empty": "",
    }
    with serving(
        pages | {"/": html("Home", links=[*pages, "http://[bad", "mailto:x@example.org"])}
    ) as server:
        titles = {name: title for name, (title, _) in crawl(server).items()}
    expected = {
        "/unknown": "x",
        "/huge": "Huge",
        "/latin": "Café",
        "/sjis": "東京",
        "/target": "Target",
        "/empty": "empty",
    }
    assert titles == expected | {"/": "Home", "/My%20paper.pdf": "My paper.pdf"}


def test_traps_end(crawl):
    def answer(request):
        if request.path.startswith("/day/"):
            return 200, {}, html(request.path, links=[f"/day/{int(request.path[5:]) + 1}"])
        return 200, {}, html(request.path, links=["again/", "/day/0"])

    with stub_server(answer) as server:
        assert len(crawl(server)) == 53
        assert len(crawl(server, "pages: {exclude: [/day/*]}")) == 3


def test_only_the_origin_is_ever_contacted(crawl, cli):
    with serving({}) as elsewhere:
        links = [elsewhere.url, elsewhere.url.removeprefix("http:"), "/away"]
        pages = {"/": html("Home", links=links), "/away": (302, {"Location": elsewhere.url}, "")}
        with serving(pages | {"/robots.txt": f"Sitemap: {elsewhere.url}/map.xml"}) as server:
            assert list(crawl(server, "pages: {unlinked: true}")) == ["/"]
            cli("import", "-", input=visits([[f"{elsewhere.url}/x"]] * 5))
            crawl(server, "pages: {unlinked: true}")
        assert elsewhere.seen == []


def test_sitemaps_lead_to_pages_and_shared_boilerplate_is_dropped(crawl):
    description = '<meta name="description" content="%s">'
    pages = {
        f"/{n}": html(f"Page {n} | Our site", head=description % "The same everywhere")
        for n in range(5)
    }
    pages["/own"] = html("Own | Our site", head=description % "Its own description")
    listed = "".join(f"<url><loc> {name} </loc></url>" for name in pages)
    pages["/map.gz"] = gzip.compress(f'<urlset xmlns="urn:x">{listed}</urlset>'.encode())
    pages["/sitemap.xml"] = "<sitemapindex><sitemap><loc>/map.gz</loc></sitemap></sitemapindex>"
    with serving(pages | {"/": html("Home")}) as server:
        found = crawl(server)
    assert found["/own"] == ("Own", "Its own description")
    assert found["/3"] == ("Page 3", "All about Page 3 | Our site, at some length.")


def test_rechecks_are_conditional_and_a_page_that_loses_its_link_drops_out(crawl, cli):
    pages = {"/": html("Home", links=["/a"]), "/a": html("A", links=["/b"]), "/b": html("Needle")}

    with conditionally(pages) as server:
        assert crawl(server) == crawl(server)
        assert all(each.headers["If-None-Match"] for each in server.seen if each.path in pages)
        assert cli.json("search", "needle")["results"]
        pages["/a"] = html("A")
        assert list(crawl(server)) == ["/", "/a"] and not cli.json("search", "needle")["results"]
    done = cli.run("mine")
    assert done.returncode == 0 and "cannot be crawled" in done.stderr


def test_most_visited_pages_come_first(crawl, cli, tmp_path):
    (tmp_path / "config.yaml").write_text("sites: {site: {}}")
    cli("import", "-", input=visits([["/7"]] * 3 + [["/4"]]))
    with serving({"/": html("Home", links=[f"/{n}" for n in range(9)])}) as server:
        crawl(server)
        assert [each.path for each in server.seen if each.path[1:].isdigit()][:2] == ["/7", "/4"]


def test_server_that_drips_bytes_is_cut_off():
    def drip():
        for _ in range(100):
            time.sleep(0.1)
            yield b"x"

    with (
        stub_server(lambda _: (200, {}, drip())) as server,
        closing(HttpClient(server.url, 0.5)) as client,
        pytest.raises(FetchError, match="timed out"),
    ):
        client.get("/", {})


def test_directives_count_however_they_arrive(crawl):
    noindex = html("Hidden", head="<meta name=robots content=noindex>").encode()
    pages = {
        "/gzip": (200, {"Content-Encoding": "gzip"}, gzip.compress(noindex)),
        "/brotli": (200, {"Content-Encoding": "br"}, b"\x1b\x00"),
        "/cut": (200, {"Content-Length": str(len(noindex))}, noindex[:90]),
        "/packed": (200, {"Content-Encoding": "gzip"}, gzip.compress(html("Packed").encode())),
        "/other": (200, {"X-Robots-Tag": "otherbot: noindex"}, html("Other")),
    }
    with serving(pages | {"/": html("Home", links=pages)}) as server:
        assert [title for title, _ in crawl(server).values()] == ["Home", "Packed", "Other"]


def test_a_header_that_comes_and_goes_counts_on_an_unchanged_page(crawl):
    headers = {"ETag": '"same"'}

    def answer(request):
        if request.path != "/":
            return 404, {}, ""
        return (304, headers, "") if request.headers["If-None-Match"] else (200, headers, html("A"))

    with stub_server(answer) as server:
        assert crawl(server)["/"][1]
        headers["X-Robots-Tag"] = "nosnippet"
        assert crawl(server) == {"/": ("A", "")}
        del headers["X-Robots-Tag"]
        assert crawl(server)["/"][1]


def conditionally(pages):
    """A server that has the canary, and answers 304 whenever it can."""

    def answer(request):
        if request.path == "/adaptive/canary":
            return 200, {}, canary_text("site", ANONYMOUS_ADDRESS)
        if request.path not in pages:
            return 404, {}, ""
        tag = f'"{hash(pages[request.path])}"'
        if request.headers["If-None-Match"] == tag:
            return 304, {}, ""
        return 200, {"ETag": tag}, pages[request.path]

    return stub_server(answer)


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        ("pages: {exclude: [/a]}", "", "/a"),
        ("", "pages: {keep_query: [key]}", "/b?key=1"),
        ("crawl: {max_pages: 3}", "", "/b"),
    ],
)
def test_wider_settings_find_more_on_an_unchanged_site(crawl, before, after, found):
    pages = {"/a": html("A"), "/b": html("B"), "/b?key=1": html("One")}
    with conditionally(pages | {"/": html("Home", links=["/a", "/b?key=1"])}) as server:
        assert found not in crawl(server, before) and found in crawl(server, after)


def test_another_origin_shows_nothing_old_and_explain_changes_nothing(crawl, cli, tmp_path):
    with serving({"/": html("Home")}) as server:
        crawl(server)
    (tmp_path / "config.yaml").write_text("sites: {site: {origin: 'http://127.0.0.1:9'}}")
    before = {file: file.read_bytes() for file in tmp_path.glob("state/sites/site/*.sqlite*")}
    assert f"the last crawl was of {server.url}" in cli("explain", "/")
    assert cli.json("search", "home")["results"] == []
    assert {
        file: file.read_bytes() for file in tmp_path.glob("state/sites/site/*.sqlite*")
    } == before


def test_refresh_checks_the_named_pages_and_fetches_no_unlinked_one(crawl, cli):
    others = {f"/z/{number}": html(f"Other {number}") for number in range(40)}
    pages = others | {"/a": html("A"), "/b": html("B"), "/secret": html("Secret")}
    pages["/"] = html("Home", links=["/a", *others])
    with conditionally(pages) as server:
        crawl(server)
        server.seen.clear()
        pages |= {"/": html("Home", links=["/a", "/b", *others]), "/a": html("Zeppelins")}
        lines = cli("refresh", "/a", f"{server.url}/b", "/secret").splitlines()
        assert [line.split(":")[0] for line in lines] == [
            *("/a is shown", "/b is shown", "/secret is not shown")
        ]
        assert cli.json("search", "zeppelin")["results"]
        assert not {each.path for each in server.seen} & {"/secret", *others}
        del pages["/z/39"]
        assert cli("refresh") == "site: 42 public pages\n"
    done = cli.run("refresh", "/a")
    assert done.returncode == 1 and "/a is not shown" in done.stdout


def zero_a_page(file):
    with file.open("r+b") as stream:
        stream.seek(file.stat().st_size // 2 // 4096 * 4096)
        stream.write(bytes(4096))


def truncate(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


@pytest.mark.parametrize("damage", [zero_a_page, truncate])
@pytest.mark.parametrize(
    "name",
    [
        "catalogue.sqlite",
        "public/*/index.sqlite",
        "public/*/pages.npz",
        "snapshots/*/model.npz",
        "corpus.bin",
    ],
)
def test_damage_to_a_derived_file_is_reported_and_heals(crawl, cli, tmp_path, name, damage):
    pages = {f"/{number}": html(f"Page {number}") for number in range(60)}
    with conditionally(pages | {"/": html("Home", links=pages)}) as server:
        (tmp_path / "config.yaml").write_text("sites: {site: {}}")
        cli("import", "-", input=visits([list(pages)[n % 50 :][:5] for n in range(300)]))
        found = crawl(server)
        server.seen.clear()
        damage(max(tmp_path.glob(f"state/sites/site/{name}")))
        assert "damaged" in (said := cli.run("status").stdout) or "cannot be read" in said
        for command in (["explain", "/1"], ["search", "page"], ["sessions"], ["profiles"]):
            cli.run(*command)  # None gives a traceback.
        assert crawl(server) == found and len(cli.json("search", "page")["results"]) == 60
        assert "site:" not in cli.run("status").stdout.partition("Pipe:")[0]
