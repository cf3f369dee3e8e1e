import os
import time
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apache_adaptive.errors import InputError
from apache_adaptive.logs.formats import compile_format, hide_escaped_quotes, usual_format
from apache_adaptive.logs.request_lines import unescaped

MOMENT = datetime(2025, 10, 9, 14, 3, 7, 123456, UTC)
moments = st.datetimes(
    datetime(1995, 1, 1),
    datetime(2060, 1, 1),
    timezones=st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters))),
)
any_bytes = st.text(st.characters(max_codepoint=255), max_size=40)
TIMES = {
    "%t": lambda t: f"[{t:%d/%b/%Y:%H:%M:%S %z}]",
    "%{sec}t": lambda t: str(int(t.timestamp())),
    "%{%FT%T%z}t": lambda t: f"{t:%Y-%m-%dT%H:%M:%S%z}",
    "[%{%d %B %Y %T}t %{end:%z}t]": lambda t: f"[{t:%d %B %Y %H:%M:%S %z}]",
    "%{%a, %e %b %y %I:%M:%S %p %z}t": lambda t: f"{t:%a, %e %b %y %I:%M:%S %p %z}",
}


def escaped(text):
    """As Apache writes a field."""
    named = {
        '"': '\\"',
        "\\": "\\\\",
        "\b": "\\b",
        "\n": "\\n",
        "\r": "\\r",
        "\t": "\\t",
        "\v": "\\v",
    }
    return "".join(named.get(c) or (c if " " <= c <= "~" else f"\\x{ord(c):02x}") for c in text)


def fields(log_format, line):
    match = log_format.pattern.match(hide_escaped_quotes(line))
    assert match, line
    return match.groupdict() | {"time": log_format.parse_time(match["time"])}


@given(st.data(), moments, any_bytes, any_bytes, st.ip_addresses(), st.sampled_from(" \t|"))
def test_random_formats_round_trip(data, moment, target, agent, address, separator):
    moment, clock = moment.replace(microsecond=0), data.draw(st.sampled_from(sorted(TIMES)))
    parts = {
        "%a": str(address),
        clock: TIMES[clock](moment),
        '"%r"': f'"GET /{escaped(target)} HTTP/1.1"',
        "%>s": "200",
        '"%{User-agent}i"': f'"{escaped(agent)}"',
    }
    extras = {
        "%v": "www.example.edu",
        "%D": "17",
        "%b": "-",
        "%l": "-",
        "id=%L": "id=x7",
        "100%%": "100%",
    }
    extras |= {'"%!200,304{Referer}i"': f'"{escaped(agent[::-1])}"', "%{SSL_PROTOCOL}x": "TLSv1.3"}
    parts |= {key: extras[key] for key in data.draw(st.sets(st.sampled_from(sorted(extras))))}
    order = data.draw(st.permutations(sorted(parts)))
    pasted = separator.join(order).replace('"', '\\"').replace("\t", "\\t")
    found = fields(
        compile_format(f'LogFormat "{pasted}" mine'), separator.join(map(parts.get, order))
    )
    assert found["time"] == moment.timestamp() * 1e6
    assert (found["address"], found["status"]) == (str(address), "200")
    assert unescaped(found["request"]) == f"GET /{target} HTTP/1.1"
    assert unescaped(found["agent"]) == agent


@pytest.mark.parametrize("vhost", ["", "www.example.edu ", "www.example.edu:443 ", "127.0.1.1:80 "])
@pytest.mark.parametrize(
    "client", ["192.0.2.1", "2001:db8::1", "host.example.net", "192.0.2.1, 10.0.0.1"]
)
@pytest.mark.parametrize("user", ["-", "user1", "first last"])
@pytest.mark.parametrize("tail", ["", ' "-" "Agent"', ' "-" "Agent" 42 "x"'])
def test_usual_formats_are_recognised(vhost, client, user, tail):
    line = f'{vhost}{client} - {user} [09/Oct/2025:16:03:07 +0200] "GET / HTTP/1.1" 200 5{tail}'
    found = fields(usual_format(), line)
    assert (found["vhost"], found["address"], found["user"]) == (
        vhost.strip() or None,
        client,
        user,
    )
    assert found["agent"] == ("Agent" if tail else None)
    assert found["time"] == int(MOMENT.timestamp()) * 1e6


@pytest.mark.parametrize(
    ("layout", "text", "microseconds"),
    [
        ("%{usec}t", "1760018587123456", 123456),
        ("%{msec}t", "1760018587123", 123000),
        ("[%{%d/%b/%Y %T}t.%{msec_frac}t %{%z}t]", "[09/Oct/2025 10:03:07.123 -0400]", 123000),
        ("%{%d.%b.%Y_%T_%Z}t", "09.Okt.2025_14:03:07_UTC", 0),
        ("%t", "[09/OCT/2025:14:03:07 +0000]", 0),
        ("%t", "[2025-10-09T14:03:07Z]", 0),
    ],
)
def test_time_spellings(layout, text, microseconds):
    found = fields(compile_format(f'%h {layout} "%r" %>s'), f'a {text} "GET / HTTP/1.1" 200')
    assert found["time"] == int(MOMENT.timestamp()) * 1_000_000 + microseconds


def test_time_without_a_zone_is_this_machines(monkeypatch):
    monkeypatch.setitem(os.environ, "TZ", "TEST-3")
    time.tzset()
    try:
        found = fields(
            compile_format("%h %{%F %T}t %m %U%q %s"), "a 2025-10-09 17:03:07 GET /x?y=1 200"
        )
    finally:
        monkeypatch.undo()
        time.tzset()
    assert (found["time"], found["path"], found["query"]) == (
        int(MOMENT.timestamp()) * 1e6,
        "/x",
        "?y=1",
    )


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("combind", "not a known log format"),
        ('%h "%r" %>s', "no complete date and time"),
        ('%h %{%T}t "%r" %>s', "no complete date and time"),
        ("%h %t %>s", "needs %r or %U"),
        ('%h %t "%r" %>s %J', "unknown directive"),
        ('%h %{%G-%V}t "%r" %>s', "time code %G"),
    ],
)
def test_unusable_format_says_why(text, remedy):
    with pytest.raises(InputError, match=remedy):
        compile_format(text)
