import pytest

from tests.crawler.simulated_site import SimulatedSite


@pytest.fixture
def site(tmp_path, monkeypatch):
    simulated = SimulatedSite(tmp_path, monkeypatch)
    yield simulated
    simulated.restart()
