"""Articles of real text for a CMS to publish: the prose of Debian's copy of the Python manual."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import lxml.html

_MANUAL = Path("/usr/share/doc/python3.11/html")
_CATEGORIES = {"tutorial": "Tutorials", "howto": "Guides", "faq": "Questions", "using": "Setup"}
_MOST_PARAGRAPHS = 14
_SHORTEST_PARAGRAPH = 120


@dataclass(frozen=True)
class Article:
    title: str
    paragraphs: tuple[str, ...]
    category: str = "Guides"


@cache
def articles():
    found = []
    for folder, category in _CATEGORIES.items():
        for file in sorted((_MANUAL / folder).glob("*.html")):
            main = lxml.html.parse(file).find(".//*[@role='main']")
            heading = " ".join(main.find(".//h1").text_content().split())
            title = heading.strip("¶0123456789. ").replace("/", " and ").replace("?", "")
            texts = (" ".join(tag.text_content().split()) for tag in main.iter("p"))
            paragraphs = [text for text in texts if len(text) >= _SHORTEST_PARAGRAPH]
            if file.stem != "index" and len(paragraphs) >= 3:
                found.append(Article(title, tuple(paragraphs[:_MOST_PARAGRAPHS]), category))
    return tuple(found)
