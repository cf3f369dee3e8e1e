"""What one person does never shows through to others."""

import re
import time

from tests.logs_by_hand import FIREFOX, eventually, visits
from tests.rig import sections

PATH = ["/sea/4.html", "/art/2.html", "/law/5.html"]
OF_OTHERS = ("Read next after", "Read along", "Read by visitors", "Popular on")


def all_that_others_see(rig):
    client = rig.visitor(DNT="1", User_Agent=f"{FIREFOX}.99")
    targets = ["", "suggestions.json?limit=50", "search.json?q=all", "search?q=about"]
    targets += [f"suggestions.json?limit=50&page={page}" for page in ("/", "/sea/", *PATH)]
    return [client.get(f"/adaptive/{target}").text for target in targets]


def test_one_visitor_moves_nothing_however_many_cookies_they_use(rig):
    rig.write(sections(size=40)).start().mine()
    before = all_that_others_see(rig)
    for day in range(1, 4):
        log = visits([["/", *PATH, "/unlinked/page.html"]], time.time() - day * 86_400)
        rig.cli("import", "-", input=log.replace("client0.example", "127.0.0.1"))
    rig.visitor().browse(*PATH)
    eventually(lambda: len(rig.cli.sessions()) == 4)
    assert rig.mine()["sessions"] == 4 and all_that_others_see(rig) == before

    for _ in range(500):
        rig.visitor().browse("/", PATH[0])
    eventually(lambda: len(rig.cli.sessions()) == 504)
    assert rig.mine()["incremental"] and all_that_others_see(rig) == before
    rig.cli("mine", "--full")
    assert all_that_others_see(rig) == before


def test_a_reason_speaks_of_others_only_when_there_are_enough(rig):
    rig.write(sections()).start()
    for count in (1, 2, 3):
        rig.visitor(User_Agent=f"{FIREFOX}.{count}").browse(*PATH)
        eventually(lambda count=count: len(rig.cli.sessions()) == count)
        rig.mine()
        said = set(re.findall("|".join(OF_OTHERS), "".join(all_that_others_see(rig))))
        assert bool(said) == (count == 3)
    first = rig.visitor(DNT="1").suggestions(f"page={PATH[0]}")["pages"][0]
    assert (first["path"], first["reason"]) == (PATH[1], "Read next after “sea 4”")
