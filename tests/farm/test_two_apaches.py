"""Two real Apaches on one database."""

from tests.farm.front_ends import crawled, listed, manifest, status, via, watch_in_turn
from tests.logs_by_hand import clock_moved, eventually, visits
from tests.postgres import query
from tests.rig import SITE, html

INDEX_PIECES = "SELECT xmin::text FROM adaptive.pieces WHERE file = 'index.sqlite'"


def index_of(rig):
    return crawled(rig).index


def make_private(rig, page):
    folder, name = page[1:].split("/")
    rig.write({f"{folder}/.htaccess": f"<Files {name}>\nRequire all denied\n</Files>"})


def test_a_visitor_who_alternates_has_one_session_and_the_same_suggestions(farm):
    watch_in_turn(farm)
    pages, visitor = ["/law/", "/law/0.html", "/law/1.html", "/law/2.html"], farm[0].visitor()
    for step, page in enumerate(pages):
        via(visitor, farm[step % 2]).browse(page)
    eventually(lambda: [rig.cli.sessions() for rig in farm] == [[pages], [pages]])

    def agree():
        first, second = (via(visitor, rig).suggestions() for rig in farm)
        return manifest(farm[1]).sessions == 1 and first == second and first

    answer = eventually(agree)
    assert answer["personalised"] and answer["pages"][0]["path"].startswith("/law/")
    health = status(farm[1].cli)
    assert not health["problems"] and not health["warnings"]
    assert health["farm"]["leader"].endswith(str(farm[0].state))
    assert sorted(each["miner"] for each in health["farm"]["servers"]) == ["leads", "stands by"]
    assert "its miner stands by" in farm[0].cli("status")


def test_the_index_travels_only_when_its_text_changes(farm, database):
    leader, standby = farm
    watch_in_turn(farm)
    assert index_of(standby).read_bytes() == index_of(leader).read_bytes()
    sent, inode = query(database, INDEX_PIECES), index_of(standby).stat().st_ino

    leader.visitor().browse("/art/", "/art/0.html")
    eventually(lambda: manifest(standby).sessions == 1)
    assert (query(database, INDEX_PIECES), index_of(standby).stat().st_ino) == (sent, inode)

    leader.write({"art/0.html": html("Zeppelins")})
    leader.mine()
    search = "/adaptive/search.json?q=zeppelin"
    eventually(lambda: "/art/0.html" in standby.visitor().get(search).text)


def test_the_standby_takes_over_with_the_leaders_profiles_and_crawl(farm):
    leader, standby = farm
    standby.mine()  # Its own catalogue says that every page is public.
    miners = watch_in_turn(farm)
    paths = [[f"/{name}/", f"/{name}/1.html", f"/{name}/2.html"] for name in ("art", "sea")]
    for pages in paths * 10:
        leader.visitor().browse(*pages)
    eventually(lambda: manifest(standby).sessions == 20)
    make_private(leader, "/law/0.html")  # No line in the log gives this away.
    leader.mine()
    eventually(lambda: manifest(standby) == manifest(leader))
    before, public = manifest(standby), crawled(standby).pages.names
    assert "/law/1.html" in public and "/law/0.html" not in public

    miners[0].kill()
    standby.visitor().browse(*paths[0])
    eventually(lambda: manifest(standby).sessions == 21)
    assert crawled(standby).pages.names == public
    ids = [{profile.id for profile in m.profiles.profiles} for m in (before, manifest(standby))]
    assert ids[0] and ids[0] == ids[1]

    leader.watch()
    eventually(lambda: manifest(leader) == manifest(standby))
    assert status(leader.cli)["farm"]["leader"].endswith(str(standby.state))


def test_a_leader_whose_apache_is_down_gives_way(farm):
    leader, standby = farm
    watch_in_turn(farm)
    eventually(lambda: len(status(leader.cli)["farm"]["servers"]) == 2)
    leader.apache.stop()
    make_private(standby, "/law/0.html")
    assert standby.visitor().get("/law/0.html").status == 403
    eventually(lambda: "/law/0.html" not in listed(standby))
    assert "/law/1.html" in listed(standby)


def test_a_server_that_has_never_crawled_does_not_blank_the_site(farm):
    first, second = farm
    pages = first.mine()["public_pages"]
    second.apache.stop()
    assert second.mine()["public_pages"] == pages > 20


def test_mining_by_hand_on_a_standby_reaches_the_leader(farm):
    leader, standby = farm
    watch_in_turn(farm)
    eventually(lambda: "/law/0.html" in listed(leader))
    make_private(leader, "/law/0.html")
    standby.mine()
    eventually(lambda: "/law/0.html" not in listed(leader))

    leader.cli("import", "-", input=visits([["/art/", "/art/1.html"]], manifest(leader).made - 99))
    eventually(lambda: manifest(leader).sessions == 1)
    assert "/law/0.html" not in listed(leader) and "/law/1.html" in listed(leader)


def test_forgetting_on_one_server_reaches_every_copy(farm):
    leader, standby = farm
    visitor = leader.visitor().browse("/art/", "/art/0.html")
    eventually(leader.cli.sessions)
    (key,) = {event[0] for event in leader.events() if event[2] == "/art/0.html"}

    def holds_key(rig):
        try:
            return (
                key.to_bytes(8, "little") in (rig.state / f"sites/{SITE}/corpus.bin").read_bytes()
            )
        except FileNotFoundError:
            return False

    for rig in (standby, leader):
        rig.mine()
        assert holds_key(rig)
    watch_in_turn(farm)
    standby.cli("forget", "--cookie", visitor.cookies["adaptive_id"])
    eventually(lambda: not any(map(holds_key, farm)))
    assert not via(visitor, leader).suggestions()["personalised"]


def test_what_a_standby_shows_is_checked_by_the_leader(farm):
    leader, standby = farm
    clock_moved(leader.cli, -600)("mine")
    leader.watch()
    eventually(lambda: status(leader.cli)["farm"]["leader"])
    standby.watch()
    eventually(lambda: manifest(standby))
    make_private(leader, "/law/0.html")
    assert "/law/0.html" in listed(standby)
    eventually(lambda: "/law/0.html" not in crawled(standby).pages.names)
    assert "/law/0.html" not in listed(standby)
