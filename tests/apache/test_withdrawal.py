"""On real Apache with the service running, a page that stops being public stops being shown."""

import json
import socket
from contextlib import ExitStack

import pytest

from tests.cms.wordpress import WordPress
from tests.logs_by_hand import clock_moved, eventually
from tests.rig import SITE, html, sections


def found(rig, query):
    reply = rig.visitor(DNT="1").get(f"/adaptive/search.json?q={query}")
    return [each["url"] for each in json.loads(reply.text)["results"]]


@pytest.fixture
def site(rig):
    """Crawled ten minutes ago, so that no routine recheck is due for fifty more."""
    clock_moved(rig.write(sections()).start().cli, -600)("mine")
    rig.watch()
    return rig


def visitors_paths(rig):
    lines = rig.access_log.read_text().splitlines()
    return {line.split()[6] for line in lines if "apache-adaptive/" not in line}


def test_pages_leave_once_they_have_been_shown_with_no_visit_to_them(site):
    (site.docroot / "art/1.html").unlink()
    site.write({"law/.htaccess": "Require ip 127.0.0.1"})
    site.write({"sea/.htaccess": "<Files 2.html>\nHeader set X-Robots-Tag noindex\n</Files>"})
    assert found(site, "art+1")[0] == "/art/1.html" and found(site, "law+3")[0] == "/law/3.html"
    assert "/sea/2.html" in site.visitor().suggested("page=/sea/1.html")

    def is_all_gone():
        explained = (site.cli("explain", p) for p in ("/art/1.html", "/law/5.html", "/sea/2.html"))
        return all("is not shown" in text for text in explained)

    eventually(is_all_gone, seconds=120)
    listed = {*found(site, "all"), *site.visitor().suggested("limit=50")}
    assert len(listed) == 22 - 1 - 7 - 1 and not [path for path in listed if "law" in path]
    assert all(path.startswith("/adaptive/") for path in visitors_paths(site))


def test_a_write_by_a_browser_has_the_home_page_read_again(site):
    site.write(
        {"index.html": html("Home", links=["/art/", "/new.html"]), "new.html": html("Zebra")}
    )
    assert site.visitor(Cookie="editor=1").request("POST", "/art/0.html?token=secret").status == 200
    eventually(lambda: found(site, "zebra") and not found(site, "law"))
    assert {event[2] for event in site.events()} == {"/"}


def test_stalled_vhosts_hold_up_no_other(rig):
    with ExitStack() as stack:
        clock_moved(rig.write(sections()).start().cli, -600)("mine")
        for name in ("a.example", "b.example"):
            silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            rig.settings["sites"][name] = {"origin": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        rig.save_settings()
        (rig.docroot / "art/1.html").unlink()
        assert rig.visitor().get("/art/1.html").status == 404
        rig.watch()
        eventually(lambda: "/art/1.html" not in rig.visitor().suggested("limit=50"))
        # Their first fetches have yet to time out.
        assert [path.parent.name for path in rig.state.glob("sites/*/public")] == [SITE]


def test_a_wordpress_post_that_is_made_private_leaves_with_its_excerpts(rig):
    wordpress = WordPress(rig)
    wordpress.php("""
        foreach (['zeppelin', 'canoe', 'tram', 'sledge'] as $word) wp_insert_post([
            'post_title' => "By $word", 'post_content' => "We crossed the country by $word.",
            'post_status' => 'publish', 'post_author' => 1, 'tags_input' => ['travel'],
        ]);
    """)
    clock_moved(rig.start().cli, -600)("mine")
    rig.watch()
    wordpress.php("""
        $post = get_page_by_path('by-zeppelin', OBJECT, 'post');
        wp_update_post(['ID' => $post->ID, 'post_status' => 'private']);
    """)
    assert found(rig, "zeppelin") == ["/by-zeppelin/"]
    eventually(lambda: not rig.cli.json("search", "zeppelin")["results"], seconds=120)
    eventually(lambda: not found(rig, "zeppelin"), seconds=5)
    suggested = rig.visitor().suggestions("limit=50")
    assert "/by-tram/" in str(suggested) and "zeppelin" not in str(suggested)
    assert all(path.startswith("/adaptive/") for path in visitors_paths(rig))


def test_the_crawl_goes_on_after_its_folder_was_out_of_reach(site):
    eventually((site.state / "clock.json").exists)
    (site.state / "sites").chmod(0)
    site.visitor().browse("/")
    eventually(lambda: "Permission denied" in (site.folder / "miner.log").read_text())
    (site.state / "sites").chmod(0o750)
    (site.docroot / "art/1.html").unlink()
    assert site.visitor().get("/art/1.html").status == 404
    eventually(lambda: "is not shown" in site.cli("explain", "/art/1.html"))
