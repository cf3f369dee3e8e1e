"""The miner's look at the site itself."""

import time
from dataclasses import dataclass
from hashlib import blake2b

from scipy import sparse

from ..arrays import Sparse
from ..config import Settings, Site
from ..errors import FetchError
from ..logs.pages import PageRules
from ..model.building import Structure
from ..model.tree import UrlTree
from ..site.catalogue import Catalogue
from ..site.crawl import Crawl
from ..site.listing import list_public, public_links
from ..site.pages import PublicPages
from .corpus import Corpus, Update


@dataclass(frozen=True)
class Survey:
    """`version` changes whenever anything that a snapshot takes from the site does."""

    public: PublicPages
    links: Sparse
    problem: str | None
    version: str = ""
    text_version: str = ""
    unfinished: bool = False
    seconds: float = 0.0


NO_SURVEY = Survey(PublicPages(), sparse.csr_matrix((0, 0)), None)


def survey_site(
    settings: Settings,
    site: Site,
    catalogue: Catalogue,
    update: Update,
    seconds: float,
    recheck_all: bool,
) -> Survey:
    pages, rules = update.corpus.pages, PageRules(site.pages, settings.mount)
    visitors = update.corpus.evidence.visitors.dense(len(pages))
    enough = (visitors >= site.pages.min_visitors).nonzero()[0] if site.pages.unlinked else ()
    unlinked = [pages.names[page] for page in enough]
    crawl = Crawl(
        settings,
        site,
        catalogue,
        lambda name: visitors[pages[name]] if name in pages else 0,
        unlinked,
    )
    crawl.doubt(update.doubted)
    started = time.monotonic()
    try:
        unfinished, problem = crawl.run(seconds, recheck_all), None
    except FetchError as error:
        unfinished, problem = False, f"the site cannot be reached: {error}"
    crawled = time.monotonic() - started
    public = list_public(catalogue, rules, unlinked)
    facts = repr((sorted(catalogue.facts.items()), public.ids, problem))
    return Survey(
        public=public,
        links=public_links(catalogue, public),
        problem=problem or public.problem,
        version=blake2b(facts.encode(), digest_size=8).hexdigest(),
        text_version=catalogue.facts.get("text version", ""),
        unfinished=unfinished,
        seconds=crawled,
    )


def structure_of(corpus: Corpus, survey: Survey) -> Structure:
    for name in survey.public.names:
        corpus.pages[name]  # Numbers the public pages that nobody has visited yet.
    return Structure(corpus.pages, UrlTree(corpus.pages.names), survey.public, survey.links)
