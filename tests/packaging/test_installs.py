"""Installed outside the checkout, the demo still has its snippets, templates and static files."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.apache.test_demo import check_demo
from tests.logs_by_hand import Command

pytestmark = pytest.mark.packaging

PROJECT = Path(__file__).parents[2]


def run(*command):
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_demo_works_when_installed(source, tmp_path):
    clone = tmp_path / "clone"
    run("git", "clone", "--quiet", PROJECT, clone)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, clone)  # By way of the sdist.
    requirement = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+file://{clone}"
    run("/usr/bin/python3", "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "--quiet", requirement)
    messages = check_demo(Command([tmp_path / "venv/bin/apache-adaptive"]))
    assert "embedded" not in messages
