"""A page without what is not its own: its kind, snippet, picture and text."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from ..pages.content import Content, Line, Role
from .copies import Fingerprint, fingerprint_of
from .kinds import KIND_OF, Evidence, Kind, judge
from .repeated_text import excerpt_keys, label_key, line_key, outline_of
from .snippets import choose_snippet


@dataclass(frozen=True)
class Summary:
    """`description` and `lines` are what may be searched. An archive has neither."""

    title: str
    evidence: Evidence
    snippet: str = ""
    picture: str = ""
    description: str = ""
    lines: Sequence[Line] = ()
    fingerprint: Fingerprint | None = None


def summarise(content: Content, title: str, repeated: Collection[int], is_home: bool) -> Summary:
    """`repeated` holds those of the page's keys that `RepeatedText` has found."""
    if content.is_archive:
        return Summary(title, Evidence.MARKED_AS_ARCHIVE)
    outline = outline_of(content)
    lines = list(_without_boilerplate(content.lines, repeated))
    quotations = {at for at, key in excerpt_keys(lines, outline.openings) if key in repeated}
    evidence = judge(lines, quotations, is_home)
    if KIND_OF[evidence] is Kind.ARCHIVE:
        return Summary(title, evidence)
    own = [
        line
        for at, line in enumerate(lines)
        if line.role not in (Role.LINK, Role.EXCERPT) and at not in quotations
    ]
    is_article = KIND_OF[evidence] is Kind.ARTICLE
    titles = [title, content.title, *outline.headings]
    description = "" if label_key(content.description) in repeated else content.description
    picture = next((url for url in content.facts.pictures if label_key(url) not in repeated), "")
    return Summary(
        title=title,
        evidence=evidence,
        snippet=choose_snippet(description, own, titles, is_article),
        picture=picture,
        description=description,
        lines=own,
        fingerprint=fingerprint_of(content.title, lines, picture),
    )


def _without_boilerplate(lines: Sequence[Line], repeated: Collection[int]) -> Iterator[Line]:
    """Many pages may have a section called "Examples", each with text of its own."""
    heading = None
    for line in lines:
        if line_key(line) not in repeated:
            if heading and line.role in (Role.PARAGRAPH, Role.TEXT):
                yield heading
            yield line
            heading = None
        else:
            heading = line if line.role is Role.HEADING and line.level > 1 else None
