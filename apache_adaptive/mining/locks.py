"""The locks of the service and of a mining run. They also tell `status` that each is alive."""

from contextlib import AbstractContextManager
from pathlib import Path

from ..config import Settings, Site
from ..system.files import is_locked, locked

START_COMMAND = "`systemctl start apache-adaptive`"
_SERVICE_LOCK = "miner.lock"


def service_lock(settings: Settings) -> AbstractContextManager[object]:
    """A second service on the same state waits here, and takes over if the first one stops."""
    return locked(settings.state_dir / _SERVICE_LOCK)


def service_is_running(settings: Settings) -> bool:
    return is_locked(settings.state_dir / _SERVICE_LOCK)


def run_lock(settings: Settings, site: Site) -> AbstractContextManager[object]:
    """A `mine` by hand waits for the service's run to end, and the other way round."""
    return locked(_run_lock_file(settings, site))


def last_run(settings: Settings, site: Site) -> float:
    """When the latest mining run began, whether or not it published. 0 if there has been none."""
    try:
        return _run_lock_file(settings, site).stat().st_mtime
    except FileNotFoundError:
        return 0


def _run_lock_file(settings: Settings, site: Site) -> Path:
    return settings.site_dir(site.name) / "lock"
