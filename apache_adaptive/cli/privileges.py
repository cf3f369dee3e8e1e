"""Under sudo, working as the service's user, so that no file in its state belongs to root."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def become_owner(state_dir: Path, keep_way_back: bool = False) -> None:
    """Does nothing unless this is root and the state belongs to someone else."""
    if os.geteuid() != 0 or not state_dir.exists() or (owner := state_dir.stat()).st_uid == 0:
        return
    os.umask(0o027)
    os.setgroups([])
    os.setgid(owner.st_gid)
    os.setresuid(owner.st_uid, owner.st_uid, 0 if keep_way_back else owner.st_uid)


@contextmanager
def privileged() -> Iterator[None]:
    """Root again for a moment, if `become_owner` kept the way back."""
    _, effective, saved = os.getresuid()
    os.seteuid(saved)
    try:
        yield
    finally:
        os.seteuid(effective)
