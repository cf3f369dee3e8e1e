"""Debian's DokuWiki in a rig. Its settings are the defaults, but for the access rules."""

import os
import re
import shutil
import time
from hashlib import md5

from tests.cms.php import PASSWORD, enable_php, let_apache_write, submit
from tests.rig import SITE

_FOLDERS = "attic cache index locks log media media_attic media_meta meta pages tmp"
_SETTINGS = """<?php
$conf['title'] = 'A wiki';
$conf['savedir'] = '%s';
$conf['useacl'] = 1;
$conf['superuser'] = 'editor';
$conf['updatecheck'] = 0;
$conf['dnslookups'] = 0;
"""
# DokuWiki marks a page noindex until this long after its last edit.
_INDEX_DELAY = 5 * 24 * 3600


class DokuWiki:
    """Make it before the rig is started. `urls` has the address of each article, by its title."""

    def __init__(self, rig):
        self._rig = rig
        self.urls = {}
        self._data = rig.folder / "dokuwiki"
        shutil.copytree("/usr/share/dokuwiki", rig.docroot, dirs_exist_ok=True)
        # These two are Debian's own, and lead to the system's settings.
        (rig.docroot / "inc/preload.php").unlink()
        (rig.docroot / ".htaccess").unlink()
        local = shutil.ignore_patterns("*.auth.php", "local.php")
        shutil.copytree("/etc/dokuwiki", rig.docroot / "conf", ignore=local)
        user = f"editor:{md5(PASSWORD.encode()).hexdigest()}:Editor:editor@example.org:user\n"
        rig.write({"conf/local.php": _SETTINGS % self._data, "conf/users.auth.php": user})
        rig.write({"conf/acl.auth.php": "*\t@ALL\t1\nstaff:*\t@ALL\t0\n"})
        for folder in _FOLDERS.split():
            (self._data / folder).mkdir(parents=True)
        let_apache_write(rig.docroot / "conf")
        enable_php(rig)

    def fill(self, articles):
        """A namespace for each category. The start page links to every article."""
        self._articles = list(articles)
        texts = {_id(article): _wikitext(article) for article in articles}
        long_ago = time.time() - 2 * _INDEX_DELAY
        for name, text in (texts | {"start": self._start_page()}).items():
            file = self._data / "pages" / f"{name.replace(':', '/')}.txt"
            file.parent.mkdir(exist_ok=True)
            file.write_text(text)
            os.utime(file, (long_ago, long_ago))
        let_apache_write(self._data)
        self.urls = {article.title: _url(_id(article)) for article in articles}

    def log_in(self):
        self.editor = self._rig.visitor(f"{SITE}:{self._rig.port}")
        submit(self.editor, _url("start") + "&do=login", "dw__login", u="editor", p=PASSWORD)

    def publish(self, article):
        """Or changes the page of that title. No link leads to a new one."""
        self._save(_id(article), _wikitext(article))
        self.urls[article.title] = _url(_id(article))

    def edit_home_page(self):
        self._save("start", self._start_page() + "\n\nOne more line.")

    def withdraw(self, article):
        self._save(_id(article), "")

    def protect(self, article):
        page = _url(_id(article)) + "&do=admin&page=acl"
        token = re.search(r'name="sectok" value="(\w+)"', self.editor.get(page).text)[1]
        body = f"sectok={token}&acl_t=@ALL&acl=0&cmd[save]=Save"
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        assert self.editor.request("POST", page, headers, body).status == 200

    def keep_from_the_public(self, article):
        """The start page links to it, but only those who have logged in may read it."""
        self._save("staff:rota", _wikitext(article))

    def editor_url(self, article):
        return _url(_id(article)) + "&do=edit"

    def _save(self, name, text):
        submit(self.editor, _url(name) + "&do=edit", "dw__editform", wikitext=text, do="save")

    def _start_page(self):
        links = "".join(f"\n  * [[{_id(each)}|{each.title}]]" for each in self._articles)
        return f"====== Welcome ======\n{links}\n  * [[staff:rota]]\n  * [[not yet written]]"


def _id(article):
    return f"{article.category}:{'_'.join(re.findall('[A-Za-z0-9]+', article.title))}".lower()


def _url(name):
    return f"/doku.php?id={name}"


def _wikitext(article):
    paragraphs = [f"<nowiki>{text}</nowiki>" for text in article.paragraphs]
    paragraphs.insert(2, "===== Details =====")
    return "\n\n".join([f"====== {article.title} ======", *paragraphs])
