"""Profiles: beside FasterPAM, at scale, incrementally, and hour by hour."""

import json
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

import kmedoids
import numpy as np

from apache_adaptive.backend import open_store
from apache_adaptive.config import UNNAMED_SITE, MiningSettings, Settings
from apache_adaptive.logs.formats import NICKNAMES
from apache_adaptive.mining.corpus import Corpus
from apache_adaptive.mining.miner import MiningOptions, mine
from apache_adaptive.profiles.fitting import fit_profiles
from apache_adaptive.profiles.path_similarity import PathSimilarity
from apache_adaptive.profiles.profile import Profiles
from apache_adaptive.profiles.session_distance import SessionSpace, page_sets
from apache_adaptive.profiles.url_tree import UrlTree
from apache_adaptive.snapshots.usage import UsageManifest
from apache_adaptive.units import DAY_US
from tests.logs_by_hand import line
from tests.planted_profiles import planted

from .measuring import ours, table
from .simulation import START, fill_store
from .suggestions import corpus_of, html_sessions

_PAPER = MiningSettings(clusters=25, trim=0, similarity="path")
_HOUR = DAY_US // 24


def _beside_fasterpam(nasa: Corpus) -> Iterator[list[str]]:
    sessions, pages = html_sessions(nasa), nasa.pages
    for count in (7000, 20_000):
        some = sessions[np.sort(np.argsort(sessions.start)[:count])]
        times = []
        for _ in range(3):
            started = time.perf_counter()
            similarity = PathSimilarity(UrlTree(pages.names))
            found = fit_profiles(some, pages, similarity, _PAPER, Profiles(), False)
            times.append(time.perf_counter() - started)
        space = SessionSpace(page_sets(some.pages, some.bounds, len(pages)), similarity)
        matrix = space.between(np.arange(count), np.arange(count))
        theirs = []
        for seed in range(3):
            started = time.perf_counter()
            loss = kmedoids.fasterpam(matrix, 25, random_state=seed).loss
            theirs.append((time.perf_counter() - started, loss / count))
        seconds, objective = map(median, zip(*theirs, strict=True))
        yield [
            f"{count:,}",
            f"{objective:.4f} in {seconds:.2f} s",
            f"{found.objective:.4f} in {median(times):.2f} s",
            f"{found.objective / objective - 1:+.1%}",
            f"{seconds / median(times):.1f}×",
        ]


def _at_scale(folder: Path) -> Iterator[list[str]]:
    def mined(name: str, *options: str) -> list[str]:
        run = ours(state, "mine", "--json", *options)
        result = json.loads(run.output)
        seconds = f"{result['seconds']['total']:.2f} s ({run.seconds:.2f} s)"
        return [
            name,
            seconds,
            f"{run.megabytes:.0f} MB",
            result["profiles"],
            f"{result['objective']:.4f}",
        ]

    for count in (100_000, 1_000_000):
        settings = Settings(state_dir=(state := folder / f"simulated-{count}"))
        fill_store(settings, count, 100_000)
        yield mined(f"{count:,} sessions")
    fill_store(
        settings,
        count // 100,
        100_000,
        visitors=count,
        start=START + 50 * DAY_US,
        span=DAY_US // 2,
        seed=1,
    )
    yield mined("1% more, incrementally")
    yield mined("the same, with --full", "--full")


def _replay(nasa: Corpus, folder: Path, mining: MiningSettings) -> list[str]:
    settings, events = Settings(state_dir=folder / "replay", mining=mining), nasa.events
    site, survived, before = settings.site(UNNAMED_SITE), [], set()
    shutil.rmtree(settings.state_dir, ignore_errors=True)
    with closing(open_store(settings)) as store:

        def run(full: bool) -> UsageManifest:
            return mine(settings, site, store, MiningOptions(full)).manifest

        for hour in np.unique(events.time // _HOUR):
            rows = zip(
                *(column.tolist() for column in events[events.time // _HOUR == hour].columns()),
                strict=True,
            )
            store.add({site.name: [(v, t, nasa.pages.names[p], k, a) for v, t, p, k, a in rows]})
            last = run(False).profiles
            ids = {profile.id for profile in last.profiles}
            survived += [len(ids & before) / len(before)] if before else []
            before = ids
        fresh = run(True).profiles
    return [
        mining.clusters or "auto",
        f"{min(survived):.0%}",
        f"{np.mean(survived):.1%}",
        f"{last.objective:.4f} ({len(last.profiles)})",
        f"{fresh.objective:.4f} ({len(fresh.profiles)})",
        f"{last.objective / fresh.objective - 1:+.1%}",
    ]


def _by_cookie_and_address(folder: Path) -> Iterator[list[object]]:
    """3,000 simulated visitors in six profiles, four at a time behind each proxy."""
    sessions, _ = planted("nested", sessions=3000)
    text = "".join(
        line(path, 300 * number + 9 * step, f"proxy{number % 5 + number // 20 * 5}")[:-1]
        + f" {number:x}.66418d5f0e56a\n"
        for number, visit in enumerate(sessions)
        for step, path in enumerate(visit)
    )
    layout = NICKNAMES["combined"] + " %{cookie}n"
    ours(folder / "keys", "import", "-", "--log-format", layout, stdin=text)
    found = json.loads(ours(folder / "keys", "profiles", "--compare-keys", "--json").output)
    for key in ("cookie", "address"):
        sessions, profiles, intra, inter = found[key].values()
        yield [key, sessions, profiles, f"{intra:.3f}", f"{inter:.3f}", found["shared_profiles"]]


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        nasa = corpus_of(data / "logs" / "nasa-jul95.log.xz", folder)
        header = ["sessions", "FasterPAM", "ours", "objective", "speed"]
        table("Clustering", header, _beside_fasterpam(nasa))
        header = [
            "simulated",
            "store to snapshot (whole process)",
            "memory",
            "profiles",
            "objective",
        ]
        table("Mining at scale", header, _at_scale(folder))
        header = ["clusters", "ids kept, worst hour", "mean", "last model", "a fresh one", "gap"]
        table(
            "NASA hour by hour",
            header,
            (_replay(nasa, folder, m) for m in (_PAPER, MiningSettings())),
        )
        header = ["keyed by", "sessions", "profiles", "intra", "inter", "shared profiles"]
        table("Simulated visitors behind proxies", header, _by_cookie_and_address(folder))
