"""An administrator's life with the package. Runs inside a fresh Debian system, over two boots."""

import gzip
import json
import subprocess
import time
from pathlib import Path

FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
CONFIG, STATE = Path("/etc/apache-adaptive/config.yaml"), Path("/var/lib/apache-adaptive")
SITES = {
    "http://www.example.edu": "art",
    "https://secure.example.edu": "law",
    "http://front.example.edu": "sea",
    "http://app.example.edu": "zoo",
}
VHOSTS = r"""
<VirtualHost *:80>
    ServerName www.example.edu
    ServerAlias example.edu
    DocumentRoot /var/www/art
    CustomLog ${APACHE_LOG_DIR}/www.log combined
</VirtualHost>
<VirtualHost *:80>
    ServerName secure.example.edu
    Redirect permanent / https://secure.example.edu/
</VirtualHost>
<VirtualHost *:443>
    ServerName secure.example.edu
    DocumentRoot /var/www/law
    SSLEngine on
    SSLCertificateFile /etc/ssl/certs/ssl-cert-snakeoil.pem
    SSLCertificateKeyFile /etc/ssl/private/ssl-cert-snakeoil.key
</VirtualHost>
<VirtualHost *:80>
    ServerName front.example.edu
    DocumentRoot /var/www/sea
    RewriteEngine on
    RewriteRule ^ /front.cgi [L]
    <Directory /var/www/sea>
        Options +ExecCGI
        AddHandler cgi-script .cgi
    </Directory>
</VirtualHost>
<VirtualHost *:80>
    ServerName app.example.edu
    ProxyPass / http://127.0.0.1:8082/
    <Location />
        Require all granted
    </Location>
</VirtualHost>
<VirtualHost *:80>
    ServerName intranet.example.edu
    DocumentRoot /var/www/secret
    <Directory /var/www/secret>
        Require ip 127.0.0.0/8 10.0.0.0/8
    </Directory>
</VirtualHost>
"""
FRONT_CONTROLLER = """#!/bin/sh
file=/var/www/sea$REQUEST_URI
[ -d "$file" ] && file=$file/index.html
[ -f "$file" ] || { printf 'Status: 404\\n\\n'; exit; }
printf 'Content-Type: text/html\\n\\n'; cat "$file"
"""


def sh(command, check=True):
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    if not command.startswith("curl"):
        print(f"$ {command}\n{done.stdout}{done.stderr}", flush=True)
    assert not check or done.returncode == 0, (command, done.returncode)
    return done.stdout


def get(url):
    jar = "-b /root/cookies -c /root/cookies"
    return sh(f"curl -sSk -A '{FIREFOX}' {jar} --connect-to ::127.0.0.1: '{url}'")


def eventually(check):
    for _ in range(120):
        if check():
            return
        time.sleep(0.5)
    raise AssertionError(check)


def reload_by(command):
    """mod_wsgi replaces its daemons at once, so a worker from before the reload answers 503."""
    parent = Path("/run/apache2/apache2.pid").read_text().strip()
    children = sh(f"pgrep -P {parent} -x apache2").split()
    sh(command)
    eventually(lambda: not any(Path("/proc", pid).exists() for pid in children))
    # On a busy machine, a request can time out while the new daemons start.
    for target in ("fragment", "search"):
        eventually(lambda url=f"http://www.example.edu/adaptive/{target}": "adaptive-" in get(url))


def apache_files():
    return sh("cd /etc/apache2 && ls mods-enabled conf-enabled && md5sum sites-available/*")


def start_application():
    sh("systemd-run python3 -m http.server -b 127.0.0.1 -d /var/www/zoo 8082")
    eventually(lambda: "Home" in get("http://app.example.edu/"))


def make_sites():
    for topic in (*SITES.values(), "secret"):
        folder = Path("/var/www", topic, topic)
        folder.mkdir(parents=True)
        links = "".join(f'<a href="/{topic}/{n}.html">{n}</a>' for n in range(6))
        (folder.parent / "index.html").write_text(f"<title>Home of {topic}</title>{links}")
        for n in range(6):
            (folder / f"{n}.html").write_text(f"<title>{topic} {n}</title><p>A page on {topic}.")
    Path("/var/www/art/sitemap.xml").write_text("http://www.example.edu/art/4.html?id=1")
    Path("/var/www/sea/front.cgi").write_text(FRONT_CONTROLLER)
    Path("/etc/apache2/sites-available/ours.conf").write_text(VHOSTS)
    for days, name in ((1, "www.log.1"), (2, "www.log.2.gz")):
        stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(time.time() - days * 86_400))
        lines = "".join(
            f'192.0.2.{client} - - [{stamp}] "GET /art/{page} HTTP/1.1" 200 9 "-" "{FIREFOX}"\n'
            for client in range(20)
            for page in ("4.html?id=1&invite=2", "5.html")
        ).encode()
        Path("/var/log/apache2", name).write_bytes(gzip.compress(lines) if days > 1 else lines)
    sh("chmod +x /var/www/sea/front.cgi && chmod 640 /var/log/apache2/*")
    sh("a2enmod -q ssl rewrite cgid proxy_http && a2dissite -q 000-default && a2ensite -q ours")
    sh("systemctl restart apache2")
    start_application()


def sessions(site):
    return sh(f"apache-adaptive sessions --site {site} | wc -l").strip()


def check_loop(page):
    """Each site gives a personal page and search results, of its own pages alone."""
    for origin, topic in SITES.items():
        path = f"/{topic}/{page}.html"
        get(f"{origin}/")
        get(origin + path)

        def has_reacted(origin=origin, path=path):
            answer = json.loads(get(f"{origin}/adaptive/suggestions.json"))
            return answer["personalised"] and path not in [each["path"] for each in answer["pages"]]

        eventually(has_reacted)
        personal = get(f"{origin}/adaptive/")
        assert "Pages for you" in personal and f"/{topic}/5.html" in personal, personal
        found = json.loads(get(f"{origin}/adaptive/search.json?q=page"))["results"]
        assert sorted(each["url"] for each in found) == [f"/{topic}/{n}.html" for n in range(6)]
    get("http://intranet.example.edu/secret/0.html")
    for target in ("", "suggestions.json", "fragment", "search?q=page", "search.json?q=secret"):
        assert get(f"http://intranet.example.edu/adaptive/{target}") == "Not Found\n"
    sh("systemctl is-active apache-adaptive")


def first_boot():
    make_sites()
    sh("apt-get install -y /root/first.deb")
    before = apache_files()
    assert "www.example.edu" in sh("apache-adaptive setup --dry-run")
    assert apache_files() == before and "\nsites:" not in CONFIG.read_text()

    # A fault that only shows half-way through: everything must be taken back.
    trap = Path("/etc/apache2/conf-enabled/trap.conf")
    trap.write_text("<IfFile /etc/apache-adaptive/setup.json>\nNoSuchDirective\n</IfFile>\n")
    assert "taken back" in sh("apache-adaptive setup --yes", check=False)
    trap.unlink()
    assert apache_files() == before and "\nsites:" not in CONFIG.read_text()
    assert "Home of art" in get("http://www.example.edu/")

    taken = Path("/var/www/art/adaptive")
    taken.mkdir()
    assert "has its own /adaptive" in sh("apache-adaptive setup --yes 2>&1", check=False)
    taken.rmdir()

    said = sh("apache-adaptive setup --yes")
    assert "Ready: https://secure.example.edu/adaptive/" in said and "named by ?id=" in said
    assert '"/art/4.html?id=1"' in sh("apache-adaptive sessions --site www.example.edu | sed -n 1p")
    assert int(sessions("www.example.edu")) >= 40
    check_loop(0)
    assert "Secure" in sh("curl -sSk -D- --connect-to ::127.0.0.1: https://secure.example.edu/")
    get("http://forged.example.org/")
    assert "forged" not in sh(f"ls {STATE}/sites; apache-adaptive status")
    sh("apache-adaptive doctor")
    assert not sh(f"find {STATE} ! -user apache-adaptive")
    assert "root" not in sh("ps -eo user:20,args | grep 'apache_adaptiv[e]' | cut -c1-20")

    # Apache and the consumer run as different users here.
    sh("pkill -STOP -u apache-adaptive -x apache2")
    get("http://www.example.edu/adaptive/fragment")
    eventually(lambda: "not available just now" in get("http://www.example.edu/adaptive/fragment"))
    eventually(lambda: "adaptive-widget" in get("http://www.example.edu/adaptive/fragment"))

    settings, stored = CONFIG.read_text(), sessions("www.example.edu")
    sh("apache-adaptive setup --yes")
    assert (CONFIG.read_text(), sessions("www.example.edu")) == (settings, stored)

    CONFIG.write_text(settings + "appearance:\n  words:\n    home: Back to the start\n")
    reload_by("systemctl reload apache2")
    check_loop(1)
    reload_by("logrotate --force /etc/logrotate.d/apache2")
    check_loop(2)
    Path("/root/before").write_text(before)


def second_boot():
    start_application()
    check_loop(3)
    reload_by("apt-get install -y /root/second.deb")
    check_loop(4)
    assert int(sessions("www.example.edu")) >= 41
    assert "Back to the start" in get("http://www.example.edu/adaptive/")

    sh("apache-adaptive setup --undo --yes")
    assert apache_files() == Path("/root/before").read_text()
    sh("! systemctl is-active apache-adaptive")
    sh("apache-adaptive setup --yes")
    for action in ("remove", "purge"):
        sh(f"apt-get {action} -y apache-adaptive")
        assert "Home of art" in get("http://www.example.edu/")
        sh("systemctl restart apache2")
        assert "Home of art" in get("http://www.example.edu/")
        assert STATE.exists() == (action == "remove")
    assert not CONFIG.parent.exists()


boot = second_boot if Path("/root/before").exists() else first_boot
try:
    boot()
    print(f"PASSED {boot.__name__}")
finally:
    sh("tail -n 20 /var/log/apache2/error.log; journalctl -n 20 -u apache-adaptive", check=False)
