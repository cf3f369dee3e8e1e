"""Debian's MediaWiki in a rig, on SQLite."""

from html import escape
from pathlib import Path
from urllib.parse import quote

from tests.cms.articles import Article
from tests.cms.php import PASSWORD, enable_php, let_apache_write, run_php, submit
from tests.rig import SITE

_PROGRAM = Path("/usr/share/mediawiki")
# As the Lockdown extension does it, a page in this category is for those who have logged in.
_SETTINGS = """
$wgUsePathInfo = %(path_info)s;
$wgCacheDirectory = "%(data)s/cache";
$wgHooks['getUserPermissionsErrors'][] = function ($title, $user, $action, &$result) {
    $result = 'badaccess-group0';
    return $user->isRegistered() || !isset($title->getParentCategories()['Category:Staff']);
};
"""


class MediaWiki:
    """Make it before the rig is started. `urls` has the address of each article, by its title."""

    def __init__(self, rig, path_info=False):
        self._rig = rig
        self._start = "/index.php/" if path_info else "/index.php?title="
        self.urls = {}
        self._data = rig.folder / "mediawiki"
        self._data.mkdir()
        self._settings = self._data / "LocalSettings.php"
        for part in ("index.php", "load.php", "api.php", "resources", "skins"):
            (rig.docroot / part).symlink_to(_PROGRAM / part)
        origin = rig.settings["sites"][SITE]["origin"]
        run_php(
            rig,
            *(_PROGRAM / "maintenance/install.php", "--dbtype=sqlite", f"--dbpath={self._data}"),
            *(f"--confpath={self._data}", f"--server={origin}", "--scriptpath="),
            *("--skins=Vector", f"--pass={PASSWORD}", "A wiki", "Editor"),
        )
        with self._settings.open("a") as settings:
            settings.write(_SETTINGS % {"path_info": int(path_info), "data": self._data})
        enable_php(rig)
        rig.vhost += f"SetEnv MW_CONFIG_FILE {self._settings}\n"

    def fill(self, articles):
        """The main page links to the categories, and those to the articles."""
        categories = sorted({article.category for article in articles})
        texts = {article.title: _wikitext(article) for article in articles}
        texts |= {f"Category:{name}": f"All of our {name.lower()}." for name in categories}
        links = "".join(f"\n* [[:Category:{name}|{name}]]" for name in categories)
        texts["Main Page"] = f"Welcome to the wiki.\n{links}"
        files = [self._data / f"{title}.txt" for title in texts]
        for file, text in zip(files, texts.values(), strict=True):
            file.write_text(text)
        self._maintain("importTextFiles.php", "--overwrite", "--user=Editor", *files)
        self._maintain("runJobs.php")
        let_apache_write(self._data)
        self.urls = {article.title: self._url(article) for article in articles}

    def log_in(self):
        self.editor = self._rig.visitor(f"{SITE}:{self._rig.port}")
        fields = {"wpName": "Editor", "wpPassword": PASSWORD}
        submit(self.editor, "/index.php?title=Special:UserLogin", "userlogin", **fields)

    def publish(self, article):
        """Or changes the page of that title."""
        submit(self.editor, self.editor_url(article), "editform", wpTextbox1=_wikitext(article))
        self.urls[article.title] = self._url(article)

    def withdraw(self, article):
        page = f"/index.php?title={quote(article.title)}&action=delete"
        submit(self.editor, page, "deleteconfirm")

    def protect(self, article):
        self.publish(Article(article.title, article.paragraphs, "Staff"))

    keep_from_the_public = protect

    def edit_home_page(self):
        self.publish(Article("Main Page", ("The links have all gone.",)))

    def editor_url(self, article):
        return f"/index.php?title={quote(article.title)}&action=edit"

    def _url(self, article):
        return self._start + quote(article.title.replace(" ", "_"), ":,")

    def _maintain(self, script, *arguments):
        script = _PROGRAM / "maintenance" / script
        run_php(self._rig, script, f"--conf={self._settings}", *arguments)


def _wikitext(article):
    paragraphs = [f"<nowiki>{escape(text, False)}</nowiki>" for text in article.paragraphs]
    paragraphs.insert(2, "== Details ==")
    return "\n\n".join([*paragraphs, f"[[Category:{article.category}]]"])
