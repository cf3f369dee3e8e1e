"""The demo's generated site, and a log of simulated visitors to it."""

import random
import re
import time
from pathlib import Path

import yaml
from jinja2 import Environment, FileSystemLoader

from ...units import DAY, HOUR

_TEMPLATES = Path(__file__).with_name("templates")
_VISITORS = 900
_DAYS = 28
_AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"


def file_at(docroot: Path, path: str) -> Path:
    file = docroot / path.lstrip("/")
    return file / "index.html" if path.endswith("/") else file


def write_site(docroot: Path, frame: Path, mount: str) -> list[list[str]]:
    """Also writes header.html and footer.html into `frame`. Returns each section's pages."""
    sections = yaml.safe_load((_TEMPLATES / "site.yaml").read_text("utf-8"))
    templates = Environment(loader=FileSystemLoader(_TEMPLATES), autoescape=True, trim_blocks=True)
    templates.globals |= {"sections": sections, "mount": mount}

    def write(path: str, title: str, text: str, links: list[tuple[str, str]]) -> None:
        file = file_at(docroot, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        page = templates.get_template("page.html").render(title=title, text=text, links=links)
        file.write_text(page, "utf-8")

    tour = []
    for folder, section in sections.items():
        links = [(f"/{folder}/{_slug(title)}.html", title) for title, _ in section["pages"]]
        write(f"/{folder}/", section["title"], section["about"], links)
        for (path, title), (_, text) in zip(links, section["pages"], strict=True):
            write(path, title, text, [(f"/{folder}/", f"More {section['title'].lower()} guides")])
        tour.append([f"/{folder}/", *(path for path, _ in links)])
    links = [(f"/{folder}/", section["title"]) for folder, section in sections.items()]
    write("/", "Welcome", "Short guides to five things worth doing at the weekend.", links)
    for name, folder in (("site.css", docroot), ("header.html", frame), ("footer.html", frame)):
        (folder / name).write_text(templates.get_template(name).render(), "utf-8")
    return tour


def write_log(file: Path, sections: list[list[str]]) -> None:
    """Each simulated visitor has a favourite section, and mostly reads it in order."""
    rng = random.Random(0)
    popularity = range(len(sections) + 2, 2, -1)
    with file.open("w") as log:
        for visitor in range(_VISITORS):
            address = f"198.18.{visitor // 250}.{visitor % 250 + 1}"
            (favourite,) = rng.choices(sections, popularity)
            for _ in range(rng.choice((1, 1, 2, 3))):
                clock = time.time() - HOUR - rng.random() * _DAYS * DAY
                for page in _visit(favourite if rng.random() < 0.9 else rng.choice(sections), rng):
                    clock += rng.uniform(10, 120)
                    stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(clock))
                    request = f'"GET {page} HTTP/1.1" 200 2048'
                    print(f'{address} - - [{stamp}] {request} "-" "{_AGENT}"', file=log)


def _visit(section: list[str], rng: random.Random) -> list[str]:
    index, *guides = section
    pages = rng.choice(([], [index], ["/", index]))
    at = int(rng.triangular(0, len(guides), 0))
    for _ in range(rng.randint(2, 5)):
        pages.append(guides[at % len(guides)])
        at += rng.choice((1, 1, 1, 2, 3))
    return pages


def _slug(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower())
