import re
from pathlib import Path

import pytest

from apache_adaptive.config import Settings, load_settings
from apache_adaptive.errors import ConfigError

EXAMPLE = Path(__file__).parents[2] / "conf" / "config.yaml"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "config.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load_settings(tmp_path / "config.yaml")

    return load


def test_every_key_has_a_default(load):
    assert load("") == load("sessions:\npages: ~\nsites:") == load_settings(EXAMPLE) == Settings()


def test_example_is_valid_when_uncommented(load):
    lines = re.findall(r"(?m)^# ( *[\w.]+:(?: .*)?)$", EXAMPLE.read_text())
    settings = load("\n".join(line for line in lines if not line.startswith("run")))
    assert (
        settings.pages.keep_query == ("id",) and not settings.sites["intranet.example.edu"].enabled
    )


def test_file_as_people_type_it(load):
    clean = load(
        "sessions: {timeout: 90m}\nmining: {clusters: auto}\n"
        "pages: {keep_query: [no], unlinked: true}"
    )
    typed = '\ufeffSessions:\r\n\r\n  Timeout: "1.5 H"\r\nmining:\r\n  clusters: Auto \r\n'
    typed += "pages:\r\n  keep_query: no\r\n  unlinked: Yes"
    assert load(typed) == load(typed[1:].encode("utf-16")) == clean
    assert clean.sessions.timeout == 5400


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "sessions:\n  timeout: 30 mins",
            'sessions.timeout: "30 mins" is not a duration; write 30m, 2h or 60d (line 2)',
        ),
        ("sessions: {timeuot: 30m}", "sessions.timeuot: is not a setting; did you mean timeout?"),
        ("mining: {trim: 10}", 'mining.trim: "10" is out of range; write a number from 0 to 0.5'),
        ("mount: /a\nmount: /b", "mount: is set twice"),
        ("pages: [a]", "pages: takes lines of the form `key: value`"),
        ("pages:\n\texclude: /a", "indent with spaces (line 2)"),
        ("sessions:\n  timeout:\xa05m\n  retention: 30d", "no-break spaces"),
        (
            "sites: {a.example: {origin: a.example}}",
            'sites.a.example.origin: "a.example" is not a URL',
        ),
        ("sites: {../up: {}}", "is not a host name"),
        ("store: mysql://me:hunter2@db", "store: the value is not a store"),
        ("appearance: {words: {titel: x}}", "did you mean title?"),
        ("search: {grouping: {language: germna}}", '"germna" is not known; did you mean german?'),
        (
            "search: {engine: {url: 'http://a/?q={qery}'}}",
            "unknown placeholder {qery}; use {query}",
        ),
        ("sites: {a.example: {connect: 'a:80800'}}", '"a:80800" has no usable port'),
    ],
)
def test_mistake_names_file_key_and_remedy(load, text, message):
    with pytest.raises(ConfigError) as caught:
        load(text)
    assert message in str(caught.value) and "config.yaml: " in str(caught.value)


def test_site_overrides_only_what_it_names(load, tmp_path):
    settings = load(
        """
        sites:
          WWW.example.edu:
            origin: https://example.edu/
            aliases: [old.example]
            mining: {trim: 0}
          off.example: {enabled: no}
        mining: {clusters: 7, trim: 0.2}
        appearance: {header: top.html}
        """
    )
    site = settings.site_serving("old.example:8080")
    assert site is settings.site_serving("Example.edu") and site.name == "www.example.edu"
    assert (site.mining.clusters, site.mining.trim) == (7, 0)
    assert site.appearance.header == tmp_path / "top.html"
    assert settings.site_serving("off.example") is settings.site_serving("other.example") is None


def test_an_unknown_stemmer_is_reported_with_the_choices(load):
    with pytest.raises(ConfigError, match=r"klingon.*turkish"):
        load("search: {grouping: {method: vector, language: klingon}}")
    assert load("search: {grouping: {language: German}}").search.grouping.language == "german"
