"""What the crawl has recognised on a site, for `setup`, `doctor` and `status`."""

from collections import Counter
from dataclasses import dataclass

from ..plurals import counted
from ..snapshots.visibility import Visibility


@dataclass(frozen=True)
class Recognised:
    """`parameters` are those that were learned. `languages` has the commonest first."""

    cms: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    articles: int = 0
    listings: int = 0
    copies: int = 0
    languages: tuple[str, ...] = ()

    def __str__(self) -> str:
        parts = [", ".join(self.cms)] if self.cms else []
        parts.append(f"{counted(self.articles, 'article')} and {counted(self.listings, 'listing')}")
        if self.copies:
            parts.append(f"{counted(self.copies, 'duplicate')} left out")
        if self.parameters:
            parts.append(f"pages named by {', '.join(f'?{name}=' for name in self.parameters)}")
        if len(self.languages) > 1:
            parts.append(f"in {', '.join(self.languages)}")
        return "; ".join(parts)


def recognised_in(visibility: Visibility) -> Recognised:
    if visibility.snapshot is None:
        return Recognised()
    manifest, pages = visibility.snapshot.manifest, visibility.pages
    articles = int((visibility.shown & pages.is_article).sum())
    languages = Counter(pages.languages[at] for at in visibility.shown_positions())
    return Recognised(
        cms=manifest.cmss,
        parameters=tuple(sorted(set().union(*manifest.parameters.values()))),
        articles=articles,
        listings=visibility.shown_count - articles,
        copies=len(pages.originals),
        languages=tuple(code for code, _ in languages.most_common() if code),
    )
