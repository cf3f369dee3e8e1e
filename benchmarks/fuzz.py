"""Fuzzes the parsers of log formats, log lines, URLs, queries and robots.txt with atheris."""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["apache_adaptive"]):
    from apache_adaptive.config import PageSettings, Settings
    from apache_adaptive.crawler.robots_txt import RobotsTxt
    from apache_adaptive.errors import InputError
    from apache_adaptive.logs.formats import NICKNAMES, compile_format, pipe_format, usual_format
    from apache_adaptive.logs.parser import LogParser
    from apache_adaptive.pages.url_normalisation import PageRules
    from apache_adaptive.search.query import Query
    from apache_adaptive.snapshots.site_manifest import learned_parameters

import sqlite3

from tests.logs_by_hand import FIREFOX, line

FOLDER = tempfile.TemporaryDirectory()
SETTINGS = Settings(state_dir=Path(FOLDER.name), pages=PageSettings(keep_query=("id",)))
READERS = [
    LogParser(SETTINGS, layout, learned_parameters, "site")
    for layout in (usual_format(), pipe_format())
]
RULES = PageRules(SETTINGS.pages, "/adaptive")
INDEX = sqlite3.connect(":memory:")
INDEX.execute("CREATE VIRTUAL TABLE words USING fts5(body, tokenize = 'porter ascii')")
PIPED = "1\t1760000000000000\tv\t::1\t-\t200\t-\t- -\t-\t"
PIPED += f"GET /adaptive/x?page=/ HTTP/1.1\t{FIREFOX}\t-\techo"


def log_format(text: str) -> None:
    layout, _, sample = text.partition("\n")
    with suppress(InputError):
        LogParser(SETTINGS, compile_format(layout), learned_parameters, "site").read(sample)


def log_line(text: str) -> None:
    for reader in READERS:
        for events in reader.read(text).events.values():
            assert all(page.isascii() and 0 <= time < 1 << 62 for _, time, page, _, _ in events)


def url(text: str) -> None:
    if name := RULES.name(text):
        assert RULES.name(name) == name and name[1:2] not in ("/", "\\")


def query(text: str) -> None:
    text = text.encode("latin-1").decode(errors="replace")
    with suppress(InputError):
        parsed = Query.parse(text)
        if parsed.phrases:
            INDEX.execute("SELECT * FROM words WHERE words MATCH ?", (parsed.expression("AND"),))
        assert "".join(piece for piece, _ in parsed.highlighted(text)) == text


def robots_txt(text: str) -> None:
    RobotsTxt(text).allows("/a/b")


SEEDS = {
    log_format: [
        f"{NICKNAMES['combined']}\n{line('/')}",
        "%a %{%F %T}t.%{msec_frac}t %m %U%q %s\n",
    ],
    log_line: [line("/a/index.html?id=1"), PIPED],
    url: ["/a/../%7e;jsessionid=1?id=2", "http://a/b"],
    query: ['"a b" c_d'],
    robots_txt: ["User-agent: *\nDisallow: /a*b$\nCrawl-delay: 1"],
}
TARGETS = list(SEEDS)


def one_input(data: bytes) -> None:
    if data:
        TARGETS[data[0] % len(TARGETS)](data[1:].decode("latin-1"))


if __name__ == "__main__":
    (corpus := Path(FOLDER.name, "corpus")).mkdir()
    for number, target in enumerate(TARGETS):
        for at, seed in enumerate(SEEDS[target]):
            (corpus / f"{number}-{at}").write_bytes(bytes([number]) + seed.encode())
    atheris.Setup(
        [*sys.argv, "-timeout=5", f"-artifact_prefix={tempfile.gettempdir()}/", str(corpus)],
        one_input,
    )
    atheris.Fuzz()
