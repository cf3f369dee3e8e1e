"""Crawling and then mining one site, for commands that are run by hand on any server."""

import time
from contextlib import closing
from dataclasses import dataclass, replace

from ..backend import backend_of, open_store
from ..config import Settings, Site
from ..crawler.crawler import Crawler, CrawlOutcome, CrawlRequest
from ..mining.miner import MiningOptions, MiningResult, mine
from ..snapshots.storage import Stage


@dataclass(frozen=True)
class Run:
    outcome: MiningResult
    crawl: CrawlOutcome


def crawl_and_mine(settings: Settings, site: Site, task: CrawlRequest, plan: MiningOptions) -> Run:
    started, ending = time.perf_counter(), CrawlOutcome.DONE
    with (
        closing(open_store(settings)) as store,
        backend_of(settings).open_coordinator() as coordinator,
    ):
        store.check()
        if site.origin:
            crawler = Crawler(settings, site, is_service=False)
            with coordinator.turn(site, Stage.CRAWLER), closing(crawler):
                ending = crawler.run(store, task)
        with coordinator.turn(site, Stage.MINER):
            outcome = mine(settings, site, store, plan)
    return Run(replace(outcome, total_seconds=time.perf_counter() - started), ending)
