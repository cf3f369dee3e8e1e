"""What the miner takes from the site snapshot."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np

from ..arrays import Ints, Sparse, sparse_matrix
from ..config import Site
from ..profiles.url_tree import UrlTree
from ..sessions import Vocabulary
from ..snapshots.public_pages import PublicPages
from ..snapshots.site import SiteSnapshot
from ..snapshots.visibility import Visibility


@dataclass(frozen=True)
class SiteStructure:
    """What the site is like, whoever visits it. `links` is indexed like `public`.

    min_visitors: how many a page needs to be popular, and a reason to speak of them.
    """

    pages: Vocabulary
    tree: UrlTree
    public: PublicPages
    links: Sparse
    min_visitors: int

    @cached_property
    def public_numbers(self) -> Ints:
        return np.array([self.pages[name] for name in self.public.names], dtype=np.int64)


def structure_of(
    pages: Vocabulary, site: Site, visibility: Visibility | None = None
) -> SiteStructure:
    """Without `visibility`, it is that of the visited URLs alone."""
    public, links = PublicPages(), sparse_matrix((0, 0))
    if visibility and visibility.snapshot and (shown := visibility.shown_positions()):
        public, links = visibility.pages.only(shown), link_matrix(visibility.snapshot)
        links = links[shown][:, shown]
    for name in public.names:
        pages[name]  # Numbers the public pages that nobody has visited yet.
    return SiteStructure(pages, UrlTree(pages.names), public, links, site.pages.min_visitors)


def structure_version(visibility: Visibility) -> str:
    """Changes whenever anything that a model takes from the site does."""
    if visibility.snapshot is None:
        return ""
    shown = np.array(visibility.pages.ids, np.int64)[visibility.shown]
    version = visibility.snapshot.manifest.version.encode()
    return blake2b(version + shown.tobytes(), digest_size=8).hexdigest()


def link_matrix(snapshot: SiteSnapshot) -> Sparse:
    """(pages, pages): 1 where one links to another."""
    (bounds, targets), ids = snapshot.links(), list(snapshot.pages.ids)
    shape = (len(ids), max(targets.max(initial=0), *ids, 0) + 1)
    return sparse_matrix((np.ones(len(targets)), targets, bounds), shape)[:, ids]
