import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager

import pytest

from apache_adaptive.admin.private_apache import free_port
from tests.logs_by_hand import Command, eventually, visits
from tests.rig import Visitor, html, sections

INSTALLED = Command([sys.executable, "-m", "apache_adaptive"])
WITHOUT_APACHE = Command(
    [
        *(sys.executable, "-c"),
        "from apache_adaptive.admin import httpd_config_reader;"
        "httpd_config_reader._MODULE_DIRS = ('/nowhere',);"
        "from apache_adaptive.cli import main; main()",
    ]
)


@contextmanager
def demo(command, *options, messages):
    port = free_port()
    process = command.start(
        "demo", "--port", port, *options, stdout=subprocess.PIPE, stderr=messages
    )
    try:
        assert process.stdout.readline() == f"Ready: http://127.0.0.1:{port}/\n".encode()
        yield lambda: Visitor(port, f"127.0.0.1:{port}")
    finally:
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == 0


def check_demo(command):
    """Returns what the demo said on standard error."""
    with tempfile.TemporaryFile("w+") as messages:
        with demo(command, messages=messages) as newcomer:
            assert len(newcomer().suggested()) == 10
            baker = newcomer().browse("/baking/", "/baking/an-everyday-loaf.html")
            eventually(
                lambda: all(page.startswith("/baking/") for page in baker.suggested("limit=4"))
            )
            assert "Weekend Guides" in baker.get("/adaptive/").text
            assert "<mark>telescope</mark>" in baker.get("/adaptive/search?q=telescopes").text
            assert baker.get("/adaptive/widget.js").status == 200
        messages.seek(0)
        return messages.read()


@pytest.mark.mod_wsgi
def test_demo_runs_on_apache():
    assert "embedded" not in check_demo(INSTALLED)


def test_demo_without_mod_wsgi_runs_embedded_and_says_so():
    assert "embedded server" in check_demo(WITHOUT_APACHE)


@pytest.mark.mod_wsgi
def test_demo_previews_a_site_with_an_old_log(tmp_path):
    files = sections() | {"law/.htaccess": "Require local", "orphan.html": html("Orphan")}
    for name, content in files.items():
        (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "site" / name).write_text(content)
    (tmp_path / "site" / "sea").rename(tmp_path / "elsewhere")
    (tmp_path / "site" / "sea").symlink_to("../elsewhere")
    (tmp_path / "site" / "dangling.html").symlink_to("nowhere.html")
    log = tmp_path / "old.log"
    log.write_text(visits([["/sea/3.html", "/law/1.html", "/orphan.html"]] * 40, start=800_000_000))
    with demo(INSTALLED, "--docroot", tmp_path / "site", "--log", log, messages=None) as newcomer:
        suggested = newcomer().suggested("limit=50")
    assert suggested[0] == "/sea/3.html"
    assert not [page for page in suggested if page.startswith(("/law/", "/orphan"))]
