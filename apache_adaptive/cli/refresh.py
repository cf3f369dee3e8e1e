"""The command refresh."""

import math
import sys

import click

from ..errors import ConfigError
from ..plurals import counted
from .mine import warn_about_crawl
from .root import Context, main, site_option
from .terminal import printable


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
    from ..admin.explain_visibility import explain_page, page_named
    from ..crawler.crawler import CrawlOutcome, CrawlRequest
    from ..mining.miner import MiningOptions
    from ..service.single_run import crawl_and_mine

    settings = context.as_owner()
    has_failed = False
    named: dict[str, list[str]] = {}  # Each site's pages. With none, it is the whole site.
    if not urls:
        named = {each.name: [] for each in context.sites(site)}
    for url in urls:
        chosen = context.site_of_url(url, site)
        named.setdefault(chosen.name, []).append(page_named(settings, chosen, url))
    for name, pages in named.items():
        chosen = settings.site(name)
        if not chosen.origin:
            raise ConfigError(f"{name}: has no origin, so nothing is fetched; set it in `sites`")
        run = crawl_and_mine(
            settings, chosen, CrawlRequest(math.inf, pages), MiningOptions(only_if_changed=True)
        )
        for page in pages:
            print(printable(next(explain_page(settings, chosen, page))))
        if not pages:
            print(f"{name}: {counted(run.mining.public_pages, 'public page')}")
        warn_about_crawl(run)
        has_failed |= run.crawl is CrawlOutcome.BLOCKED
    sys.exit(1 if has_failed else 0)
