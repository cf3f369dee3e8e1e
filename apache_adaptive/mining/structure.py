"""What the miner takes from the site snapshot."""

from hashlib import blake2b

import numpy as np
from scipy import sparse

from ..arrays import Sparse
from ..config import Site
from ..model.building import Structure
from ..model.tree import UrlTree
from ..site.pages import PublicPages
from ..site.snapshot import SiteSnapshot
from ..site.visibility import Visibility
from .corpus import Corpus


def structure_of(corpus: Corpus, site: Site, visibility: Visibility | None = None) -> Structure:
    """Without `visibility`, it is that of the visited URLs alone."""
    public, links = PublicPages(), sparse.csr_matrix((0, 0))
    if visibility and visibility.snapshot and (shown := visibility.shown_positions()):
        public, links = visibility.pages.only(shown), link_matrix(visibility.snapshot)
        links = links[shown][:, shown]
    for name in public.names:
        corpus.pages[name]  # Numbers the public pages that nobody has visited yet.
    return Structure(
        corpus.pages, UrlTree(corpus.pages.names), public, links, site.pages.min_visitors
    )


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
    return sparse.csr_matrix((np.ones(len(targets)), targets, bounds), shape)[:, ids]
