from contextlib import ExitStack, closing

import pytest

from apache_adaptive.backend import open_store
from apache_adaptive.config import Settings
from tests.postgres import Postgres


@pytest.fixture(scope="session")
def cluster():
    with Postgres() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    if request.param == "sqlite":
        return Settings(state_dir=tmp_path)
    return Settings(state_dir=tmp_path, store=request.getfixturevalue("cluster").new_database())


@pytest.fixture
def connect(settings):
    """Opens the same store again, as another process would."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(open_store(settings)))


@pytest.fixture
def store(connect):
    return connect()
