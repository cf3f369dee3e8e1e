"""What release 0.1.0 stored opens whole.

The archive holds its state for the site of `sections()`, the simulated log that it imported, and
what its commands printed.
"""

import json
import subprocess
import time
from pathlib import Path

import pytest

from tests.logs_by_hand import Command, clock_moved
from tests.rig import SITE, sections


@pytest.fixture
def upgraded(rig):
    """With the clock at an hour after the state was made."""
    archive = Path(__file__).with_name("format-1.tar.xz")
    subprocess.run(["tar", "-xf", archive, "-C", rig.folder], check=True)
    if rig.runtime.account:
        subprocess.run(["chown", "-R", ":".join(rig.runtime.account), rig.state], check=True)
    rig.expected = json.loads((rig.folder / "expected.json").read_text())
    # A title that is the query now counts for more. The others keep their order.
    rig.expected["found"].remove("/law/")
    rig.expected["found"].insert(0, "/law/")
    rig.cli = clock_moved(rig.cli, round(rig.expected["made"] + 3600 - time.time()))
    rig.settings["sites"][SITE]["origin"] = f"http://{SITE}"
    rig.write(sections()).configure()
    return rig


def found(rig):
    return [result["url"] for result in rig.cli.json("search", "law")["results"]]


def test_everything_reads_as_before_with_no_run_in_between(upgraded):
    cli, expected = upgraded.cli, upgraded.expected
    assert cli.lines("sessions") == expected["sessions"]
    assert cli.json("profiles") == expected["profiles"] and found(upgraded) == expected["found"]
    (answer,) = cli.lines("recommend", input='{"current": ["/art/"]}')
    assert [page["path"] for page in answer["pages"]] == expected["suggested"]
    assert "is shown" in cli("explain", "/law/") and "damaged" not in cli.run("status").stdout
    assert (
        cli.json("import", "-", input=(upgraded.folder / "access.log").read_text())["new_events"]
        == 0
    )
    assert "Erased 2 events" in cli("forget", "--cookie", expected["cookie"])


def test_the_crawl_and_the_profile_ids_carry_over_while_the_site_is_down(upgraded):
    def ids(profiles):
        return {profile["label"]: profile["id"] for profile in profiles["profiles"]}

    for _ in range(4):
        assert upgraded.mine()["public_pages"] == 22
    assert ids(upgraded.cli.json("profiles")) == ids(upgraded.expected["profiles"])
    assert found(upgraded) == upgraded.expected["found"]

    (upgraded.docroot / "law/3.html").unlink()
    upgraded.apache.start()
    assert upgraded.mine()["public_pages"] == 21


def test_its_pages_lapse_like_any_others(upgraded):
    upgraded.cli = clock_moved(
        Command(upgraded.runtime.command(upgraded.config)),
        round(upgraded.expected["made"] + 37 * 3600 - time.time()),
    )
    assert found(upgraded) == []
