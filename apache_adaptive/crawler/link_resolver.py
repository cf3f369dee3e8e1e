"""From the links on a page to the names of the pages that are worth fetching."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from urllib.parse import quote, unquote, urljoin, urlsplit

from ..config import Site
from ..memo import Memo
from ..pages.cms import NO_CMS, Cms, matches
from ..pages.url_normalisation import PageRules
from .parameter_learning import ParameterLearner

# A relative link that is wrong can make paths grow for ever: /a/b/a/b/a/b/.
_MOST_SEGMENTS = 20
_LOOPING = re.compile(r"(/[^/]+(?:/[^/]+)?)\1\1(?=/|$)")
# Its target does not depend on the page that it is on, and it is short enough to remember.
_ABSOLUTE = re.compile(r"(?:/|https?://)[^/].{0,300}\Z")
_REMEMBERED_LINKS = 5000


class LinkResolver:
    """A target is the path and query of a URL on the site, as a request has them."""

    def __init__(
        self,
        site: Site,
        rules: PageRules,
        learner: ParameterLearner,
        robots_allow: Callable[[str], bool],
    ) -> None:
        self.hosts = site.host_names
        self.rules = rules
        self._origin = site.origin or ""
        self._ports = (None, 80, 443, urlsplit(self._origin).port)
        self._learner = learner
        self._robots_allow = robots_allow
        # A menu's links are on every page.
        self._absolute_targets = Memo(partial(self._resolve, "/"), _REMEMBERED_LINKS)

    def target(self, base: str, link: str) -> str | None:
        """None if the link leaves the site."""
        if _ABSOLUTE.match(link):
            return self._absolute_targets[link]
        return self._resolve(base, link)

    def targets(self, page: str, links: Iterable[str], base: str = "") -> list[str]:
        """Of those that stay on the site. `base` is the page's <base>."""
        if base:
            page = self.target(page, base) or ""
            if not page:  # The base is on another site, and so are relative links.
                links = [link for link in links if "//" in link]
        return [target for link in dict.fromkeys(links) if (target := self.target(page, link))]

    def name(self, target: str, cms: Cms = NO_CMS, is_declared: bool = False) -> str | None:
        """None if it is not worth fetching. Its query parameters may be learned on the way.

        is_declared: the site gives it as a page's address, as a canonical link or a sitemap does.
        """
        if self.rules.is_back_office(target) or matches(cms.tool_urls, unquote(target)):
            return None
        if "?" in target:
            self._learner.observe(target, cms, is_declared)
        name = self.rules.name(target)
        if not name or name.count("/") > _MOST_SEGMENTS or _LOOPING.search(name):
            return None
        # A rule for /index.php?title=Staff would not match its name, /?title=Staff.
        if "/?" in name and "/?" not in target and not self._robots_allow(target):
            return None
        return name if self.rules.may_fetch(name) else None

    def names(
        self, targets: Iterable[str], cms: Cms = NO_CMS, is_declared: bool = False
    ) -> tuple[str, ...]:
        """Each once."""
        names = (self.name(target, cms, is_declared) for target in targets)
        return tuple(dict.fromkeys(filter(None, names)))

    def _resolve(self, base: str, link: str) -> str | None:
        try:
            url = urlsplit(urljoin(urljoin(self._origin, base), link.strip()))
            if url.port not in self._ports:
                return None
        except ValueError:
            return None
        if url.scheme not in ("http", "https") or url.hostname not in self.hosts:
            return None
        target = "/" + url.path.lstrip("/") + (f"?{url.query}" if url.query else "")
        return quote(target, "%/?&=;:@+,$!'()*[]", errors="replace")
