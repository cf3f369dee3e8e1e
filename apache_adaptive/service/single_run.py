"""Crawling and then mining one site once, as `mine`, `refresh` and `report` do on any server."""

import time
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from ..backend import backend_of
from ..config import Settings, Site
from ..crawler.crawler import Crawler, CrawlOutcome, CrawlRequest
from ..mining.miner import MiningOptions, MiningResult, mine
from ..snapshots.storage import Stage


class RunResult(NamedTuple):
    crawl: CrawlOutcome
    mining: MiningResult


def crawl_and_mine(
    settings: Settings, site: Site, request: CrawlRequest, options: MiningOptions
) -> RunResult:
    started = time.perf_counter()
    backend = backend_of(settings)
    crawl = CrawlOutcome.DONE
    with closing(backend.open_store()) as store, backend.open_coordinator() as coordinator:
        store.check()
        if site.origin:
            crawler = Crawler(settings, site, is_service=False)
            with coordinator.turn(site, Stage.CRAWLER), closing(crawler):
                crawl = crawler.run(store, request)
        with coordinator.turn(site, Stage.MINER):
            mining = mine(settings, site, store, options)
    return RunResult(crawl, replace(mining, total_seconds=time.perf_counter() - started))
