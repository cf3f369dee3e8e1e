"""The wall clock beside the kernel's count of seconds since boot, which nobody can set."""

import time
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Moment(NamedTuple):
    """wall: seconds since 1970. uptime: seconds since the boot that `boot` names."""

    wall: float
    boot: str
    uptime: float

    def seconds_since(self, earlier: "Moment") -> float:
        """The time that is certain to have passed. Across a reboot, little is."""
        return self.uptime - earlier.uptime if self.boot == earlier.boot else 0

    def jump_since(self, earlier: "Moment") -> float:
        """How far the wall clock seems to have been set forward; negative if it was set back."""
        return self.wall - earlier.wall - self.seconds_since(earlier)


def read_clock() -> Moment:
    return Moment(time.time(), _boot(), _uptime())


def _uptime() -> float:
    return float(Path("/proc/uptime").read_text().split()[0])


@cache
def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
