"""A site's pages as a tree of URL prefixes."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np

from ..arrays import Flags, sparse_matrix

ROOT = 0

_DATE = re.compile(r"/(?:19|20)\d\d(?:[/-]\d\d?){0,2}$")


class UrlTree:
    """A trailing slash adds nothing, and a kept query belongs to the last segment.

    node, depth, folder: (pages,). A page's folder is its own node if it ends in a slash.
    prefixes, parent: (nodes,).
    ancestors: (pages, nodes), 1 along each page's path, without the root.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self.prefixes, parents, own = _number_prefixes(names)
        self.parent = np.array(parents, np.int32)
        self.node = np.array(own, np.int32)
        is_folder = np.array([name.endswith("/") for name in names], dtype=bool)
        self.folder = np.where(is_folder, self.node, self.parent[self.node])

        pages, nodes = np.arange(len(names)), self.node
        steps = [(pages[:0], nodes[:0])]
        while (below_root := nodes != ROOT).any():
            pages, nodes = pages[below_root], nodes[below_root]
            steps.append((pages, nodes))
            nodes = self.parent[nodes]
        pages, nodes = map(np.concatenate, zip(*steps, strict=True))
        shape = (len(names), len(self.parent))
        self.ancestors = sparse_matrix((np.ones(len(pages), np.float32), (pages, nodes)), shape)
        self.depth = np.diff(self.ancestors.indptr)

    @cached_property
    def is_date(self) -> Flags:
        """For each node, whether it is a year, a month or a day, as in a blog's /2026/07/."""
        return np.array([bool(_DATE.search(prefix)) for prefix in self.prefixes], dtype=bool)


def _number_prefixes(names: Sequence[str]) -> tuple[list[str], list[int], list[int]]:
    """Every prefix, the parent of each, and each page's own."""
    numbers = {"": ROOT}
    parents = [ROOT]
    own = []

    def add_folder(folder: str) -> int:
        parent = ROOT
        for prefix in accumulate(folder.split("/"), "{}/{}".format):
            if prefix not in numbers:
                numbers[prefix] = len(parents)
                parents.append(parent)
            parent = numbers[prefix]
        return parent

    for name in names:
        path, mark, query = name.partition("?")
        path = path.rstrip("/")
        folder, _, _ = path.rpartition("/")
        parent = numbers[folder] if folder in numbers else add_folder(folder)
        number = numbers.setdefault(path + mark + query, len(parents))
        own.append(number)
        if number == len(parents):
            parents.append(parent)
    return list(numbers), parents, own
