"""Debian's WordPress in a rig, with a MariaDB of its own that listens on a socket only."""

import json
import shutil
import subprocess
from dataclasses import asdict, replace
from html import escape
from pathlib import Path

from tests.cms.php import PASSWORD, enable_php, run_php, submit
from tests.logs_by_hand import eventually
from tests.rig import SITE

CLASSIC_THEME, BLOCK_THEME = "twentytwentyone", "twentytwentythree"
PLAIN_PERMALINKS, DATED_PERMALINKS = "", "/%year%/%monthnum%/%postname%/"

_CONFIG = """<?php
define('DB_NAME', 'site');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:%(socket)s');
define('WP_HOME', '%(origin)s');
define('WP_SITEURL', '%(origin)s');
define('WP_DEFAULT_THEME', '%(theme)s');
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
$table_prefix = 'wp_';
defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
require_once ABSPATH . 'wp-settings.php';
"""
# The installer would send mail, and fetch its own pages to choose the permalinks.
_INSTALL = """
define('WP_INSTALLING', true);
function wp_new_blog_notification() {}
require 'wp-load.php';
require 'wp-admin/includes/upgrade.php';
add_filter('pre_http_request', fn() => new WP_Error());
wp_install('A blog', 'editor', 'editor@example.org', true, '', '%(password)s');
update_option('permalink_structure', '%(permalinks)s');
"""
# A post every nine days, each with two of the words of its title as tags.
_FILL = """
require 'wp-admin/includes/taxonomy.php';
foreach (json_decode(file_get_contents('php://stdin')) as $n => $article) {
    $id = wp_insert_post(wp_slash([
        'post_title' => $article->title, 'post_content' => $article->html,
        'post_status' => 'publish', 'post_author' => 1,
        'post_date' => date('Y-m-d H:i:s', time() - 86400 * 9 * ($n + 1)),
        'post_category' => [wp_create_category($article->category)],
        'tags_input' => array_slice(explode(' ', $article->title), -2),
    ]));
    $made[$article->title] = [$id, wp_make_link_relative(get_permalink($id))];
}
echo json_encode($made);
"""


class WordPress:
    """Make it before the rig is started. The rig ends the database.

    `urls` has the address of each article, by its title.
    """

    def __init__(self, rig, permalinks="/%postname%/", theme=BLOCK_THEME):
        self._rig = rig
        self.urls, self._ids = {}, {}
        socket = self._start_database()
        shutil.copytree("/usr/share/wordpress", rig.docroot, dirs_exist_ok=True)
        (rig.docroot / ".htaccess").unlink()
        origin = rig.settings["sites"][SITE]["origin"]
        rig.write({"wp-config.php": _CONFIG % {"socket": socket, "origin": origin, "theme": theme}})
        self._run(_INSTALL % {"password": PASSWORD, "permalinks": permalinks})
        self.php("flush_rewrite_rules();")
        enable_php(rig)
        if permalinks:
            rig.vhost += "FallbackResource /index.php\n"

    def fill(self, articles):
        posts = [asdict(article) | {"html": _html(article)} for article in articles]
        for title, (number, url) in json.loads(self.php(_FILL, json.dumps(posts))).items():
            self._ids[title], self.urls[title] = number, url

    def log_in(self):
        self.editor = self._rig.visitor(f"{SITE}:{self._rig.port}")
        submit(self.editor, "/wp-login.php", "loginform", log="editor", pwd=PASSWORD)
        self._nonce = self.editor.get("/wp-admin/admin-ajax.php?action=rest-nonce").text

    def publish(self, article, status="publish", **fields):
        """Or changes the post of that title. The block editor saves in the same way."""
        fields |= {"title": article.title, "content": _html(article), "status": status}
        post = self._rest("POST", article, fields)
        self._ids[article.title] = post["id"]
        self.urls[article.title] = "/" + post["link"].split("/", 3)[3]

    def withdraw(self, article):
        self._rest("DELETE", article, {})

    def protect(self, article):
        self._rest("POST", article, {"password": PASSWORD})

    def keep_from_the_public(self, article):
        """As a draft, a private post and one with a password."""
        for status in ("draft", "private"):
            self.publish(replace(article, title=f"{article.title}, {status}"), status)
        self.publish(article, password=PASSWORD)

    def edit_home_page(self):
        """It follows the posts."""

    def editor_url(self, article):
        return f"/wp-admin/post.php?post={self._ids[article.title]}&action=edit"

    def php(self, code, input=None):
        """Runs outside Apache, so the log shows nothing of it."""
        return self._run(f"require 'wp-load.php'; {code}", input)

    def _rest(self, method, article, fields):
        target = f"/index.php?rest_route=/wp/v2/posts/{self._ids.get(article.title, '')}"
        headers = {"X-WP-Nonce": self._nonce, "Content-Type": "application/json"}
        reply = self.editor.request(method, target, headers, json.dumps(fields))
        assert reply.status in (200, 201), reply
        return json.loads(reply.text)

    def _run(self, code, input=None):
        return run_php(self._rig, "-r", f"$_SERVER['HTTP_HOST'] = '{SITE}'; {code}", input=input)

    def _start_database(self):
        folder = self._rig.folder / "mariadb"
        folder.mkdir()
        if self._rig.runtime.account:
            shutil.chown(folder, *self._rig.runtime.account)
        as_user, socket = self._rig.runtime.as_user(), Path(folder, "socket")
        options = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
        subprocess.run([*as_user, "mariadb-install-db", *options], capture_output=True, check=True)
        server = ["/usr/sbin/mariadbd", *options, "--skip-networking", "--skip-grant-tables"]
        self._rig.processes.append(
            subprocess.Popen([*as_user, *server, f"--socket={socket}"], stderr=subprocess.DEVNULL)
        )
        create = ["mariadb", "--no-defaults", f"--socket={socket}", "-e", "CREATE DATABASE site"]
        eventually(lambda: subprocess.run(create, capture_output=True).returncode == 0)
        return socket


def _html(article):
    return "\n".join(f"<p>{escape(paragraph)}</p>" for paragraph in article.paragraphs)
