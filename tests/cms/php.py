"""PHP in a rig's Apache, and on the command line."""

import subprocess
from urllib.parse import urlencode

import lxml.html

from apache_adaptive.admin.httpd_config_reader import module_dir

PASSWORD = "correct horse battery"

_VHOST = """
    DirectoryIndex index.php
    <FilesMatch "\\.php$">
        SetHandler application/x-httpd-php
    </FilesMatch>
"""


def enable_php(rig):
    rig.modules = "mpm_prefork"
    rig.before_snippet += f"LoadModule php_module {max(module_dir().glob('libphp*.so'))}\n"
    rig.vhost += _VHOST


def run_php(rig, *arguments, input=None):
    """Outside Apache, so the log shows nothing of it."""
    command = ["php", *map(str, arguments)]
    done = subprocess.run(command, cwd=rig.docroot, input=input, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def let_apache_write(folder):
    subprocess.run(["chmod", "-R", "a+rwX", folder], check=True)


def submit(browser, page, form, **fields):
    """Opens a page and sends the form with this id or name, as a person would."""
    reply = browser.get(page)
    assert reply.status == 200, reply
    (form,) = lxml.html.fromstring(reply.text).xpath("//form[@id=$n or @name=$n]", n=form)
    body = urlencode(dict(form.form_values()) | fields)
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    reply = browser.request("POST", form.action or page, headers, body)
    assert reply.status in (200, 302, 303), reply
    return reply
