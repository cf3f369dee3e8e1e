"""The size and time of the report, beside a full mine: python -m benchmarks.report."""

import tempfile
from pathlib import Path

from apache_adaptive.config import Settings

from .measuring import ours, table
from .simulation import fill_store

_SESSIONS, _PAGES = 1_000_000, 100_000


def _rows(state: Path) -> list[list[str]]:
    page = state.with_name("report.html")
    mined, reported = ours(state, "mine", "--full"), ours(state, "report", "--output", page)
    size = f"{page.stat().st_size / 1000:,.0f} kB"
    return [
        [command, f"{run.seconds:.1f} s", f"{run.megabytes:,.0f} MB", output]
        for command, run, output in (("`mine --full`", mined, ""), ("`report`", reported, size))
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        state = Path(folder, "state")
        fill_store(Settings(state_dir=state), _SESSIONS, _PAGES)
        title = f"The report for {_SESSIONS:,} simulated sessions over {_PAGES:,} pages"
        table(title, ["command", "time", "peak memory", "file"], _rows(state))
