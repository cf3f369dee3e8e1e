import pytest

from apache_adaptive.web import suggestions
from tests.web.handler import COOKIE


def test_unknown_path_and_unknown_vhost_are_not_found(handler):
    assert handler.get("/nothing").status == 404
    assert handler.get("/", SERVER_NAME="elsewhere").status == 404


def test_wrong_method_is_told_the_right_ones(handler):
    assert handler.post("/fragment").header("Allow") == "GET, HEAD"
    refusal = handler.get("/forget")
    assert (refusal.status, refusal.header("Allow")) == (405, "POST")


def test_head_has_the_length_but_no_body(handler):
    head = handler.request("HEAD", "/")
    assert head.text == ""
    assert int(head.header("Content-Length")) == len(handler.get("/").text.encode())


@pytest.mark.parametrize("target", ["/", "/fragment", "/suggestions.json", "/search?q=art"])
def test_no_cache_may_keep_a_personal_answer(handler, target):
    reply = handler.get(target, COOKIE)
    assert reply.status == 200
    assert (reply.header("Cache-Control"), reply.header("Vary")) == ("private, no-store", "Cookie")


def test_a_crash_is_a_plain_503_and_nothing_in_an_include(handler, monkeypatch):
    def crash(*_):
        raise RuntimeError("a secret detail")

    monkeypatch.setattr(suggestions, "_select", crash)
    reply = handler.get("/fragment")
    assert (reply.status, reply.text) == (503, "Service Unavailable\n")
    assert reply.header("Adaptive-Outcome") == "failed"
    included = handler.get("", SCRIPT_NAME="/adaptive/fragment", SERVER_PROTOCOL="INCLUDED")
    assert (included.status, included.text) == (200, "")


@pytest.mark.parametrize("variables", [{}, {"REMOTE_USER": "ann"}, {"adaptive_operator": "1"}])
def test_report_needs_both_a_login_and_the_grant(handler, variables):
    assert handler.get("/report", **variables).status == 403
