"""The schema: each setting's default and converter. docs/configuration.md explains them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from ..units import DAY, HOUR, MINUTE
from . import converters
from .converters import Network, choice, duration, matching, number, whole
from .words import Words

T = TypeVar("T")

UNNAMED_SITE = "default"


def one(default: T, read: Callable[[str], Any]) -> T:
    return field(default=default, metadata={"one": read})


def many(read: Callable[[str], T], default: tuple[T, ...] = ()) -> tuple[T, ...]:
    return field(default=default, metadata={"many": read})


def digest_of(values: object) -> str:
    """Stands for some settings in a stored file or its name, to show when they have changed."""
    return blake2b(repr(values).encode(), digest_size=8).hexdigest()


@dataclass(frozen=True)
class CookieSettings:
    mode: str = one("always", choice("always", "consent", "none"))
    consent: str = one("consent=yes", matching(r"[\w.-]+(=[\w.:-]+)?", "consent=yes"))


@dataclass(frozen=True)
class LogSettings:
    trusted_proxies: tuple[Network, ...] = many(converters.network)


@dataclass(frozen=True)
class SessionSettings:
    timeout: int = one(30 * MINUTE, duration)
    retention: int = one(60 * DAY, duration)


@dataclass(frozen=True)
class PageSettings:
    keep_query: tuple[str, ...] = many(matching(r"[\w.\[\]-]+", "[id, title]"))
    exclude: tuple[str, ...] = many(matching(r"[/*].*", '["/reset/*"]'))
    index_files: tuple[str, ...] = many(
        matching(r"[^/?]+", "[index.html]"),
        ("index.html", "index.htm", "index.php", "index.xhtml"),
    )
    unlinked: bool = one(False, converters.boolean)
    min_visitors: int = one(3, whole(1, 10_000))


@dataclass(frozen=True)
class CrawlSettings:
    max_pages: int = one(100_000, whole(1, 1_000_000))
    budget: int = one(2 * MINUTE, duration)
    recheck: int = one(HOUR, duration)
    share: float = one(0.1, number(0.01, 0.5))


@dataclass(frozen=True)
class MiningSettings:
    clusters: int | None = one(None, converters.cluster_count)
    trim: float = one(0.1, number(0, 0.5))
    similarity: str = one("auto", choice("auto", "path", "usage"))
    algorithm: str = one("swap", choice("swap", "fcmdd"))
    fuzzifier: float = one(1.5, number(1, 5))
    half_life: int = one(14 * DAY, duration)


@dataclass(frozen=True)
class SuggestionSettings:
    method: str = one("blend", choice("blend", "profiles"))
    pin: tuple[str, ...] = many(matching(r"/.*", "[/open-day.html]"))
    holdout: float = one(0.0, number(0, 0.5))
    default_url: str | None = one(None, matching(r"(/|https?://)[!-~]*", "/welcome.html"))


@dataclass(frozen=True)
class AppearanceSettings:
    header: Path | None = one(None, converters.path)
    footer: Path | None = one(None, converters.path)
    templates: Path | None = one(None, converters.path)
    language: str = one("en", matching(r"[A-Za-z]{2,3}(-\w+)*", "en or pt-BR"))
    words: Words = field(default_factory=Words)


@dataclass(frozen=True)
class GroupingSettings:
    method: str = one("auto", choice("auto", "ngram", "vector"))
    n: int = one(5, whole(1, 12))
    coefficient: str = one("dice", choice("dice", "overlap"))
    stop_words: bool = one(False, converters.boolean)
    trim: float = one(0.1, number(0, 0.5))
    language: str = one("english", str.lower)


@dataclass(frozen=True)
class EngineSettings:
    url: str | None = one(None, converters.web_url)
    format: str = one(
        "opensearch", choice("opensearch", "json", "searxng", "solr", "elasticsearch")
    )
    results_field: str | None = one(None, str)
    url_field: str | None = one(None, str)
    title_field: str | None = one(None, str)
    snippet_field: str | None = one(None, str)
    timeout: int = one(3, converters.engine_timeout)
    cache: int = one(12 * HOUR, duration)


@dataclass(frozen=True)
class SearchSettings:
    max_results: int = one(100, whole(1, 1000))
    grouping: GroupingSettings = field(default_factory=GroupingSettings)
    engine: EngineSettings = field(default_factory=EngineSettings)


@dataclass(frozen=True)
class ReportSettings:
    names: Mapping[int, str] = field(default_factory=dict, metadata={"keys": whole(1, 10**9)})


@dataclass(frozen=True)
class Overridable:
    """The sections that a site inherits from the top level and may override."""

    pages: PageSettings = field(default_factory=PageSettings)
    crawl: CrawlSettings = field(default_factory=CrawlSettings)
    mining: MiningSettings = field(default_factory=MiningSettings)
    suggestions: SuggestionSettings = field(default_factory=SuggestionSettings)
    appearance: AppearanceSettings = field(default_factory=AppearanceSettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    report: ReportSettings = field(default_factory=ReportSettings)


@dataclass(frozen=True)
class Site(Overridable):
    name: str = UNNAMED_SITE
    origin: str | None = one(None, converters.origin)
    aliases: tuple[str, ...] = many(converters.host_pattern)
    enabled: bool = one(True, converters.boolean)
    connect: str | None = one(
        None, matching(r"(https?://)?([\w.-]+|\[[\da-f:]+\]):\d{1,5}", "127.0.0.1:443")
    )
    address_header: str | None = one(None, matching(r"[\w-]+", "X-Real-IP"))

    @property
    def host_names(self) -> frozenset[str]:
        """The hosts under which a link still points into this site."""
        return frozenset({self.name, *self.aliases, urlsplit(self.origin or "").hostname or ""})


@dataclass(frozen=True)
class Settings(Overridable):
    state_dir: Path = one(Path("/var/lib/apache-adaptive"), converters.path)
    store: str = one("sqlite", converters.store_address)
    secret_file: Path | None = one(None, converters.path)
    mount: str = one("/adaptive", converters.mount)
    cookie: CookieSettings = field(default_factory=CookieSettings)
    logs: LogSettings = field(default_factory=LogSettings)
    sessions: SessionSettings = field(default_factory=SessionSettings)
    sites: Mapping[str, Site] = field(default_factory=dict)

    def site(self, name: str) -> Site:
        """The configured site, or one with the top-level settings and no origin."""
        if name in self.sites:
            return self.sites[name]
        inherited = {key: getattr(self, key) for key in Overridable.__dataclass_fields__}
        return Site(name=name, **inherited)

    def site_serving(self, vhost: str) -> Site | None:
        """The site that a vhost's name belongs to. With no `sites`, each vhost is its own."""
        try:
            name = converters.host_name(vhost)
        except ValueError:
            return None
        if not self.sites:
            return self.site(name)
        site = self.sites.get(name) or next(
            (site for site in self.sites.values() if name in site.host_names), None
        )
        return site if site and site.enabled else None

    def site_dir(self, name: str) -> Path:
        return self.state_dir / "sites" / name
