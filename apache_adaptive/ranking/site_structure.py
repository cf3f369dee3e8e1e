"""What the ranking model takes from the site snapshot: the public pages and their links."""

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
    """
    pages: the visited URLs, and after them the public pages that nobody has visited.
    links: (public, public), 1 where one links to another.
    min_visitors: how many a page needs to be popular, and a reason to speak of them.
    """

    pages: Vocabulary
    tree: UrlTree
    public: PublicPages
    links: Sparse
    min_visitors: int

    @cached_property
    def public_numbers(self) -> Ints:
        return self.pages.numbers_of(self.public.names)


def structure_of(
    visited: Vocabulary, site: Site, visibility: Visibility | None = None
) -> SiteStructure:
    """Without `visibility`, it is that of the visited URLs alone."""
    public = PublicPages()
    links = sparse_matrix((0, 0))
    if visibility and visibility.snapshot and visibility.shown.any():
        shown = visibility.shown_positions()
        public = visibility.pages.only(shown)
        links = link_matrix(visibility.snapshot)[shown][:, shown]
    pages = visited.extended(public.names)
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
    bounds, targets = snapshot.links()
    ids = list(snapshot.pages.ids)
    highest_id = max(int(targets.max(initial=0)), max(ids, default=0))
    by_id = sparse_matrix((np.ones(len(targets)), targets, bounds), (len(ids), highest_id + 1))
    return by_id[:, ids]
