"""Timing whole processes, and printing tables."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    """`megabytes` is the peak resident size of the largest process."""

    seconds: float
    megabytes: float
    output: str


def run(*command: object, stdin: str = "") -> Run:
    with tempfile.NamedTemporaryFile("r") as peak:
        # Measured by GNU time, as a child of this process would inherit its peak.
        timed = ["time", "--format=%M", f"--output={peak.name}", *map(str, command)]
        started = time.perf_counter()
        done = subprocess.run(timed, input=stdin, capture_output=True, text=True, check=True)
        return Run(time.perf_counter() - started, int(peak.read()) / 1024, done.stdout)


def ours(state: Path, *arguments: object, stdin: str = "") -> Run:
    """Uses config.yaml beside the state folder, if there is one."""
    config = state.with_name("config.yaml")
    options = ["--config", config] * config.exists() + ["--state-dir", state]
    return run(Path(sys.executable).with_name("apache-adaptive"), *options, *arguments, stdin=stdin)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
