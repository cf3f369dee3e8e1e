"""The pages' languages, and which pages are translations of each other."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

# The languages that sites are commonly in, less codes that more often mean something else.
_CODES = """
    ar bg bn ca cy da de el en es et eu fa fi fr ga gl he hi hr hu hy it ja ka ko lt lv nb nl nn pl
    pt ro ru sk sl sq sr sv ta th tr uk ur vi zh cs
"""
_CODE = rf"({'|'.join(_CODES.split())})(?:[-_][a-z]{{2,4}})?"
# /fr/page, /page?lang=fr, /page.html.fr and /page.fr.html
_IN_URL = re.compile(
    rf"/{_CODE}(?=/)|[?&](?:lang|language|hl)={_CODE}(?=&|$)|(?<=html)\.{_CODE}$"
    rf"|[._-]{_CODE}(?=\.html?$)",
    re.IGNORECASE,
)


class Version(NamedTuple):
    """`declared` names the pages that it gives as its translations, with hreflang."""

    language: str
    declared: Sequence[str]


def language_in_url(name: str) -> tuple[str, str]:
    """The language that a page's name seems to give, if any, and the name without it."""
    found = _IN_URL.search(name)
    if not found:
        return "", name
    return found[found.lastindex or 0].lower(), name[: found.start()] + name[found.end() :]


def fill_in_languages(pages: Mapping[str, Version]) -> list[str]:
    """Each one's language. A page that gives none is in the site's usual one, if there is one.

    That is the commonest among the pages whose URL does not mark them as a translation.
    """
    languages = [page.language for page in pages.values()]
    if all(languages):
        return languages
    unmarked = Counter(
        page.language
        for name, page in pages.items()
        if page.language and not language_in_url(name)[0]
    )
    usual = max(unmarked, key=unmarked.__getitem__, default="")
    return [language or usual for language in languages]


def find_translations(pages: Mapping[str, Version]) -> dict[str, str]:
    """For each page that has a translation, a name that it shares with all of those."""
    leader = {name: name for name in pages}

    def leader_of(name: str) -> str:
        while leader[name] != name:
            leader[name] = leader[leader[name]]
            name = leader[name]
        return name

    def join(one: str, other: str) -> None:
        if pages[one].language != pages[other].language:
            leader[leader_of(one)] = leader_of(other)

    by_address: dict[str, list[str]] = defaultdict(list)
    for name, page in pages.items():
        by_address[language_in_url(name)[1]].append(name)
        for other in page.declared:
            # Some sites give their other home pages for whatever has no translation.
            if other in pages and name in pages[other].declared:
                join(name, other)
    for first, *others in by_address.values():
        for other in others:
            join(other, first)
    leaders = {name: leader_of(name) for name in pages}
    with_followers = {first for name, first in leaders.items() if first != name}
    return {name: first for name, first in leaders.items() if first in with_followers}
