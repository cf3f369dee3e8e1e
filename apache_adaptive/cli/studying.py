"""mine, refresh, profiles, recommend, evaluate and explain."""

import math
import sys
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import click

from ..config import Site
from ..errors import ConfigError
from .root import (
    Context,
    counted,
    exit_quietly_on_signals,
    json_lines,
    json_option,
    main,
    print_json,
    printable,
    say,
    site_option,
)

if TYPE_CHECKING:
    from ..evaluation.replay import Score
    from ..mining.miner import MiningResult
    from ..profiles.profile import Profile
    from ..service.single_run import Run

_VISIT_KEYS = {"current", "history"}


@main.command()
@click.option("--watch", is_flag=True, help="Run as the service: mine as views arrive, and expire.")
@click.option("--full", is_flag=True, help="Start afresh, not from the previous run.")
@click.option("--keep-expired", is_flag=True, hidden=True)
@site_option
@json_option
@click.pass_obj
def mine(
    context: Context, watch: bool, full: bool, keep_expired: bool, site: str | None, as_json: bool
) -> None:
    """Crawl the site, find the profiles, and publish a snapshot."""
    from ..crawler.crawler import CrawlRequest
    from ..mining import status
    from ..mining.miner import MiningOptions
    from ..service import main_loop
    from ..service.single_run import crawl_and_mine

    if watch and site:
        raise click.UsageError("--watch looks after every site; leave --site out")
    settings = context.as_owner()
    if watch:
        exit_quietly_on_signals()
    for each in context.sites(site) if full or not watch else ():
        run = crawl_and_mine(
            settings, each, CrawlRequest(each.crawl.budget, full=full), MiningOptions(full)
        )
        _print_outcome(run.outcome, as_json)
        _warn(run)
    if watch:
        pace = main_loop.Timing(expire=not keep_expired)
        watcher = main_loop.Service(
            context.live_settings(), pace, lambda o: _print_outcome(o, as_json)
        )
        with status.service_lock(settings):
            watcher.run()


@main.command()
@click.argument("urls", nargs=-1, metavar="[URL]...")
@site_option
@click.pass_obj
def refresh(context: Context, urls: tuple[str, ...], site: str | None) -> None:
    """Check these pages, or the whole site, at once. For a deploy script or a CMS hook.

    Exits with 1 if a site could not be crawled.

    \b
    Example: apache-adaptive refresh /news/embargoed.html
    """
    from ..admin.explain import explain_page, page_named
    from ..crawler.crawler import CrawlOutcome, CrawlRequest
    from ..mining.miner import MiningOptions
    from ..service.single_run import crawl_and_mine

    settings, has_failed = context.as_owner(), False
    named: dict[str, list[str]] = {} if urls else {each.name: [] for each in context.sites(site)}
    for url in urls:
        chosen = _site_of(context, url, site)
        named.setdefault(chosen.name, []).append(page_named(settings, chosen, url))
    for name, pages in named.items():
        if not (chosen := settings.site(name)).origin:
            raise ConfigError(f"{name}: has no origin, so nothing is fetched; set it in `sites`")
        run = crawl_and_mine(
            settings, chosen, CrawlRequest(math.inf, pages), MiningOptions(only_if_changed=True)
        )
        for page in pages:
            print(printable(next(explain_page(settings, chosen, page))))
        if not pages:
            print(f"{name}: {counted(run.outcome.public_pages, 'public page')}")
        _warn(run)
        has_failed |= run.crawl is CrawlOutcome.BLOCKED
    sys.exit(1 if has_failed else 0)


def _site_of(context: Context, url: str, site: str | None) -> Site:
    """Where there are several sites, a full URL names its own."""
    host = urlsplit(url).hostname if "://" in url and len(context.site_names()) > 1 else None
    return context.site(site or host)


def _warn(run: "Run") -> None:
    from ..crawler.crawler import CrawlOutcome

    if run.outcome.problem:
        say(f"Warning: {run.outcome.site}: {printable(run.outcome.problem)}")
    if run.crawl is CrawlOutcome.OUT_OF_TIME:
        say(f"{run.outcome.site}: the crawl will go on in the next run")


def _print_outcome(outcome: "MiningResult", as_json: bool) -> None:
    manifest = outcome.manifest
    profiles = len(manifest.profiles.profiles)
    if as_json:
        seconds = {"clustering": outcome.clustering_seconds, "total": outcome.total_seconds}
        print_json(
            {
                "site": outcome.site,
                "sessions": manifest.sessions,
                "profiles": profiles,
                "public_pages": outcome.public_pages,
                "incremental": outcome.incremental,
                "similarity": manifest.profiles.similarity,
                "objective": manifest.profiles.objective,
                "seconds": seconds,
            }
        )
    else:
        print(
            f"{outcome.site}: {counted(manifest.sessions, 'session')}, "
            f"{counted(profiles, 'profile')}, {counted(outcome.public_pages, 'public page')} "
            f"({outcome.total_seconds:.1f} s)",
            flush=True,
        )


@main.command()
@click.option(
    "--compare-keys", is_flag=True, help="Compare sessions keyed by cookie and by address."
)
@site_option
@json_option
@click.pass_obj
def profiles(context: Context, compare_keys: bool, site: str | None, as_json: bool) -> None:
    """Show the usage profiles of the latest snapshot."""
    from ..snapshots.usage import UsageSnapshots

    settings = context.as_owner()
    if compare_keys:
        return _compare_keys(context, site, as_json)
    chosen = context.site(site)
    found = UsageSnapshots(settings.site_dir(chosen.name)).latest_manifest().profiles
    named = [replace(p, label=chosen.report.names.get(p.id, p.label)) for p in found.profiles]
    if as_json:
        rest = {"unassigned": found.unassigned, "similarity": found.similarity}
        return print_json({"profiles": list(map(asdict, named)), **rest})
    print(f"{'id':>4} {'sessions':>9} {'URLs':>6} {'intra':>6} {'inter':>6}  label and prefixes")
    for profile in named:
        _print_profile(profile)
    print(f"{'':>4} {found.unassigned:>9,}{'':>23}unassigned")
    print(f"\nSimilarity: {found.similarity}. A prefix's number is its mean URLs per session.")
    if any(profile.sampled for profile in named):
        print("~ marks distances estimated from a sample.")
    return None


def _print_profile(profile: "Profile") -> None:
    mark = "~" * profile.sampled
    intra, inter = (
        f"{mark}{d:.3f}" if d is not None else "-" for d in (profile.intra, profile.inter)
    )
    numbers = f"{profile.id:>4} {profile.sessions:>9,} {profile.urls:>6,} {intra:>6} {inter:>6}"
    print(f"{numbers}  {printable(profile.label)}")
    for prefix in profile.prefixes[:4]:
        print(f"{prefix.degree:>43.2f}  {prefix.prefix}")


def _compare_keys(context: Context, site: str | None, as_json: bool) -> None:
    from ..evaluation.cookie_or_address import compare_keys

    comparison = compare_keys(context.settings, context.site(site))
    if as_json:
        return print_json(asdict(comparison))
    print(f"{'keyed by':<10}{'sessions':>10}{'profiles':>10}{'intra':>8}{'inter':>8}")
    for name, side in (("cookie", comparison.cookie), ("address", comparison.address)):
        print(
            f"{name:<10}{side.sessions:>10,}{side.profiles:>10}{side.intra:>8.3f}{side.inter:>8.3f}"
        )
    return print(f"{comparison.shared_profiles} profiles are common to both.")


@main.command()
@click.option("--limit", type=click.IntRange(1, 200), default=10, metavar="N", help="Default: 10.")
@click.option("--unchecked", is_flag=True, help="Also offer pages not known to be public.")
@site_option
@click.pass_obj
def recommend(context: Context, limit: int, unchecked: bool, site: str | None) -> None:
    """Rank pages for each visit on standard input, as the handler would.

    \b
    Example: echo '{"history": [["/a/"]], "current": ["/b/"]}' | apache-adaptive recommend
    """
    from difflib import get_close_matches

    from ..ranking.recommender import Recommender
    from ..snapshots.usage import UsageSnapshots
    from ..snapshots.visibility import visibility_for_commands

    settings = context.as_owner()
    chosen = context.site(site)
    snapshot = UsageSnapshots(settings.site_dir(chosen.name)).latest()
    recommender = Recommender(
        snapshot, visibility_for_commands(settings, chosen), chosen, unchecked
    )
    if not unchecked and not recommender.visibility.shown.any():
        say("No page is known to be public. See `status`, or use --unchecked.")

    def names(paths: Any) -> list[str]:
        if not isinstance(paths, list):
            raise TypeError(f"{paths!r:.40} is not a list")
        return [name for path in paths if (name := recommender.rules.name_of_text(path))]

    def read(line: Any) -> tuple[list[str], list[list[str]]]:
        for key in line.keys() - _VISIT_KEYS:  # Keys of the caller's own, such as an id, may stay.
            if meant := get_close_matches(key.lower(), _VISIT_KEYS - line.keys(), cutoff=0.8):
                raise ValueError(f"{key!r} should be {meant[0]!r}")
        return names(line.get("current") or []), list(map(names, line.get("history") or []))

    for current, history in json_lines(read, '{"history": [[path, ...]], "current": [path, ...]}'):
        suggested = recommender.suggest(current, history, limit)
        pages = [
            {"path": a.path, "score": round(a.score, 4), "reason": a.reason} for a in suggested
        ]
        print_json({"pages": pages})


@main.command()
@site_option
@json_option
@click.pass_obj
def evaluate(context: Context, site: str | None, as_json: bool) -> None:
    """Replay the site's own log, and score the suggestions beside simpler methods."""
    from ..evaluation.replay import evaluate_site

    result = evaluate_site(context.as_owner(), context.site(site))
    if as_json:
        rows = [asdict(row) for row in result.rows]
        methods = [{"return": row.pop("returning"), **row} for row in rows]
        counts = {key: value for key, value in asdict(result).items() if key != "rows"}
        return print_json({**counts, "methods": methods})

    def cell(score: "Score | None") -> str:
        return f"{score.mean:.3f} ±{score.margin:.3f}" if score else "-"

    print(f"{'':<26}{'next':>14}{'rest':>14}{'return':>14}{'coverage':>10}")
    for row in result.rows:
        scores = "".join(f"{cell(score):>14}" for score in (row.next, row.rest, row.returning))
        print(f"{row.method:<26}{scores}{row.coverage:>10.0%}")
    return print(
        f"\nTrained on the first {result.training_sessions:,} sessions. next: MRR@10, and rest: "
        f"nDCG@10, over {result.cuts:,} visits\ncut at random. return: nDCG@10 over "
        f"{result.arrivals:,} returning visitors. ± is a 95% interval."
    )


@main.command()
@click.argument("url")
@site_option
@click.pass_obj
def explain(context: Context, url: str, site: str | None) -> None:
    """Say why a page is or is not shown to visitors."""
    from ..admin.explain import explain_page

    settings = context.as_owner()
    for line in explain_page(settings, _site_of(context, url, site), url):
        print(printable(line))
