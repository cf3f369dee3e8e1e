"""Describing each profile by what several of its visitors have in common."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import Ints, Sparse, bounds_of, largest
from ..profiles.description import label_all, top_prefixes
from ..profiles.url_tree import UrlTree
from ..sessions import Sessions
from ..units import SECOND_US
from .contents import PageShare, ProfileSummary
from .distinct_visitor_counting import KeyCounts, count_visitors
from .membership import Membership
from .page_visibility import PageNamer
from .paths_and_missing_links import HasLink, missing_links, typical_path
from .profile_trends import trend

_TOP_PAGES = 6
_ENTRY_AND_EXIT_PAGES = 3


@dataclass(frozen=True)
class ReportContext:
    """What the profiles are described against. `given` holds the operator's names, by id."""

    names: PageNamer
    tree: UrlTree
    has_link: HasLink
    given: Mapping[int, str]
    halfway: int


class _Members:
    """One profile's sessions, without reloads. `seen` tallies the pages that may be named."""

    def __init__(self, sessions: Sessions, names: PageNamer) -> None:
        self._names = names
        self.views = len(sessions.pages)
        self.sessions = sessions.without_reloads()
        self.firsts = self.sessions.first_views()
        self.seen = self.pages_at(self.firsts)

    def pages_at(self, views: Ints) -> KeyCounts:
        own = self.sessions
        tally = KeyCounts.of(own.pages[views], own.visitor[own.session_of_view[views]])
        return tally[self._names.allowed[tally.keys]].shared_by(self._names.least)

    def top(self, pages: KeyCounts, count: int) -> tuple[PageShare, ...]:
        best = pages[largest(pages.counts.astype(float), count)]
        return tuple(
            PageShare(self._names.page(page), sessions, sessions / len(self.sessions))
            for page, sessions in zip(best.keys.tolist(), best.counts.tolist(), strict=True)
        )


def summarise_profiles(
    sessions: Sessions, membership: Membership, context: ReportContext
) -> tuple[ProfileSummary, ...]:
    names = context.names
    apart = membership.apart
    groups = [
        _Members(sessions[np.flatnonzero(membership.of_session == at)], names)
        for at in range(len(membership.ids))
    ]
    visits = _as_rows([members.seen for members in groups], len(names.paths))
    labels = label_all(visits, names.paths, names.title_of)
    inter = apart.inter
    later = int((sessions.start / SECOND_US > context.halfway).sum())
    halves = (len(sessions) - later, later)

    def summary(at: int, members: _Members) -> ProfileSummary:
        own = members.sessions
        number = int(membership.ids[at])
        return ProfileSummary(
            id=number,
            label=context.given.get(number) or labels[at] or f"Profile {number}",
            sessions=len(own),
            visitors=count_visitors(own.visitor),
            share=len(own) / len(sessions),
            trend=trend(own, context.halfway, halves, names.least),
            pages_per_session=members.views / len(own),
            single_page=float((own.length == 1).mean()),
            top_pages=members.top(members.seen, _TOP_PAGES),
            entry_pages=members.top(members.pages_at(own.bounds[:-1]), _ENTRY_AND_EXIT_PAGES),
            exit_pages=members.top(members.pages_at(own.bounds[1:] - 1), _ENTRY_AND_EXIT_PAGES),
            typical_path=typical_path(own, names),
            missing_links=missing_links(own, members.firsts, names, context.has_link),
            prefixes=top_prefixes(visits[at] / len(own), context.tree),
            intra=round(float(apart.intra[at]), 4),
            inter=None if np.isnan(inter[at]) else round(float(inter[at]), 4),
            distances=tuple(apart.between[at].round(3).tolist()),
        )

    return tuple(summary(at, members) for at, members in enumerate(groups))


def _as_rows(tallies: list[KeyCounts], page_count: int) -> Sparse:
    counts = np.concatenate([tally.counts for tally in tallies]).astype(np.float64)
    pages = np.concatenate([tally.keys for tally in tallies])
    bounds = bounds_of(np.array([len(tally.keys) for tally in tallies]))
    return sparse.csr_matrix((counts, pages, bounds), (len(tallies), page_count))
