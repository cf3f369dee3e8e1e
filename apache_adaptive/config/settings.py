"""Every setting, with its default, converter and help. `make docs` copies them to the manual."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from ..units import DAY, HOUR, MINUTE
from . import converters
from .converters import Network, choice, duration, matching, number, whole
from .setting_declaration import Shape, setting
from .ui_strings import Words

UNNAMED_SITE = "default"


@dataclass(frozen=True)
class CookieSettings:
    mode: Literal["always", "consent", "none"] = setting(
        "always",
        choice("always", "consent", "none"),
        "When visitors get the cookie: `always`, after `consent`, or `none` for never",
        see="privacy.md#cookie-modes",
        for_apache=True,
    )
    consent: str = setting(
        "consent=yes",
        matching(r"[\w.-]+(=[\w.:-]+)?", "consent=yes"),
        "The cookie that your consent banner sets: a name, or name=value",
        for_apache=True,
    )


@dataclass(frozen=True)
class LogSettings:
    trusted_proxies: tuple[Network, ...] = setting(
        (),
        converters.network,
        "Addresses or networks whose `X-Forwarded-For` is believed",
        shape=Shape.LIST,
        for_apache=True,
    )


@dataclass(frozen=True)
class SessionSettings:
    timeout: int = setting(30 * MINUTE, duration, "The idle time that ends a session")
    retention: int = setting(
        60 * DAY,
        duration,
        "How long page views are kept, and how long the cookie lasts",
        for_apache=True,
    )


@dataclass(frozen=True)
class PageSettings:
    keep_query: tuple[str, ...] = setting(
        (),
        matching(r"[\w.\[\]-]+", "[id, title]"),
        "Query parameters that name a page, beside those that the crawl learns. The others are "
        "never stored",
        shape=Shape.LIST,
        see="crawling.md#query-parameters",
    )
    exclude: tuple[str, ...] = setting(
        (),
        matching(r"[/*].*", '["/reset/*"]'),
        "Paths that are never stored, fetched or shown. `*` matches anything, `/folder/` "
        "covers what is in it, and a final `$` ends the match. The home page is still fetched",
        shape=Shape.LIST,
    )
    hide: tuple[str, ...] = setting(
        (),
        matching(r"[/*].*", '["/2026/07/$"]'),
        "Paths, written as in `exclude`, that are never shown, but whose links are followed",
        shape=Shape.LIST,
    )
    index_files: tuple[str, ...] = setting(
        ("index.html", "index.htm", "index.php", "index.xhtml"),
        matching(r"[^/?]+", "[index.html]"),
        "File names that stand for their folder",
        shape=Shape.LIST,
    )
    unlinked: bool = setting(
        False,
        converters.boolean,
        "Also show pages that no public link leads to. **A share link that `min_visitors` people "
        "have opened then becomes public**",
    )
    min_visitors: int = setting(
        3,
        whole(1, 10_000),
        "The fewest visitors for showing an unlinked page, naming a page in the report, or saying "
        "that others have read it",
        see="privacy.md#what-others-can-tell",
    )


@dataclass(frozen=True)
class CrawlSettings:
    max_pages: int = setting(100_000, whole(1, 1_000_000), "The most URLs that the crawler keeps")
    budget: int = setting(
        2 * MINUTE,
        duration,
        "How long one `mine` may crawl. For the service, the time for new URLs and routine "
        "rechecks in each `recheck` period",
    )
    recheck: int = setting(
        HOUR,
        duration,
        "How often a page is fetched again. On a large site, less important pages wait longer",
    )
    share: float = setting(
        0.1,
        number(0.01, 0.5),
        "The share of the time that the service may spend on renewing leases, and as much again "
        "on priority checks. Up to 0.5",
        see="crawling.md#rate-limits",
    )


@dataclass(frozen=True)
class MiningSettings:
    clusters: int | None = setting(
        None,
        converters.cluster_count,
        "The number of profiles: `auto`, or exactly this many, up to 200",
        if_unset="auto",
    )
    trim: float = setting(0.1, number(0, 0.5), "The share of sessions set aside as noise")
    similarity: Literal["auto", "path", "usage"] = setting(
        "auto",
        choice("auto", "path", "usage"),
        "What makes two pages similar: their `path`, their `usage`, or `auto` to choose",
        see="profiles.md#similarity",
    )
    algorithm: Literal["swap", "fcmdd"] = setting(
        "swap", choice("swap", "fcmdd"), "How medoids are found: `swap`, or the paper's `fcmdd`"
    )
    fuzzifier: float = setting(
        1.5,
        number(1, 5),
        "How far a session is shared between profiles. At 1, it belongs to just one",
    )
    half_life: int = setting(
        14 * DAY, duration, "The age at which a visit counts half in the ranking"
    )


@dataclass(frozen=True)
class SuggestionSettings:
    method: Literal["blend", "profiles"] = setting(
        "blend",
        choice("blend", "profiles"),
        "`blend` uses every signal, and `profiles` only the paper's method",
    )
    pin: tuple[str, ...] = setting(
        (),
        matching(r"/.*", "[/open-day.html]"),
        "Pages that come first, if they are public",
        shape=Shape.LIST,
    )
    holdout: float = setting(
        0.0,
        number(0, 0.5),
        "The share of visitors who get the popular list, for comparison",
        see="suggestions.md#is-it-helping",
    )
    default_url: str | None = setting(
        None,
        matching(r"(/|https?://)[!-~]*", "/welcome.html"),
        "Where a visitor with no history is sent, in place of the popular pages",
    )


@dataclass(frozen=True)
class AppearanceSettings:
    header: Path | None = setting(
        None, converters.path, "A file of HTML that goes before the content"
    )
    footer: Path | None = setting(
        None, converters.path, "A file of HTML that goes after the content"
    )
    templates: Path | None = setting(
        None,
        converters.path,
        "A folder of templates that replace the built-in ones",
        see="suggestions.md#changing-the-look",
    )
    language: str = setting(
        "en",
        matching(r"[A-Za-z]{2,3}(-\w+)*", "en or pt-BR"),
        "The `lang` attribute of the built-in page",
    )
    words: Words = setting(
        Words(), str, "Replacements for any of the words below", if_unset="English"
    )


@dataclass(frozen=True)
class GroupingSettings:
    method: str = setting(
        "auto",
        choice("auto", "ngram", "vector"),
        "`auto`, or the chapter's `ngram` or `vector`. `auto` uses none of the next five keys",
        see="grouping.md",
    )
    n: int = setting(5, whole(1, 12), "For `ngram`: the characters in an n-gram")
    coefficient: Literal["dice", "overlap"] = setting(
        "dice", choice("dice", "overlap"), "For `ngram`: `dice` or `overlap`"
    )
    stop_words: bool = setting(
        False, converters.boolean, "For `ngram`: remove stop words before forming n-grams"
    )
    trim: float = setting(
        0.1, number(0, 0.5), "For `ngram` and `vector`: the share of results set aside as noise"
    )
    language: str = setting(
        "english", converters.stemmer_language, "For `vector`: the language of the Snowball stemmer"
    )


@dataclass(frozen=True)
class EngineSettings:
    url: str | None = setting(
        None,
        converters.engine_url,
        "Another search engine, in place of the site's own index",
        see="search.md#another-engine",
    )
    format: str = setting(
        "opensearch",
        choice("opensearch", "json", "searxng", "solr", "elasticsearch"),
        "What it speaks: `opensearch`, `json`, `searxng`, `solr` or `elasticsearch`",
    )
    results_field: str | None = setting(
        None, str, "The dotted path to the list of results in its JSON", if_unset="by format"
    )
    url_field: str | None = setting(
        None, str, "The path to the URL within one result", if_unset="by format"
    )
    title_field: str | None = setting(
        None, str, "The path to the title within one result", if_unset="by format"
    )
    snippet_field: str | None = setting(
        None, str, "The path to the snippet within one result", if_unset="by format"
    )
    timeout: int = setting(
        3,
        converters.engine_timeout,
        "How long to wait for all the results of one query. At most 4s",
    )
    cache: int = setting(12 * HOUR, duration, "How long its answers are reused")


@dataclass(frozen=True)
class SearchSettings:
    max_results: int = setting(100, whole(1, 1000), "The most results for one query, up to 1000")
    grouping: GroupingSettings = field(default_factory=GroupingSettings)
    engine: EngineSettings = field(default_factory=EngineSettings)


@dataclass(frozen=True)
class ReportSettings:
    names: Mapping[int, str] = setting(
        {},
        whole(1, 10**9),
        "Your own names for profiles, by id: `{3: Students}`",
        shape=Shape.MAPPING,
    )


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
    origin: str | None = setting(
        None,
        converters.origin,
        "The site's public address. Without it, nothing is fetched or shown",
    )
    connect: str | None = setting(
        None,
        converters.server_address,
        "Where this server answers for the site, such as `127.0.0.1:443`. Behind a proxy that "
        "ends TLS, write `http://127.0.0.1:80`",
        if_unset="the origin",
    )
    aliases: tuple[str, ...] = setting(
        (),
        converters.host_pattern,
        "Other names of the site, in logs and links. Wildcards, as in `ServerAlias`, are ignored "
        "unless the site has `enabled: false`",
        shape=Shape.LIST,
    )
    enabled: bool = setting(
        True,
        converters.boolean,
        "With `false`, the site gets no cookie, and nothing of it is recorded",
        for_apache=True,
    )
    address_header: str | None = setting(
        None, matching(r"[\w-]+", "X-Real-IP"), "The site's own `RemoteIPHeader`, if it has one"
    )

    @property
    def host_names(self) -> frozenset[str]:
        """The hosts under which a link still points into this site."""
        return frozenset({self.name, *self.aliases, urlsplit(self.origin or "").hostname or ""})


@dataclass(frozen=True)
class Settings(Overridable):
    state_dir: Path = setting(
        Path("/var/lib/apache-adaptive"),
        converters.path,
        "Where everything is kept. If you change it, add it to the systemd unit's `ReadWritePaths`",
        for_apache=True,
    )
    store: str = setting(
        "sqlite", converters.store_address, "`sqlite`, or a postgresql:// URL", see="scaling.md"
    )
    secret_file: Path | None = setting(
        None,
        converters.path,
        "A file with the key for visitor hashes: 16 bytes or more",
        for_apache=True,
        if_unset="made in `state_dir`",
    )
    mount: str = setting(
        "/adaptive", converters.mount, "The path under which the handler answers", for_apache=True
    )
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
        """The enabled site that a vhost's name belongs to. With no `sites`, each is its own."""
        try:
            name = converters.host_name(vhost)
        except ValueError:
            return None
        if not self.sites:
            return self.site(name)
        if name in self.sites:
            site = self.sites[name]
            return site if site.enabled else None
        for site in self.sites.values():
            if name in site.host_names:
                return site if site.enabled else None
        return None

    def enabled_sites(self) -> list[Site]:
        return [site for site in self.sites.values() if site.enabled]

    def sites_in_use(self, stored_names: Iterable[str]) -> list[Site]:
        """The enabled ones by name. With no `sites`, those that the store has events for."""
        sites = [self.site(name) for name in sorted(self.sites or stored_names)]
        return [site for site in sites if site.enabled]

    def site_dir(self, name: str) -> Path:
        return self.state_dir / "sites" / name


def digest_of(values: object) -> str:
    """Stands for some settings in a stored file or its name, to show when they have changed."""
    return blake2b(repr(values).encode(), digest_size=8).hexdigest()
