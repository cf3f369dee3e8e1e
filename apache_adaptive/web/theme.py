"""A site's templates, header and footer. A broken override gives way to the built-in one."""

import logging
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, Template
from markupsafe import Markup

from ..config import Settings, Site
from ..ranking.recommender import Suggestion
from .dates import written_date
from .frame import read_frame

_CACHED_ENTRIES = 20_000
_BUILT_IN = Path(__file__).with_name("templates")

log = logging.getLogger(__name__)


class Theme:
    def __init__(self, settings: Settings, site: Site) -> None:
        appearance = site.appearance
        self._appearance = appearance
        self.words = appearance.words
        self._stamp = self._current_stamp()
        self._shared = {
            "mount": settings.mount,
            "words": appearance.words,
            "language": appearance.language,
            "home": site.suggestions.default_url or "/",
            **read_frame(appearance.header, appearance.footer)._asdict(),
        }
        self._built_in = _environment(_BUILT_IN)
        self._own = self._built_in
        self._own_names: list[str] = []
        if appearance.templates:
            self._own = _environment(appearance.templates, _BUILT_IN)
            self._own_names = FileSystemLoader(appearance.templates).list_templates()
        self._templates: dict[str, Template] = {}
        # The same few entries appear on most visitors' pages.
        self._cached_entry = lru_cache(_CACHED_ENTRIES)(self._render_entry)

    def has_own(self, name: str) -> bool:
        """Whether the operator has a template of this name."""
        return name in self._own_names

    def is_outdated(self) -> bool:
        """Whether any of the operator's files has changed."""
        return self._current_stamp() != self._stamp

    def _current_stamp(self) -> list[int]:
        appearance = self._appearance
        try:
            files = [appearance.header, appearance.footer]
            if appearance.templates:
                files += appearance.templates.iterdir()
            return [file.stat().st_mtime_ns for file in files if file]
        except OSError:
            return []

    def entries(self, name: str, pages: Iterable[Suggestion]) -> Markup:
        """Each page through the template `name`."""
        rendered = [
            self._cached_entry(name, path, title, snippet, date, picture, reason)
            for path, title, snippet, date, picture, reason, _, _ in pages
        ]
        return Markup("\n".join(rendered))

    def _render_entry(
        self, name: str, path: str, title: str, snippet: str, date: str, picture: str, reason: str
    ) -> str:
        return self.render(
            name,
            path=path,
            title=title,
            snippet=snippet,
            date=date,
            written_date=written_date(date, self.words, self._appearance.language),
            picture=picture,
            reason=reason,
        )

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
    return Environment(
        loader=FileSystemLoader(folders, "utf-8-sig"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
