"""The site outlives a handler that hangs, and the handler comes back by itself."""

import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from tests.logs_by_hand import eventually
from tests.rig import SITE, html, sections

SMALL_PREFORK = "StartServers 10\nMinSpareServers 10\nMaxSpareServers 11\nMaxRequestWorkers 10"


@contextmanager
def stopped_daemons(rig):
    daemons = rig.descendants("(wsgi:")
    for pid in daemons:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in set(daemons) & set(rig.descendants("(wsgi:")):
            os.kill(pid, signal.SIGCONT)


def test_a_small_prefork_server_keeps_serving(rig):
    rig.modules, rig.server = "mpm_prefork", SMALL_PREFORK
    rig.write(sections()).start().mine()
    eventually(lambda: rig.cli.json("status")["consumers"])

    def view(number):
        """A page and then its widget. Returns when the view began, and how long the page took."""
        time.sleep(max(0, start + number / 20 - time.monotonic()))
        visitor, began = rig.visitor(), time.monotonic()
        visitor.browse("/art/0.html")
        took = time.monotonic() - began
        visitor.get("/adaptive/fragment?page=/art/0.html")
        return began - start, took

    with stopped_daemons(rig), ThreadPoolExecutor(200) as pool:
        start = time.monotonic()
        views = list(pool.map(view, range(400)))
        assert max(took for began, took in views if began >= 10) < 1
        status = rig.cli.run("status")
        assert status.returncode == 2 and "the handler for suggestions has hung" in status.stdout
        eventually(lambda: "/art/1.html" in rig.visitor().get("/adaptive/fragment?limit=50").text)
    assert "has hung" not in rig.cli.run("status").stdout


def test_pages_with_a_server_side_include_are_spared_too(rig):
    rig.vhost = "<Directory @DOCROOT@>\nInclude @CONF@/include.conf\n</Directory>"
    included = html("Included", '<!--#include virtual="/adaptive/fragment" -->')
    rig.write(sections() | {"ssi.html": included}).start().mine()
    eventually(lambda: rig.cli.json("status")["consumers"])
    with stopped_daemons(rig):
        rig.visitor().browse("/ssi.html")
        eventually((rig.state / "suggestions.down").exists)
        assert rig.visitor().get("/adaptive/").header("Adaptive-Outcome") == "refused"
        assert "error" not in rig.visitor().get("/ssi.html").text
    eventually(lambda: "adaptive-widget" in rig.visitor().get("/ssi.html").text)


def test_a_refusal_left_by_an_earlier_consumer_is_lifted(rig):
    (rig.state / "search.down").touch()
    rig.write(sections()).start()
    eventually(lambda: rig.visitor().get("/adaptive/search").status == 200)


def test_stalled_forms_hold_up_nobody(rig):
    rig.write(sections()).start().mine()
    visitor = rig.visitor().browse("/art/0.html")
    with ExitStack() as stack:
        for path in ["forget"] * 8 + ["opt-in", "click"] * 2:
            link = stack.enter_context(socket.create_connection(("127.0.0.1", rig.port)))
            head = f"POST /adaptive/{path} HTTP/1.1\r\nHost: {SITE}\r\nOrigin: http://{SITE}\r\n"
            link.sendall(f"{head}Content-Length: 100\r\n\r\nopt".encode())
        for _ in range(35):
            assert visitor.suggested() and visitor.get("/adaptive/search?q=art").status == 200
            time.sleep(0.2)
        assert (
            visitor.request("POST", "/adaptive/forget", {"Origin": f"http://{SITE}"}).status == 303
        )
    assert "has hung" not in rig.apache.error_log.read_text()


def test_a_site_under_maintenance_is_no_hung_handler(rig):
    rig.vhost = "<If \"-f '@FOLDER@/maintenance'\">\nRedirect 503\n</If>"
    rig.write(sections()).start().visitor().browse("/")
    eventually(rig.events)
    (rig.folder / "maintenance").touch()
    assert all(rig.visitor().get("/adaptive/fragment").status == 503 for _ in range(20))
    assert "has hung" not in rig.cli.run("status").stdout + rig.apache.error_log.read_text()
