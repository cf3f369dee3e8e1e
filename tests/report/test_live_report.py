"""The live view, through real Apache."""

import fcntl
import hashlib
import json
import os
import time
from base64 import b64encode

import pytest

from tests.logs_by_hand import FIREFOX, eventually, visits
from tests.rig import SITE, sections

URLS = ("/adaptive/report", "/adaptive/report.json", "/adaptive/report.csv")
LOGIN = "AuthType Basic\nAuthName operators\nAuthUserFile @FOLDER@/users\nRequire valid-user"
GRANT = "SetEnv adaptive_operator 1"
DOCUMENTED = f'<LocationMatch "^/adaptive/report">\n{LOGIN}\n{GRANT}\n</LocationMatch>'
OPEN_VHOST = "<Location />\nRequire all granted\n</Location>"


def start(rig, vhost):
    """Returns a visitor who sends the right password."""
    digest = b64encode(hashlib.sha1(b"password").digest()).decode()
    (rig.folder / "users").write_text(f"operator:{{SHA}}{digest}\n")
    rig.vhost = vhost
    rig.write(sections()).start()
    rig.cli("import", "-", input=visits([["/art/", "/art/0.html"]] * 5, time.time() - 9000))
    return rig.visitor(Authorization=f"Basic {b64encode(b'operator:password').decode()}")


def prepared(operator, url=URLS[1]):
    return eventually(lambda: (reply := operator.get(url)).status == 200 and reply)


def age_cache(rig, seconds):
    eventually(lambda: list(rig.state.glob("sites/*/report/*.html")))
    for file in rig.state.glob("sites/*/report/*"):
        os.utime(file, (time.time() - seconds,) * 2)


@pytest.mark.parametrize(
    "vhost",
    [
        "",
        OPEN_VHOST,
        f"<Location /adaptive>\nRequire local\n{GRANT}\n</Location>",
        f"<Location />\n{LOGIN}\n</Location>",
        f"{DOCUMENTED}\n{OPEN_VHOST}",
    ],
    ids=["default", "open vhost", "local only", "members' login", "overridden login"],
)
def test_every_url_is_refused_without_both_a_login_and_the_grant(rig, vhost):
    member = start(rig, vhost)
    claims = {"Remote-User": "operator", "Adaptive-Operator": "1", "adaptive_operator": "1"}
    assert [member.get(url, claims).status for url in URLS] == [403] * 3
    assert not list(rig.state.glob("sites/*/report"))


def test_operator_waits_for_one_build_and_gets_every_format(rig):
    operator = start(rig, DOCUMENTED)
    rig.mine()
    assert [rig.visitor().get(url).status for url in URLS] == [401] * 3

    (lock := rig.state / "report.lock").touch()
    lock.chmod(0o666)
    with lock.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        waiting = operator.get(URLS[0])
        assert (waiting.status, waiting.header("Refresh")) == (202, "2")
        assert "being prepared" in waiting.text
        assert operator.get(URLS[2]).status == 503
        assert not rig.descendants("report.cache")

    page, data, table = (prepared(operator, url) for url in URLS)
    assert f"Who visits {SITE}" in page.text and 'href="report.csv"' in page.text
    assert page.header("Cache-Control") == "private, no-store"
    assert json.loads(data.text)["profiles"][0]["sessions"] == 5
    assert table.text.startswith("id,label,sessions")
    age_cache(rig, 60)
    assert operator.get(URLS[1]).text == data.text


def test_cached_report_does_not_outlive_an_erasure_or_a_delisting(rig):
    operator = start(rig, DOCUMENTED)
    rig.mine()
    assert json.loads(prepared(operator).text)["visitors"] == 5

    rig.cli("forget", "--address", "client0.example", "--agent", FIREFOX)
    age_cache(rig, 31)
    text = prepared(operator).text
    assert json.loads(text)["visitors"] == 4 and "/art/0.html" in text

    (rig.docroot / "art/0.html").unlink()
    rig.mine()
    age_cache(rig, 31)
    assert "/art/0.html" not in prepared(operator).text


def test_handler_never_mines_and_says_when_a_build_fails(rig):
    operator = start(rig, DOCUMENTED)
    assert "not been mined yet" in prepared(operator, URLS[0]).text
    assert not list(rig.state.glob("sites/*/snapshots"))

    rig.config.write_text("mining: [")  # The handler keeps its settings; a new process cannot.
    age_cache(rig, 3600)
    eventually(lambda: "could not be built" in operator.get(URLS[0]).text)
