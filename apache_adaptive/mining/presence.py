"""Signs of the miner's life, for `status` and `doctor`."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..config import Settings, Site
from ..logs.vitals import is_locked

_SERVICE_LOCK, _RUN_LOCK = "miner.lock", "lock"


@contextmanager
def announcing_service(settings: Settings) -> Iterator[None]:
    """A second service on the same state waits here, and takes over if the first one stops."""
    settings.state_dir.mkdir(0o750, parents=True, exist_ok=True)
    with (settings.state_dir / _SERVICE_LOCK).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def service_is_running(settings: Settings) -> bool:
    with suppress(FileNotFoundError), (settings.state_dir / _SERVICE_LOCK).open() as lock:
        return is_locked(lock.fileno())
    return False


def last_run(settings: Settings, site: Site) -> float:
    """When the latest run began, whether or not it published."""
    with suppress(FileNotFoundError):
        return (settings.site_dir(site.name) / _RUN_LOCK).stat().st_mtime
    return 0
