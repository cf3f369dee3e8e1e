"""The front ends of a farm, and a visitor behind its load balancer."""

import json
from contextlib import suppress

from apache_adaptive.errors import SnapshotError
from apache_adaptive.snapshots.site import SiteSnapshots
from apache_adaptive.snapshots.usage import UsageSnapshots
from apache_adaptive.store import event_kinds
from tests.logs_by_hand import eventually
from tests.rig import SITE, Rig, sections


def front_end(runtime, database):
    rig = Rig(runtime).write(sections())
    (rig.folder / "secret").write_text("one secret for the whole farm")
    rig.settings |= {"store": database, "secret_file": "secret"}
    rig.settings["sites"][SITE]["origin"] = f"http://{SITE}"
    return rig


def via(visitor, rig):
    visitor.port = rig.port
    return visitor


def status(command):
    return json.loads(command.run("status", "--json").stdout)


def watch_in_turn(farm):
    """Starts the miners so that the first one leads. Returns once both have a snapshot."""
    miners = []
    for rig in farm:
        miners.append(rig.watch())
        eventually(lambda rig=rig: listed(rig))
    return miners


def listed(rig):
    return set(rig.visitor().suggested("limit=50"))


def snapshots(rig):
    return UsageSnapshots(rig.state / "sites" / SITE)


def crawled(rig):
    return SiteSnapshots(rig.state / "sites" / SITE).latest()


def manifest(rig):
    with suppress(SnapshotError):
        return snapshots(rig).latest_manifest()
    return None


def views(rig):
    return [event for event in rig.events() if event[3] == event_kinds.VIEW]


def spooled(rig):
    with suppress(FileNotFoundError):
        return b"".join(file.read_bytes() for file in rig.state.glob("spool/*.jsonl"))
    return b""
