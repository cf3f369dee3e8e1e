import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from apache_adaptive.system.files import creating, is_locked, locked, replacing, write_atomically


def names_in(folder):
    return sorted(file.name for file in folder.iterdir())


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    write_atomically(tmp_path / "file", b"old")
    with pytest.raises(ZeroDivisionError), replacing(tmp_path / "file") as draft:
        draft.write_bytes(b"ne")
        raise ZeroDivisionError
    assert (tmp_path / "file").read_bytes() == b"old" and names_in(tmp_path) == ["file"]


def test_a_reader_never_sees_part_of_a_file_whoever_is_writing(tmp_path):
    versions = [letter * 100_000 for letter in (b"a", b"b", b"c")]

    def write_and_read(number):
        write_atomically(tmp_path / "file", versions[number % 3])
        return (tmp_path / "file").read_bytes()

    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(write_and_read, range(60))) <= set(versions)
    assert names_in(tmp_path) == ["file"]


def test_the_first_to_create_a_file_wins(tmp_path):
    for content in (b"first", b"second"):
        with creating(tmp_path / "secret") as draft:
            draft.write_bytes(content)
    assert (tmp_path / "secret").read_bytes() == b"first" and names_in(tmp_path) == ["secret"]


def test_the_next_write_removes_what_a_killed_writer_left_and_nothing_else(tmp_path):
    killed_while_writing = f"""
import os, pathlib
from apache_adaptive.system.files import replacing
with replacing(pathlib.Path({str(tmp_path / "folder")!r})) as draft:
    draft.mkdir()
    (draft / "part").touch()
    os.kill(os.getpid(), {signal.SIGKILL.value})
"""
    subprocess.run([sys.executable, "-c", killed_while_writing])
    assert len(names_in(tmp_path)) == 1
    (tmp_path / "notes.draft").touch()
    with replacing(tmp_path / "slow") as draft:
        draft.touch()
        write_atomically(tmp_path / "file", b"")
    assert names_in(tmp_path) == ["file", "notes.draft", "slow"]


def test_a_lock_has_one_holder(tmp_path):
    file = tmp_path / "new" / "lock"
    assert not is_locked(file)
    with locked(file):
        assert is_locked(file)
        with pytest.raises(BlockingIOError), locked(file, wait=False):
            pass
    assert not is_locked(file)
