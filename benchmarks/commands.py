"""Every command that needs no server, from a tiny log to shapes that nothing was tuned for."""

import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.logs_by_hand import line, visits

from .importing import ten_times, unpacked
from .measuring import ours, table

_VISIT = '{"history": [["/ksc.html"]], "current": ["/shuttle/countdown/"]}\n'


def _logs(data: Path, folder: Path) -> dict[str, Path]:
    nasa = unpacked(data, "nasa-jul95", folder)
    lines = {
        "tiny": [visits([["/a/", f"/a/{n % 5}.html"] for n in range(30)])],
        "500,000 URLs": (
            line(f"/s{n % 50}/t{n % 997}/{n}", n, f"c{n // 4}") for n in range(500_000)
        ),
        "a 50,000-view session": itertools.chain(
            (line(f"/{n % 9999}", 5 * n) for n in range(50_000)), [visits([["/1", "/2"]] * 30)]
        ),
        "200 vhosts": (
            f"v{n // 4 % 200}.example {line(f'/s{n // 800 % 7}/{n % 31}', n, f'c{n // 4}')}"
            for n in range(200_000)
        ),
    }
    files = {name: folder / f"{at}.log" for at, name in enumerate(lines)}
    for name, file in files.items():
        with file.open("w") as stream:
            stream.writelines(lines[name])
    return {"tiny": files.pop("tiny"), "NASA": nasa, "10 × NASA": ten_times(nasa), **files}


def _timings(name: str, log: Path) -> Iterator[tuple[str, str]]:
    state, site = (
        log.with_suffix(f"{log.suffix}.state"),
        ["--site", "v1.example"] * ("vhosts" in name),
    )
    commands = {
        "--help": ["--help"],
        "import": ["import", log],
        "sessions": ["sessions"],
        "mine": ["mine"],
        "status": ["status"],
        "profiles": ["profiles", *site],
        "recommend": ["recommend", "--unchecked", *site],
        "explain": ["explain", "/", *site],
        "evaluate": ["evaluate", *site],
        "report": ["report", "--output", log.with_suffix(".html"), *site],
        "forget": ["forget", "--cookie", "1.0000000000000"],
    }
    for command, arguments in commands.items():
        run = ours(state, *arguments, stdin=_VISIT)
        yield command, f"{run.seconds:.2f} s" + f", {run.megabytes:.0f} MB" * (command == "mine")


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        columns = {
            name: dict(_timings(name, log)) for name, log in _logs(data, Path(folder)).items()
        }
    rows = (
        [f"`{each}`", *(column[each] for column in columns.values())] for each in columns["tiny"]
    )
    table("Commands", ["whole process", *columns], rows)
