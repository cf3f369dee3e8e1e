import pytest

from tests.web.handler import Handler


@pytest.fixture
def handler(tmp_path, monkeypatch):
    """The handler for a small crawled site, whose visitors each read one of three sections."""
    return Handler(tmp_path, monkeypatch).with_sections().mine()
