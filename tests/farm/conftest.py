from contextlib import ExitStack, closing

import pytest

from tests.farm.front_ends import front_end
from tests.logs_by_hand import Command
from tests.postgres import PASSWORD


@pytest.fixture
def database(cluster):
    yield cluster.new_database()
    cluster.start()


@pytest.fixture
def server(database, tmp_path):
    """Makes the command for one more server of the farm, with no Apache."""

    def make(name, secret="s" * 32, store=database):
        (folder := tmp_path / name).mkdir(exist_ok=True)
        (folder / "secret").write_text(secret)
        command = Command.in_folder(folder)
        (folder / "config.yaml").write_text(f"store: {store}\nsecret_file: secret\n")
        return command

    return make


@pytest.fixture
def farm(runtime, database):
    """Two real Apaches that serve the same files. Their miners are not started."""
    with ExitStack() as stack:
        rigs = [stack.enter_context(closing(front_end(runtime, database))) for _ in range(2)]
        rigs[1].docroot = rigs[0].docroot
        yield [rig.start() for rig in rigs]
        written = [*(rig.folder.glob("*.log") for rig in rigs), *(r.state.rglob("*") for r in rigs)]
        for file in (file for files in written for file in files):
            if file.name in ("error.log", "miner.log"):
                print(file, file.read_text(errors="replace")[-3000:])  # Shown on a failure.
            if file.suffix in (".log", ".json") and "snapshots" not in file.parts:
                assert PASSWORD not in file.read_text(errors="replace"), file
