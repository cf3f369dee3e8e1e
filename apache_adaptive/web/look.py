"""A site's templates, header and footer. A broken override gives way to the built-in one."""

import logging
import re
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, Template
from markupsafe import Markup

from ..config import Settings, Site

_BUILT_IN = Path(__file__).with_name("templates")

log = logging.getLogger(__name__)


class Look:
    def __init__(self, settings: Settings, site: Site) -> None:
        appearance = site.appearance
        self._files = (appearance.header, appearance.footer, appearance.templates)
        self.stamp = self.current_stamp()
        header, footer = _read(appearance.header), _read(appearance.footer)
        self._shared = {
            "mount": settings.mount,
            "words": appearance.words,
            "language": appearance.language,
            "header": header,
            "footer": footer,
            "header_opens_document": bool(re.search(r"(?i)<(!doctype|html|body)\b", header)),
            "header_has_main": bool(re.search(r"(?i)<main\b", header)),
            "home": site.suggestions.default_url or "/",
        }
        self._built_in = _environment(_BUILT_IN)
        self._own = _environment(*filter(None, [appearance.templates]), _BUILT_IN)
        self._templates: dict[str, Template] = {}

    def current_stamp(self) -> list[int]:
        """Changes when any of the operator's files does."""
        header, footer, templates = self._files
        try:
            files = [header, footer, *(templates.iterdir() if templates else ())]
            return [file.stat().st_mtime_ns for file in files if file]
        except OSError:
            return []

    def render(self, name: str, **values: object) -> str:
        values |= self._shared
        try:
            if name not in self._templates:
                self._templates[name] = self._own.get_template(name)
            return self._templates[name].render(values)
        except Exception as error:
            log.error("template %s: %s; the built-in one is used", name, error)
            self._templates[name] = self._built_in.get_template(name)
            return self._templates[name].render(values)


def _environment(*folders: Path) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(folders, "utf-8-sig"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["in_query"] = _in_query
    return environment


@lru_cache(10_000)
def _in_query(path: str) -> Markup:
    """Jinja's urlencode, but cached: it would be a fifth of the time that a page takes."""
    return Markup(quote(path))


def _read(file: Path | None) -> Markup:
    try:
        return Markup(file.read_text("utf-8-sig", "replace") if file else "")
    except OSError as error:
        log.error("%s: cannot be read: %s", file, error.strerror)
        return Markup()
