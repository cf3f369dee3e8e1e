"""The command mine."""

from functools import partial
from typing import TYPE_CHECKING

import click

from ..plurals import counted
from .root import Context, exit_quietly_on_signals, json_option, main, site_option
from .terminal import print_json, printable, say

if TYPE_CHECKING:
    from ..mining.miner import MiningResult
    from ..service.single_run import RunResult


@main.command()
@click.option("--watch", is_flag=True, help="Run as the service: mine as views arrive, and expire.")
@click.option("--full", is_flag=True, help="Start afresh, not from the previous run.")
@click.option("--keep-expired", is_flag=True, hidden=True)
@click.option("--only-due", is_flag=True, hidden=True)
@site_option
@json_option
@click.pass_obj
def mine(
    context: Context,
    watch: bool,
    full: bool,
    keep_expired: bool,
    only_due: bool,
    site: str | None,
    as_json: bool,
) -> None:
    """Crawl the site, find the profiles, and publish a snapshot."""
    from ..crawler.crawler import CrawlRequest
    from ..mining.locks import service_lock
    from ..mining.miner import MiningOptions
    from ..service.main_loop import Service
    from ..service.single_run import crawl_and_mine

    if watch and site:
        raise click.UsageError("--watch looks after every site; leave --site out")
    settings = context.as_owner()
    print_result = partial(_print_result, as_json=as_json)
    if watch:
        exit_quietly_on_signals()
    if full or not watch:
        for each in context.sites(site):
            request = CrawlRequest(each.crawl.budget, only_due=only_due, full=full)
            run = crawl_and_mine(settings, each, request, MiningOptions(full))
            print_result(run.mining)
            warn_about_crawl(run)
    if watch:
        with service_lock(settings):
            Service(context.live_settings(), print_result, keep_expired).run()


def warn_about_crawl(run: "RunResult") -> None:
    from ..crawler.crawler import CrawlOutcome

    if run.mining.problem:
        say(f"Warning: {run.mining.site}: {printable(run.mining.problem)}")
    if run.crawl is CrawlOutcome.OUT_OF_TIME:
        say(f"{run.mining.site}: the crawl will go on in the next run")


def _print_result(result: "MiningResult", as_json: bool) -> None:
    manifest = result.manifest
    profiles = len(manifest.profiles.profiles)
    if as_json:
        seconds = {"clustering": result.clustering_seconds, "total": result.total_seconds}
        print_json(
            {
                "site": result.site,
                "sessions": manifest.sessions,
                "profiles": profiles,
                "public_pages": result.public_pages,
                "incremental": result.incremental,
                "similarity": manifest.profiles.similarity,
                "objective": manifest.profiles.objective,
                "seconds": seconds,
            }
        )
    else:
        print(
            f"{result.site}: {counted(manifest.sessions, 'session')}, "
            f"{counted(profiles, 'profile')}, {counted(result.public_pages, 'public page')} "
            f"({result.total_seconds:.1f} s)",
            flush=True,
        )
