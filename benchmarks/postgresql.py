"""Import and serving on PostgreSQL beside SQLite, in alternating rounds.

The database runs on the same machine with Debian's defaults, so it competes for the same cores.
"""

import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from apache_adaptive.backend import open_store
from apache_adaptive.config import load_settings
from apache_adaptive.farm.spool import Spool
from tests.logs_by_hand import eventually
from tests.postgres import Postgres
from tests.rig import html

from .importing import LOGS, fresh_import, unpacked
from .measuring import table
from .serving import ENDPOINTS, busy_site, load, middle, new_rig
from .simulation import page_names

_IMPORT_ROUNDS, _SERVING_ROUNDS = 5, 3
_PAGES, _SESSIONS = 1000, 50_000
_SERVED = ("page", "JSON", "JSON, new view each time")


def _import_seconds(log: Path, store: str) -> float:
    log.with_name("config.yaml").write_text(f"store: {store}\n")
    return fresh_import(log, log.with_name("state")).seconds


def _import_rows(data: Path, folder: Path, cluster: Postgres) -> Iterator[list[str]]:
    for name in LOGS:
        log = unpacked(data, name, folder)
        pairs = [
            [_import_seconds(log, store) for store in ("sqlite", cluster.new_database())]
            for _ in range(_IMPORT_ROUNDS)
        ]
        local, shared = map(median, zip(*pairs, strict=True))
        yield [name, f"{local:.2f} s", f"{shared:.2f} s", f"{local / shared:.2f}×"]


def _serving_rows(cluster: Postgres) -> Iterator[list[object]]:
    names = page_names(_PAGES)
    with ExitStack() as stack:
        stores = ("sqlite", cluster.new_database())
        rigs = [stack.enter_context(busy_site(_PAGES, _SESSIONS, store=each)) for each in stores]
        for name in _SERVED:
            rounds = [
                [load(rig, ENDPOINTS[name], names) for rig in rigs] for _ in range(_SERVING_ROUNDS)
            ]
            local, shared = map(middle, zip(*rounds, strict=True))
            rates = [
                f"{local.rate:,.0f}",
                f"{shared.rate:,.0f}",
                f"{shared.rate / local.rate:.2f}×",
            ]
            yield [name, *rates, f"{shared.p99_ms:.1f}", local.errors + shared.errors]
        # An answer without history is cheaper, and would flatter the store.
        assert not any("use no history" in rig.apache.error_log.read_text() for rig in rigs)


def _outage_row(cluster: Postgres) -> list[object]:
    """Static pages at full speed. The database is killed in the second of three rounds."""
    names = page_names(200)
    with new_rig() as rig:
        rig.settings["store"] = cluster.new_database()
        rig.write({name[1:]: html(name) for name in names}).start()
        loads, spool = [load(rig, "PAGE", names)], Spool(rig.state)
        threading.Timer(1, cluster.kill).start()
        loads += [load(rig, "PAGE", names) for _ in range(2)]
        waiting = spool.size()
        cluster.start()
        started = time.perf_counter()
        eventually(lambda: not spool.size())
        replay = f"{waiting / 1e6:.1f} MB in {time.perf_counter() - started:.1f} s"
        logged, stored = rig.access_log.read_text().count("\n"), len(rig.events())
        with closing(open_store(load_settings(rig.config))) as store:
            each = store.size() // stored
    rates = (f"{loads[at].rate:,.0f}" for at in (0, 2))
    return [*rates, middle(loads).errors, f"{logged:,}", f"{stored:,}", replay, each]


def importing(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as cluster:
        header = ["log", "SQLite", "PostgreSQL", "of SQLite's rate"]
        table("Import on PostgreSQL", header, _import_rows(data, Path(folder), cluster))


def serving() -> None:
    with Postgres(durable=True) as cluster:
        header = ["URL", "SQLite /s", "PostgreSQL /s", "of SQLite's rate", "p99 ms", "errors"]
        table("Serving on PostgreSQL", header, _serving_rows(cluster))


def outage() -> None:
    with Postgres(durable=True) as cluster:
        header = ["up /s", "down /s", "errors", "logged", "stored", "replayed", "bytes per event"]
        table("Static pages through a crash of PostgreSQL", header, [_outage_row(cluster)])


def main(data: Path) -> None:
    importing(data)
    serving()
    outage()
