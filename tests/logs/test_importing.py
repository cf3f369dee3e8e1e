import bz2
import gzip
import lzma
import random
import shutil
import subprocess
import time

import pytest

from tests.logs_by_hand import FIREFOX, Command, eventually, line, visits

SESSIONS = [["/a/", "/a/1.html"], ["/b/", "/b/2.html", "/b/"]]
LOG = visits(SESSIONS)


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(LOG.encode()),
        bz2.compress(LOG.encode()),
        lzma.compress(LOG.encode()),
        b"\xef\xbb\xbf" + LOG.replace("\n", "\r\n\r\n").encode(),
        LOG.rstrip().encode(),
        "".join(reversed(LOG.splitlines(True))).encode(),
    ],
    ids=["gzip", "bzip2", "xz", "windows", "no final newline", "out of order"],
)
def test_files_as_they_are_really_saved(cli, tmp_path, content):
    (tmp_path / "log").write_bytes(content)
    assert cli.json("import", tmp_path / "log")["skipped"] == {}
    assert cli.json("import", "-", input=content)["new_events"] == 0
    assert cli.sessions() == SESSIONS


def test_views_within_one_second_keep_their_order(cli):
    cli("import", "-", input=line("/z") + line("/a") + line("/m"))
    assert cli.sessions() == [["/z", "/a", "/m"]]


def test_large_log_read_by_workers_is_whole(cli):
    rng = random.Random(0)
    sessions = [[f"/{rng.randrange(99)}.html" for _ in range(4)] for _ in range(6000)]
    assert cli.json("import", "-", input=visits(sessions))["page_views"] == 24_000
    assert cli.sessions() == sessions


def test_bad_lines_are_counted_by_reason(cli):
    text = LOG + "nonsense\n" + line("/cut")[:-30] + "\n" + line("/", 0, start=time.time() + 99_999)
    text += line("/", agent="curl/8") + line("/a.css") + line("/", status=500) + "\0" * 5000 + "\n"
    reasons = {"unreadable": 3, "impossible date": 1, "robot": 1, "asset": 1, "error": 1}
    assert cli.json("import", "-", input=text)["skipped"] == reasons


def test_empty_file_is_fine_and_an_unreadable_one_shows_its_line(cli, tmp_path):
    assert cli.json("import", "-")["lines"] == 0
    (tmp_path / "error.log").write_text("[Thu Oct 09] [core:notice] started\n")
    (tmp_path / "good.log").write_text(LOG)
    done = cli.run("import", tmp_path / "error.log", tmp_path / "good.log")
    assert done.returncode == 1 and "[core:notice] started" in done.stderr
    assert "--log-format" in done.stderr and cli.sessions() == SESSIONS


def test_truncated_archive_keeps_what_can_be_read(cli):
    packed = gzip.compress(visits([[f"/{n}"] for n in range(3000)]).encode())
    done = cli.run("import", "-", input=packed[: len(packed) // 2])
    assert done.returncode == 1 and "only in part" in done.stderr
    assert 1000 < len(cli.sessions()) < 3000


def test_hints(cli):
    crowd = "".join(
        line(f"/index.php?id={n}", n, "10.0.0.1", agent=f"{FIREFOX}{n}") for n in range(30)
    )
    said = cli.run("import", "-", input=crowd).stderr
    assert "pages.keep_query: [id]" in said and "10.0.0.1" in said and "sessions.retention" in said
    assert cli.run("import", "-", input=visits(SESSIONS, start=time.time() - 999)).stderr == ""


def test_vhosts_are_kept_apart(cli, tmp_path):
    text = "a.example:80 " + line("/1") + "B.example " + line("/2") + "../x " + line("/3")
    assert cli.json("import", "-", input=text)["skipped"] == {"other site": 1}
    assert {(s["site"], *s["pages"]) for s in cli.lines("sessions")} == {
        ("a.example", "/1"),
        ("b.example", "/2"),
    }
    assert "--site" in cli.run("import", "-", input=line("/4")).stderr
    cli("import", "-", "--site", "b.example", input=line("/4", 9))
    assert cli.lines("sessions", "--site", "b.example")[0]["pages"] == ["/2", "/4"]


def test_cookies_tell_people_at_one_address_apart(cli):
    layout = '%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i" %{cookie}n'
    cookies = [1, 2, 1, 2, 3, 4, 5]  # The last three never come back.
    text = "".join(f"{line(f'/{n}', n)[:-1]} {c}.66418d5f0e56a\n" for n, c in enumerate(cookies))
    cli("import", "-", "--log-format", layout, input=text)
    assert cli.sessions() == [["/0", "/2"], ["/1", "/3"], ["/4", "/5", "/6"]]


def test_follow_survives_both_kinds_of_rotation(cli, tmp_path):
    log, rotated, pages = tmp_path / "access.log", tmp_path / "access.log.1", []

    def append(file, count=1):
        with file.open("a") as stream:
            for _ in range(count):
                pages.append(f"/{len(pages)}")
                stream.write(line(pages[-1], 9 * len(pages)))

    append(log, 3)
    follower = cli.start("import", "--follow", log, stdout=subprocess.PIPE)
    try:
        eventually(lambda: cli.sessions() == [pages])
        log.rename(rotated)
        append(log)
        eventually(lambda: cli.sessions() == [pages])
        append(rotated)  # An old worker finishes.
        eventually(lambda: cli.sessions() == [pages])
        append(log)
        rotated.unlink()
        shutil.copy(log, rotated)
        log.write_text("")
        append(log, 5)
        eventually(lambda: cli.sessions() == [pages])
    finally:
        follower.terminate()
    assert b"page views" in follower.communicate()[0] and follower.returncode == 0


def test_result_does_not_depend_on_the_secret(tmp_path):
    rng, results = random.Random(0), []
    log = visits(
        [[f"/{rng.randrange(4)}/{rng.randrange(9)}" for _ in range(3)] for _ in range(300)]
    )
    for name in "ab":
        (tmp_path / name).mkdir()
        cli = Command.in_folder(tmp_path / name)
        cli("import", "-", input=log)
        cli("mine")
        results.append(cli.json("profiles"))
    assert results[0] == results[1]


def test_pdf_read_in_ranges_is_one_view(cli):
    ranges = "".join(line("/paper.pdf", 9 + n // 9, status=206) for n in range(40))
    cli("import", "-", input=line("/") + ranges)
    assert cli.sessions() == [["/", "/paper.pdf"]]
