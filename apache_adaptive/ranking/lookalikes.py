"""Finding the pages that would look the same, or like one of a series, in a list of links."""

import re
from collections.abc import Hashable, Iterable

import numpy as np

from ..arrays import Ints
from .site_structure import SiteStructure

# Pages look alike if their titles and this much of their snippets are the same.
_COMPARED_CHARACTERS = 100
_NUMBER = re.compile(r"\d+(?:[.-]\d+)*")


def lookalikes(site: SiteStructure) -> Ints:
    """For each page, the number of the first public page that looks the same."""
    pages = zip(site.public.titles, site.public.snippets, strict=True)
    looks = ((title.casefold(), text[:_COMPARED_CHARACTERS].casefold()) for title, text in pages)
    return _first_with_same(looks, site)


def series(site: SiteStructure) -> Ints:
    """The same for pages whose titles differ only in a number, as release notes do."""
    return _first_with_same((_NUMBER.sub("0", title) for title in site.public.titles), site)


def _first_with_same(keys: Iterable[Hashable], site: SiteStructure) -> Ints:
    first: dict[Hashable, int] = {}
    numbers = np.arange(len(site.pages), dtype=np.int32)
    pages = zip(keys, site.public_numbers.tolist(), strict=True)
    numbers[site.public_numbers] = [first.setdefault(key, page) for key, page in pages]
    return numbers
