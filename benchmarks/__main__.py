"""Runs every benchmark, or those named: python -m benchmarks DATA_DIR [NAME...]"""

import sys
from pathlib import Path

from . import (
    clustering,
    commands,
    crawling,
    grouping,
    importing,
    postgresql,
    related,
    report,
    robots,
    searching,
    serving,
    suggestions,
)

data, chosen = Path(sys.argv[1]), sys.argv[2:]
BENCHMARKS = {
    "import": lambda: importing.main(data),
    "robots": lambda: robots.main(data),
    "static": serving.static,
    "serving": serving.handler,
    "clustering": lambda: clustering.main(data),
    "suggestions": lambda: suggestions.main(data),
    "related": lambda: related.main(data),
    "crawling": crawling.main,
    "search": searching.main,
    "grouping": lambda: grouping.main(data),
    "report": report.main,
    "commands": lambda: commands.main(data),
    "postgresql": lambda: postgresql.main(data),
}
if not (data / "logs").is_dir() or set(chosen) - BENCHMARKS.keys():
    sys.exit(f"Give the data folder of docs/performance.md, and any of: {' '.join(BENCHMARKS)}")
for name in chosen or BENCHMARKS:
    BENCHMARKS[name]()
