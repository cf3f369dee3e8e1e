"""Keeping each page's summary, and the text index, in step with the site as a whole."""

from collections.abc import Collection
from typing import NamedTuple

from ..analysis.repeated_text import RepeatedText
from ..analysis.summary import summarise
from ..analysis.titles import choose_titles
from .catalogue import Catalogue, CatalogueEntry, Fact
from .link_reachability import home_chain
from .stored_content import Basis


class Outdated(NamedTuple):
    entry: CatalogueEntry
    title: str
    basis: Basis


def find_outdated(catalogue: Catalogue, reached: Collection[int], now: float) -> list[Outdated]:
    """The open pages whose summary is missing, or would now come out otherwise."""
    stored = catalogue.contents
    outlines = {
        catalogue.by_id[number].name: outline
        for number, outline in stored.outlines(reached).items()
    }
    repeated = RepeatedText(outlines, lambda name: stored.keys(catalogue.by_name[name].id))
    home = {entry.id for entry in home_chain(catalogue)}
    last_analysed = float(catalogue.fact(Fact.ANALYSED) or 0)
    catalogue.set_fact(Fact.ANALYSED, str(now))
    outdated = []
    for name, title in choose_titles(outlines).items():
        entry = catalogue.by_name[name]
        before = stored.basis(entry.id)
        keys = repeated.on_page(name)
        # A sidebar's excerpt of a withdrawn post grows rare as pages are fetched again. It must
        # not become the text of those that have yet to be.
        if before and entry.confirmed <= last_analysed:
            keys |= before.repeated
        basis = Basis(entry.id in home, frozenset(keys))
        if basis != before or title != entry.title:
            outdated.append(Outdated(entry, title, basis))
    return outdated


def summarise_outdated(catalogue: Catalogue, outdated: Collection[Outdated]) -> None:
    for entry, title, basis in outdated:
        content = catalogue.contents.content(entry.id)
        summary = summarise(content, title, basis.repeated, basis.is_home)
        catalogue.record_summary(entry, basis, summary)
