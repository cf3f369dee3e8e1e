import os
import random
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from apache_adaptive.backend import open_store
from apache_adaptive.config import Settings
from apache_adaptive.logs.opt_out_list import OptOuts, expire_opt_outs, read_opt_outs
from apache_adaptive.logs.visitor_keys import VisitorKeys
from apache_adaptive.pipe.buffer import PipeBuffer
from apache_adaptive.units import DAY_US, now_us
from tests.logs_by_hand import FIREFOX, eventually

pytestmark = pytest.mark.slow


def piped(path, at=None, cookie="1.66418d5f0e56a", skip="-", kind="text/html", status=200):
    fields = [
        "1",
        at or now_us(),
        "www.example.edu",
        "192.0.2.1",
        "-",
        status,
        "-",
        f"{cookie} -",
        skip,
    ]
    return (
        "\t".join(map(str, [*fields, f"GET {path} HTTP/1.1", FIREFOX, kind, "-"])).encode() + b"\n"
    )


def stored(tmp_path):
    with closing(open_store(Settings(state_dir=tmp_path / "state"))) as store:
        days = store.revisions().get("www.example.edu", {}).items()
        chunks = (store.read("www.example.edu", day, 0, revision.number) for day, revision in days)
        return {event[2] for day in chunks for chunk in day for event in chunk}


def test_only_wanted_documents_are_stored(cli, tmp_path):
    lines = [
        *(piped("/page"), piped("/paper", kind="application/pdf"), piped("/api/v1/docs")),
        *(piped("/data", kind="application/json"), piped("/data", kind="-", status=304)),
        *(piped("/private", skip="off"), piped("/maybe", skip="prefetch"), b"2\tnonsense\n"),
    ]
    cli("pipe", input=b"".join(lines))
    assert stored(tmp_path) == {"/page", "/paper", "/api/v1/docs"}
    everything = b"".join(file.read_bytes() for file in tmp_path.rglob("*.sqlite*"))
    assert b"192.0.2.1" not in everything and b"66418d5f0e56a" not in everything


def test_drain_keeps_reading_when_nobody_takes_and_counts_what_it_drops():
    source, sink = os.pipe()
    buffer = PipeBuffer(source, capacity=2 << 20)
    with open(sink, "wb") as stream:
        for _ in range(100):
            stream.write((b"x" * 99 + b"\n") * 1000)
    buffer.wait_until_closed(30)
    kept = b"".join(iter(buffer.take, None))
    assert 0 < len(kept) <= 2 << 20 and kept.count(b"\n") + buffer.dropped == 100_000
    os.close(source)


def test_views_wait_out_a_broken_config_and_a_locked_store(cli, tmp_path):
    (tmp_path / "config.yaml").write_text("sessions: [broken")
    consumer = cli.start("pipe", stdin=subprocess.PIPE, bufsize=0)
    consumer.stdin.write(piped("/first"))
    eventually(lambda: "the pipe cannot store views" in cli.run("status").stdout)
    (tmp_path / "config.yaml").write_text("")
    eventually(lambda: stored(tmp_path) == {"/first"})

    with closing(sqlite3.connect(next(tmp_path.glob("state/store/2*.sqlite")))) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        consumer.stdin.write(piped("/second"))
        eventually(lambda: "locked" in cli.run("status").stdout)
    consumer.communicate()
    assert stored(tmp_path) == {"/first", "/second"}


def test_corrupt_day_is_set_aside_and_recording_goes_on(cli, tmp_path):
    cli("pipe", input=piped("/lost"))
    day = next(tmp_path.glob("state/store/2*.sqlite"))
    day.write_bytes(b"garbage" * 999)
    cli("pipe", input=piped("/kept"))
    assert stored(tmp_path) == {"/kept"} and day.with_suffix(".sqlite.damaged").exists()


def test_kill_at_random_moments_loses_no_committed_view(cli, tmp_path):
    rng, committed = random.Random(0), set()
    for attempt in range(12):
        consumer = cli.start("pipe", stdin=subprocess.PIPE, bufsize=0)
        stop_at, number = time.monotonic() + rng.uniform(0.05, 0.5), 0
        while time.monotonic() < stop_at or (attempt == 11 and not committed):
            cookies = (f"{rng.getrandbits(32):x}.66418d5f0e56a" for _ in range(50))
            days = (now_us() - rng.randrange(3) * 86_400_000_000 for _ in range(50))
            consumer.stdin.write(
                b"".join(map(piped, (f"/{attempt}/{number + n}" for n in range(50)), days, cookies))
            )
            number += 50
            committed |= stored(tmp_path) if rng.random() < 0.1 else set()
        consumer.kill()
        consumer.communicate()
        assert committed <= stored(tmp_path)
    assert not list(tmp_path.rglob("*.damaged"))
    for file in tmp_path.rglob("*.sqlite"):
        with closing(sqlite3.connect(file)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_those_who_opt_out_are_noticed_even_in_lines_that_are_dropped(tmp_path):
    source, sink = os.pipe()
    buffer, opt_outs = PipeBuffer(source, capacity=0), OptOuts()
    buffer.observe(opt_outs.observe)
    with open(sink, "wb") as stream:
        stream.write(piped("/a", skip="off") + piped("/b").replace(b"192.0.2.1", b"192.0.2.2"))
    buffer.wait_until_closed(30)
    os.close(source)
    keys = VisitorKeys(settings := Settings(state_dir=tmp_path))
    opt_outs.save(settings, keys)
    expected = {keys.of_address("192.0.2.1", agent) for agent in (FIREFOX, "")}
    assert buffer.dropped == 2 and read_opt_outs(tmp_path) == expected
    expire_opt_outs(tmp_path, now_us() // DAY_US + 1)
    assert read_opt_outs(tmp_path) == set()
