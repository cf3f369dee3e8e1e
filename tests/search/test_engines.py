"""Forwarding queries to another engine."""

import json
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import pytest

from apache_adaptive.config import EngineSettings
from apache_adaptive.search.external_engine import ExternalEngine
from apache_adaptive.search.query import Query
from tests.logs_by_hand import eventually
from tests.rig import html, sections
from tests.stub_server import stub_server

pytestmark = pytest.mark.slow

DOCS = [
    {
        "url": f"https://example.org/{n}",
        "title": f"<b>Title</b> {n}",
        "content": "Fish &amp; <script>x</script>chips",
    }
    for n in range(25)
]
ATOM_ENTRY = """<entry>
    <title>Title {n}</title>
    <link rel="self" href="/no"/>
    <link href="https://example.org/{n}"/>
    <summary type="html">Fish &amp;amp; &lt;i>chips&lt;/i></summary>
</entry>"""


def engine_answer(request):
    """Each engine gives ten results at a time, in the shape that its manual describes."""
    url = urlsplit(request.path)
    asked = {name: values[0] for name, values in parse_qs(url.query).items()}
    start = int(asked.get("start") or asked.get("from") or 10 * (int(asked["pageno"]) - 1))
    docs = DOCS[start : start + 10]
    if url.path == "/opensearch":
        entries = "".join(ATOM_ENTRY.format(n=n) for n in range(start, min(25, start + 10)))
        return 200, {}, f'<feed xmlns="http://www.w3.org/2005/Atom">{entries}</feed>'
    shapes = {
        "/searxng": {"results": docs + docs[:1]},
        "/solr": {
            "response": {"docs": [{key: [value] for key, value in doc.items()} for doc in docs]}
        },
        "/elasticsearch": {"hits": {"hits": [{"_source": doc} for doc in docs]}},
        "/json": {"data": {"items": docs}},
    }
    return 200, {}, json.dumps(shapes[url.path])


@pytest.mark.parametrize("kind", ["searxng", "solr", "elasticsearch", "json", "opensearch"])
def test_results_are_paged_stripped_deduplicated_and_cached(kind):
    with stub_server(engine_answer) as server:
        own = {"results_field": "data.items", "snippet_field": "content"} if kind == "json" else {}
        template = "?q={searchTerms}&start={start}" * (kind in ("json", "opensearch"))
        engine = ExternalEngine(
            EngineSettings(f"{server.url}/{kind}{template}", kind, cache=1, **own), 22
        )
        results = engine.search(Query.parse("fish & chips"))
        assert [(r.url, r.title, r.snippet) for r in results] == [
            (f"https://example.org/{n}", f"Title {n}", "Fish & chips") for n in range(22)
        ]
        assert parse_qs(urlsplit(server.seen[0].path).query)["q"][0] in (
            "fish & chips",
            "fish chips",
        )
        engine.search(Query.parse("fish  &  chips"))
        assert len(server.seen) == 3
        time.sleep(1)
        engine.search(Query.parse("fish & chips"))
        assert len(server.seen) == 6


def test_only_web_addresses_are_linked(cli, tmp_path):
    urls = [
        "javascript:alert(1)",
        "data:text/html,x",
        "//example.org/a",
        "/unchecked",
        "http://example.org/ok",
    ]
    answer = json.dumps({"results": [{"url": url} for url in urls]})
    with stub_server(lambda _: (200, {}, answer)) as server:
        (tmp_path / "config.yaml").write_text(
            f"search: {{engine: {{url: '{server.url}', format: json}}}}"
        )
        assert [each["url"] for each in cli.json("search", "x")["results"]] == urls[-1:]


def test_stuck_or_broken_engine_gives_a_message_and_suggestions_go_on(rig):
    release = threading.Event()

    def answer(request):
        release.wait(30 if "stuck" in request.path else 0)
        return 200, {}, "not a feed"

    with stub_server(answer) as server, ThreadPoolExecutor(12) as pool:
        rig.settings["search"] = {"engine": {"url": server.url}}
        rig.write(sections()).start().mine()
        assert "not available just now" in rig.visitor().get("/adaptive/search?q=broken").text
        searches = [
            pool.submit(rig.visitor().get, f"/adaptive/search?q=stuck{n}") for n in range(12)
        ]
        eventually(lambda: any("stuck" in request.path for request in server.seen))
        assert rig.visitor().suggested() and not all(each.done() for each in searches)
        assert all("not available just now" in each.result().text for each in searches)
        release.set()


def test_real_xapian_omega_with_private_pages_left_out(rig):
    pages = {f"{n}.html": html(f"Otter {n}", f"Otters & beavers, part {n}.") for n in range(30)}
    rig.write(pages | {"index.html": html("Home", links=[f"/{name}" for name in list(pages)[1:]])})
    (rig.folder / "omega").mkdir()
    subprocess.run(
        ["omindex", "--db", rig.folder / "omega/default", "--url", "/", rig.docroot], check=True
    )
    (rig.folder / "omega.conf").write_text(
        f"database_dir {rig.folder}/omega\ntemplate_dir /usr/share/xapian-omega/templates\n"
    )
    rig.modules += " cgid"
    rig.server = "ScriptSock @FOLDER@/cgi"
    rig.vhost = """
        ScriptAlias /omega /usr/lib/cgi-bin/omega/omega
        <Location /omega>
            Require all granted
            SetEnv OMEGA_CONFIG_FILE @FOLDER@/omega.conf
        </Location>
    """
    rig.settings["search"] = {
        "engine": {"url": f"{rig.url}/omega?P={{query}}&FMT=opensearch&TOPDOC={{start}}"}
    }
    rig.start().mine()
    results = json.loads(rig.visitor().get("/adaptive/search.json?q=otter").text)["results"]
    assert sorted(each["url"] for each in results) == sorted(f"/{name}" for name in list(pages)[1:])
    assert all("Otters & beavers" in each["snippet"] for each in results)


def test_cluster_results_lists_each_result_once(cli):
    topics = ["jaguar car engine dealer", "jaguar jungle cat predator"]
    results = [
        {"url": f"https://{n}.example", "title": f"{topics[n % 2]} {n}", "snippet": None}
        for n in range(30)
    ]
    text = json.dumps({"query": "jaguar", "results": results}) + '\n{"query": "x", "results": []}'
    for method in ("auto", "ngram", "vector"):
        full, empty = cli.lines("cluster-results", "--method", method, input=text)
        listed = [at for group in full["groups"] for at in group["results"]] + full["other"]
        assert sorted(listed) == list(range(30)) and len(full["groups"]) == 2
        assert (empty["groups"], empty["other"]) == ([], [])
