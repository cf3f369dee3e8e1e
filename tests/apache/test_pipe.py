"""The log pipe must never hurt the site."""

import os
import re
import signal
import socket
import sqlite3
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

from apache_adaptive.logs.opt_out_list import read_opt_outs
from apache_adaptive.pipe.status import read_pipe_statuses
from tests.logs_by_hand import FIREFOX, eventually, line
from tests.rig import SITE, sections

HEADERS = {"Host": SITE, "User-Agent": FIREFOX}


def hammer(rig, count, name="load", padding="", midway=lambda _: None):
    """Requests for pages that all differ, over connections that a reload may close.

    Returns how often each was sent.
    """
    connection, sent = HTTPConnection("127.0.0.1", rig.port, timeout=15), Counter()
    for number in range(count):
        midway(number)
        path = f"/any/{name}-{number}"
        for _ in range(3):
            try:
                sent[path] += 1
                connection.request("GET", f"{path}?{padding}", headers=HEADERS)
                response = connection.getresponse()
                response.read()
                break
            except ConnectionError:
                connection.close()
        else:
            pytest.fail(f"no answer to {path}")
        assert response.status == 200
    connection.close()
    return sent


@pytest.fixture
def site(rig):
    rig.vhost = "AliasMatch ^/any/ @DOCROOT@/index.html\nMaxKeepAliveRequests 0"
    return rig.write(sections())


def test_50000_requests_across_ten_reloads_are_stored_exactly_once(site):
    site.start()

    def reload_now_and_then(number):
        if number % 1250 == 600:
            site.apache.reload()

    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(hammer, site, 12_500, "a", midway=reload_now_and_then)]
        jobs += [pool.submit(hammer, site, 12_500, name) for name in "bcd"]
        sent = sum((job.result() for job in jobs), Counter())
    assert len(sent) == 50_000
    eventually(lambda: len({event[2] for event in site.events()}) >= len(sent))
    site.apache.stop()
    eventually(lambda: not site.descendants("-m apache_adaptive"))  # Nothing more can arrive.
    stored = Counter(event[2] for event in site.events())
    lost, doubled = sent.keys() - stored.keys(), stored - sent
    assert not lost and not doubled


@pytest.mark.parametrize("fault", ["locked store", "full disk", "broken config"])
def test_site_answers_and_status_reports_drops(site, fault, request):
    if fault == "full disk":
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", site.state], check=True)
        request.addfinalizer(lambda: subprocess.run(["umount", "-l", site.state], check=True))
        subprocess.run(["chown", ":".join(site.runtime.account), site.state], check=True)
    site.start().visitor().browse("/")
    eventually(site.events)
    settings, filler = site.config.read_text(), site.state / "filler"
    with closing(sqlite3.connect(next(site.state.glob("store/2*.sqlite")))) as lock:
        if fault == "locked store":
            lock.execute("BEGIN EXCLUSIVE")
        elif fault == "full disk":
            subprocess.run(["dd", "if=/dev/zero", f"of={filler}"], capture_output=True)
        else:
            site.config.write_text("mining: {clusters: many}")
            (site.state / "last-good-config.yaml").unlink()
            site.apache.reload()
        with ThreadPoolExecutor(2) as pool:  # More than the buffer holds.
            list(pool.map(lambda name: hammer(site, 9000, name, '"' * 1000), "ab"))
        eventually(
            lambda: re.search(
                r"the pipe dropped [1-9]", site.cli.run("--state-dir", site.state, "status").stdout
            )
        )
    assert 1 <= site.apache.error_log.read_text().count("log lines dropped so far") <= 3

    filler.unlink(missing_ok=True)
    site.config.write_text(settings)
    if fault == "full disk":
        subprocess.run(["mount", "-o", "remount,size=100m", site.state], check=True)
    eventually(lambda: site.visitor().browse("/art/") and "/art/" in {e[2] for e in site.events()})


@pytest.mark.parametrize("missing", ["python", "user"])
def test_site_starts_reloads_and_answers_with_the_program_missing(site, missing):
    broken = {
        "python": "Define ADAPTIVE_PIPE /no/such/program",
        "user": "Define ADAPTIVE_AS_USER false",
    }
    site.before_snippet = broken[missing]
    site.start()
    hammer(site, 3000)
    site.apache.reload()
    hammer(site, 3000)
    assert ("views are dropped" in site.apache.error_log.read_text()) or missing == "user"


def test_killed_consumer_comes_back_and_nothing_runs_as_root(site):
    site.start().visitor().browse("/")
    eventually(site.events)
    processes = site.descendants("-m apache_adaptive")
    assert len(processes) >= 2 and all(Path(f"/proc/{pid}").stat().st_uid for pid in processes)
    for pid in set(processes) - set(site.descendants("/bin/sh")):
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: site.visitor().browse("/art/") and "/art/" in {e[2] for e in site.events()})


def test_lines_stay_under_4096_bytes_whatever_the_request(site):
    copy = site.state / "copy"
    site.before_snippet = f'Define ADAPTIVE_PIPE "cat >>{copy}"'
    site.settings["logs"] = {"trusted_proxies": ["127.0.0.1"]}
    site.start()
    for filler in (b'"', b"\\", b"\xff"):
        for length in (1090, 8000):
            names = (b"User-Agent", b"X-Forwarded-For", b"Cookie", b"Sec-Purpose", b"Referer")
            headers = b"".join(b"%s: adaptive_id=%s\r\n" % (name, filler * 8000) for name in names)
            with socket.create_connection(("127.0.0.1", site.port)) as link:
                link.sendall(b"GET /any/?%s HTTP/1.0\r\n%s\r\n" % (filler * length, headers))
                assert link.recv(100)
    site.visitor().browse("/art/")
    eventually(lambda: b"/art/" in copy.read_bytes())
    assert 2500 < max(map(len, copy.read_bytes().splitlines())) < 4000


def test_importing_a_period_that_the_pipe_recorded_adds_nothing(site):
    site.start()
    site.visitor().browse("/art/", "/art/1.html")
    site.visitor(Sec_GPC="1").browse("/law/", "/law/1.html")
    eventually(lambda: site.cli.sessions() == [["/art/", "/art/1.html"]])
    eventually(lambda: site.tallies().get("opted out") == 2)
    assert site.cli.json("import", site.access_log)["skipped"] == {"recorded by the pipe": 4}
    assert site.cli.sessions() == [["/art/", "/art/1.html"]]


def test_stuck_handler_does_not_hold_up_static_files(site):
    site.start().visitor().browse("/adaptive/")
    daemons = site.descendants("(wsgi:")
    for pid in daemons:
        os.kill(pid, signal.SIGSTOP)
    try:
        with ThreadPoolExecutor(60) as pool:
            waiting = [pool.submit(site.visitor().get, "/adaptive/") for _ in range(60)]
            hammer(site, 200)
            assert not all(job.done() for job in waiting)
            # Apache replaces a stopped daemon, and the new one may answer a late request.
            assert {job.result().status for job in waiting} - {200} in ({503}, {504}, {503, 504})
    finally:
        for pid in daemons:
            os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize("mode", ["always", "consent"])
def test_importing_a_gap_leaves_out_those_who_have_declined(site, mode):
    site.settings["cookie"] = {"mode": mode}
    agents = {how: f"{FIREFOX} {how}/1" for how in ("gpc", "button", "ordinary")}
    site.start().visitor(User_Agent=agents["gpc"], Sec_GPC="1").browse("/")
    form = {"Origin": f"http://{SITE}", "Cookie": "consent=yes"}
    site.visitor(User_Agent=agents["button"]).request("POST", "/adaptive/forget", form, "opt_out=1")
    eventually(lambda: len(read_opt_outs(site.state)) == 3)
    gap = (line(f"/{how}", 60, "127.0.0.1", agent=agents[how], start=time.time()) for how in agents)
    site.cli("import", "-", input="".join(gap))
    assert site.cli.sessions() == ([["/ordinary"]] if mode == "always" else [])


def test_consumer_writes_again_once_permissions_are_restored(site):
    site.start().visitor().browse("/")
    eventually(site.events)
    site.apache.stop()
    eventually(lambda: not site.descendants("-m apache_adaptive"))
    subprocess.run(["chmod", "a-w", *site.state.glob("store/*.sqlite*")], check=True)
    site.apache.error_log.unlink()
    site.apache.start()
    site.visitor().browse("/art/")
    eventually(lambda: "readonly" in site.apache.error_log.read_text())
    subprocess.run(["chmod", "-R", "u+w", site.state], check=True)
    eventually(lambda: "/art/" in {event[2] for event in site.events()})


def test_a_stopped_consumer_is_reported_and_the_service_resumes_it(site):
    site.start().visitor().browse("/")
    eventually(site.events)
    (consumer,) = (each.pid for each in read_pipe_statuses(site.state) if each.running)
    os.kill(consumer, signal.SIGSTOP)
    try:
        done = site.cli.run("status")
        assert done.returncode == 2 and "has been stopped by a signal" in done.stdout
        site.visitor().browse("/art/")
        site.watch()
        eventually(lambda: "/art/" in {event[2] for event in site.events()})
    finally:
        os.kill(consumer, signal.SIGCONT)


def test_a_secret_that_changes_under_the_consumer_is_reported(site):
    site.start().visitor().browse("/")
    eventually(site.events)
    secret = (site.state / "secret").read_text()
    (site.state / "secret").write_text("another secret of some length")
    done = site.cli.run("status")
    assert done.returncode == 2 and "has changed under the pipe consumer" in done.stdout
    (site.state / "secret").write_text(secret)
    assert "secret" not in site.cli.run("status").stdout


def test_lines_that_no_consumer_saw_are_imported_only_with_a_cookie(site):
    layout = '%h %l %u %t "%r" %>s %b %{adaptive_id}C'
    site.before_snippet = "Define ADAPTIVE_PIPE /no/such/program"
    site.vhost += f"\nCustomLog @FOLDER@/cookies.log '{layout}'"
    site.start().visitor(Sec_GPC="1").browse("/law/", "/law/0.html")
    visitor = site.visitor().browse("/", "/art/")
    # Apache logs after it has answered, and within a second only the log's order counts.
    eventually(lambda: "GET /art/ " in (site.folder / "cookies.log").read_text())
    visitor.browse("/art/0.html")
    eventually((site.state / "unread.v1").exists)
    site.apache.stop()
    assert site.cli.json("import", site.access_log)["skipped"] == {"opted out, or may have": 5}
    site.cli("import", site.folder / "cookies.log", "--log-format", layout)
    assert site.cli.sessions() == [["/art/", "/art/0.html"]]
