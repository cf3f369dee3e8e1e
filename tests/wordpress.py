"""Debian's WordPress in a rig, with a MariaDB of its own that listens on a socket only."""

import shutil
import subprocess
from pathlib import Path

from apache_adaptive.admin.httpd_config_reader import module_dir
from tests.logs_by_hand import eventually
from tests.rig import SITE

_CONFIG = """<?php
define('DB_NAME', 'site');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:%(socket)s');
define('WP_HOME', '%(origin)s');
define('WP_SITEURL', '%(origin)s');
define('WP_DEFAULT_THEME', 'twentytwentythree');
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
wp_install('A blog', 'editor', 'editor@example.org', true);
update_option('permalink_structure', '/%postname%/');
"""
_VHOST = """
    DirectoryIndex index.php
    FallbackResource /index.php
    <FilesMatch "\\.php$">
        SetHandler application/x-httpd-php
    </FilesMatch>
"""


class WordPress:
    """Make it before the rig is started. The rig ends the database."""

    def __init__(self, rig):
        self._rig = rig
        socket = self._start_database()
        shutil.copytree("/usr/share/wordpress", rig.docroot, dirs_exist_ok=True)
        (rig.docroot / ".htaccess").unlink()
        places = {"socket": socket, "origin": rig.settings["sites"][SITE]["origin"]}
        rig.write({"wp-config.php": _CONFIG % places})
        self._run(_INSTALL)
        self.php("flush_rewrite_rules();")
        rig.modules = "mpm_prefork"
        rig.before_snippet += f"LoadModule php_module {max(module_dir().glob('libphp*.so'))}\n"
        rig.vhost += _VHOST

    def php(self, code):
        """Runs outside Apache, so the log shows nothing of it."""
        return self._run(f"require 'wp-load.php'; {code}")

    def _run(self, code):
        script = f"$_SERVER['HTTP_HOST'] = '{SITE}'; {code}"
        done = subprocess.run(
            ["php", "-r", script], cwd=self._rig.docroot, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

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
