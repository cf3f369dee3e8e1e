import pytest

from apache_adaptive.config import Settings


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.system)])
def settings(request, tmp_path):
    if request.param == "sqlite":
        return Settings(state_dir=tmp_path)
    return Settings(state_dir=tmp_path, store=request.getfixturevalue("cluster").new_database())
