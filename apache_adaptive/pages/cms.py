"""What each CMS does differently. It is all data, so no code branches on which one it is."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

SITEMAP = "sitemap"
FEED = "feed"


@dataclass(frozen=True)
class PageList:
    """A list of its pages that a CMS keeps. `url` is relative to the CMS's folder.

    form: SITEMAP, FEED, or a word of its own for a list in HTML.
    links: for a list in HTML, the XPath of its links.
    continuation: matches those links that lead to more of the list.
    is_of_changes: it has only the pages that were changed last.
    """

    form: str
    url: str
    links: str = ""
    continuation: str = ""
    is_of_changes: bool = False


@dataclass(frozen=True)
class Cms:
    """Patterns are regular expressions, and one that is empty matches nothing.

    generator: matches <meta name="generator">.
    folder: matches the URL of a file of the CMS in a <link>, and captures the CMS's folder.
    parameters: the query parameters with which it names pages.
    tool_urls: matches links that are not worth fetching.
    tools: ids and classes of elements whose text and links are not the page's.
    not_text: ids and classes of elements whose text is not the page's.
    archives, utilities, refusals: classes of <body> or of an element near it, for each such page.
    categories, date: XPaths.
    saves: matches the request lines with which an editor saves or deletes a page.
    delayed_robots: what its robots tag says for some days after an edit, or of a hidden page.
    """

    name: str
    generator: str
    folder: str = ""
    parameters: tuple[str, ...] = ()
    lists: tuple[PageList, ...] = ()
    tool_urls: str = ""
    tools: str = ""
    not_text: str = ""
    archives: str = ""
    utilities: str = ""
    refusals: str = ""
    categories: str = ""
    date: str = ""
    saves: str = ""
    delayed_robots: str = ""


NO_CMS = Cms(name="", generator="")

CMSS = (
    Cms(
        name="WordPress",
        generator="^WordPress",
        folder=r"^(.*?/)(?:wp-(?:json|includes|content)/|xmlrpc\.php)",
        parameters=("p", "page_id", "cat", "tag", "m", "author", "paged", "post_type"),
        lists=(
            PageList(SITEMAP, "?sitemap=index"),
            # The usual feed has the newest posts, and so misses an edit of an old one.
            PageList(FEED, "?feed=atom&orderby=modified"),
        ),
        tool_urls=r"/(?:feed|trackback)/$|[?&](?:feed|attachment_id|share)=",
        tools="wpadminbar comment-respond",
        not_text="post-navigation wp-block-post-navigation-link sharedaddy",
        archives="archive blog",
        utilities="search-results search-no-results attachment woocommerce-cart "
        "woocommerce-checkout woocommerce-account",
        refusals="error404 post-password-form",
        categories="//a[contains(@rel, 'category')] | //*[contains(@class, 'taxonomy-category')]/a",
        saves=r"^GET \S*/wp-admin/(?:post|edit)\.php\?.*\b(?:action2?=(?:un)?trash|bulk_edit=)"
        r"|^(?:POST|PUT|DELETE) \S*(?:/wp-admin/post\.php|v2(?:/|%2F)\w+(?:/|%2F)\d+[?& ])",
    ),
    Cms(
        name="MediaWiki",
        generator="^MediaWiki",
        folder=r"^(.*?/)load\.php\?.*modules=",
        parameters=("title",),
        lists=(
            PageList(
                "mediawiki-index",
                "index.php?title=Special:AllPages&hideredirects=1",
                links="//*[@class='mw-allpages-body' or @class='mw-allpages-nav']//a",
                continuation="[?&]from=",
            ),
            PageList(
                "mediawiki-changes",
                "index.php?title=Special:RecentChanges&enhanced=0&hidebots=0",
                links="//*[contains(@class, 'mw-changeslist-line')]//a",
                is_of_changes=True,
            ),
        ),
        tool_urls=r"[?&](?:action|curid|redirect|pagefrom|pageuntil)="
        r"|[/=](?:Special|File|Template|User|\w*[Tt]alk):",
        tools="p-personal p-views p-cactions p-namespaces p-associated-pages p-tb n-recentchanges "
        "n-randompage mw-editsection mw-jump-link printfooter siteSub",
        not_text="catlinks mw-indicators mw-navigation navbox contentSub",
        archives="ns-14",
        utilities="ns-special ns-talk ns-2 ns-6 ns-8 ns-10 ns-828",
        refusals="permissions-errors noarticletext",
        categories="//*[@id='mw-normal-catlinks']//li/a",
        date="//*[@id='footer-info-lastmod']",
    ),
    Cms(
        name="DokuWiki",
        generator="^DokuWiki",
        folder=r"^(.*?/)lib/exe/css\.php",
        parameters=("id", "media"),
        lists=(
            PageList(
                "dokuwiki-index",
                "doku.php?do=index",
                links="//*[@id='index__tree']//a",
                continuation="[?&]idx=",
            ),
            # Its feed is cached for five minutes.
            PageList(
                "dokuwiki-changes",
                "doku.php?do=recent",
                links="//*[@id='dw__recent']//a",
                is_of_changes=True,
            ),
        ),
        tool_urls=r"[?&](?:do|idx|rev)=|/_detail/|/lib/exe/(?!fetch\.php.*\.pdf)",
        tools="dokuwiki__pagetools dokuwiki__usertools dokuwiki__sitetools trace",
        not_text="pageId docInfo dw__toc",
        refusals="mode_denied notFound",
        date="//*[@class='docInfo']",
        delayed_robots="noindex,nofollow",
    ),
    Cms(
        name="Joomla",
        generator="^Joomla",
        parameters=("option", "view", "id", "layout", "start", "limitstart"),
        tool_urls="[?&](?:task|tmpl|format)=|option=com_(?:users|search|finder|mailto)",
    ),
    Cms(name="Drupal", generator="^Drupal", parameters=("q", "page")),
)
_SAVES = re.compile("|".join(cms.saves for cms in CMSS if cms.saves))
# By their forms.
HTML_LISTS = {each.form: (cms, each) for cms in CMSS for each in cms.lists if each.links}


def recognise(generators: Iterable[str], files: Iterable[str]) -> Cms:
    """By a page's generator tags, or by the URLs in its <link>s, as those tags get removed."""
    generators, files = list(generators), list(files)
    for cms in CMSS:
        if any(matches(cms.generator, generator) for generator in generators):
            return cms
    for cms in CMSS:
        if any(matches(cms.folder, file) for file in files):
            return cms
    return NO_CMS


def is_save(request_line: str) -> bool:
    return bool(_SAVES.search(request_line))


def matches(pattern: str, text: str) -> bool:
    return bool(pattern and re.search(pattern, text))
