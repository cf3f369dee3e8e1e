"""Deleting what is older than `sessions.retention`, and looking for damage."""

import time

from ..config import Settings
from ..logs.opt_out_list import expire_opt_outs
from ..mining.trusted_clock import record_trusted_time
from ..pipe.status import expire_pipe_statuses
from ..store import Store
from ..units import DAY_US, SECOND_US, now_us


def do_housekeeping(settings: Settings, store: Store, is_leader: bool, keep_expired: bool) -> None:
    """On a farm, each server expires its own files, and the leader the shared store too."""
    # While the clock is far ahead of the time that is trusted, views are kept that much longer.
    clock_ahead = max(0, time.time() - record_trusted_time(settings.state_dir, store))
    kept_seconds = settings.sessions.retention + clock_ahead
    if not keep_expired:
        first_kept_day = int(now_us() - kept_seconds * SECOND_US) // DAY_US
        expire_pipe_statuses(settings.state_dir, time.time() - kept_seconds)
        if is_leader:
            store.expire(first_kept_day)
        expire_opt_outs(settings.state_dir, first_kept_day)
    store.check()  # After expiry, which must free a full disk even if this fails.
