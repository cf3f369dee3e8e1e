import os
import shutil
import tempfile
from contextlib import ExitStack, closing

import hypothesis
import pytest
from hypothesis.configuration import set_hypothesis_home_dir

from apache_adaptive.admin.private_apache import find_apache, unprivileged_runtime
from apache_adaptive.backend import open_store
from tests.logs_by_hand import FIREFOX, Command
from tests.rig import SITE, Rig, open_folder
from tests.web.handler import Handler

_scratch = tempfile.TemporaryDirectory()
set_hypothesis_home_dir(_scratch.name)  # Not the checkout, where root would own the files.
hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=80
)
hypothesis.settings.load_profile("seeded")

# The fixtures that need Apache, PostgreSQL or Chromium.
_SYSTEM_FIXTURES = {"runtime", "cluster", "chromium"}
# `make check` does not even import these.
_SYSTEM_FOLDERS = {"apache", "farm", "packaging"}


def pytest_collection_modifyitems(items):
    for item in items:
        if _SYSTEM_FIXTURES & set(item.fixturenames) or item.path.parent.name in _SYSTEM_FOLDERS:
            item.add_marker("system")
        if "runtime" in item.fixturenames:
            item.add_marker("mod_wsgi")


@pytest.fixture
def cli(tmp_path):
    """The command, with its settings in tmp_path/config.yaml and its state in tmp_path/state."""
    return Command.in_folder(tmp_path)


@pytest.fixture
def crawled(tmp_path, monkeypatch):
    """Takes pages by their paths, and gives the handler for that site once it has been crawled."""
    return Handler(tmp_path, monkeypatch).with_pages


@pytest.fixture(scope="session")
def runtime():
    os.umask(0o022)
    find_apache()
    folder = open_folder()
    yield unprivileged_runtime(folder)
    shutil.rmtree(folder)


@pytest.fixture
def rig(runtime):
    rig = Rig(runtime)
    yield rig
    if rig.apache and rig.apache.error_log.exists():
        print(rig.apache.error_log.read_text(errors="replace")[-4000:])  # Shown on a failure.
    rig.close()


@pytest.fixture(scope="session")
def cluster():
    from tests.postgres import Postgres  # `make check` runs without libpq.

    with Postgres() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import sync_playwright  # `make check` runs without it.

    program = shutil.which("chromium")
    assert program, "Chromium is not installed"
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        names = f"--host-resolver-rules=MAP {SITE} 127.0.0.1"
        arguments = [*quiet, names, "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=program, args=arguments)
        yield browser
        browser.close()


@pytest.fixture
def tab(chromium):
    """A page in a fresh profile. Headless Chromium's own user agent would count as a robot."""
    context = chromium.new_context(user_agent=FIREFOX)
    yield context.new_page()
    context.close()


@pytest.fixture
def connect(settings):
    """Opens the store of the test's own `settings` again, as another process would."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(open_store(settings)))


@pytest.fixture
def store(connect):
    return connect()
