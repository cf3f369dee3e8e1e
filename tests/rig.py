"""A real Apache on loopback with the shipped snippets, for tests and benchmarks."""

import json
import shutil
import subprocess
import tempfile
from contextlib import closing
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from pathlib import Path

import yaml

from apache_adaptive.admin.httpd_config_writer import httpd_settings
from apache_adaptive.admin.private_apache import PrivateApache, free_port
from apache_adaptive.backend import open_store
from apache_adaptive.config import load_settings
from apache_adaptive.system.files import write_atomically
from tests.logs_by_hand import FIREFOX, Command

SITE = "www.example.edu"


def open_folder():
    """Unlike pytest's own temporary folders, one that Apache's user can enter."""
    folder = Path(tempfile.mkdtemp(prefix="adaptive-test-"))
    folder.chmod(0o755)
    return folder


def html(title, text="", links=(), head=""):
    anchors = "".join(f'<li><a href="{link}">{link}</a></li>' for link in links)
    return (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{title}</title>{head}'
        f"</head>\n<body><main><h1>{title}</h1><p>{text or f'All about {title}, at some length.'}"
        f"</p><ul>{anchors}</ul></main>\n</body></html>\n"
    )


def sections(names=("art", "law", "sea"), size=6):
    """The files of a small site: a home page, and in each section an index and numbered pages."""
    files = {"index.html": html("Home", links=[f"/{name}/" for name in names])}
    for name in names:
        pages = [f"{name}/{number}.html" for number in range(size)]
        files[f"{name}/index.html"] = html(name, links=[f"/{page}" for page in pages])
        files |= {page: html(page.removesuffix(".html").replace("/", " ")) for page in pages}
    return files


def pages_in(folder):
    """The HTML files of a document root, by their paths."""
    files = {f"/{file.relative_to(folder)}": file for file in folder.rglob("*.html")}
    return {path.removesuffix("index.html"): file.read_bytes() for path, file in files.items()}


@dataclass
class Reply:
    status: int
    headers: Message
    text: str

    def header(self, name):
        return ", ".join(self.headers.get_all(name, []))


class Visitor:
    """A client that keeps cookies, as a browser does."""

    def __init__(self, port, host=SITE, headers=None):
        self.port, self.cookies = port, {}
        self.headers = {"Host": host, "User-Agent": FIREFOX, **(headers or {})}

    def request(self, method, target, headers=None, body=None):
        jar = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        headers = self.headers | ({"Cookie": jar} if jar else {}) | (headers or {})
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request(method, target, body, headers)
            response = connection.getresponse()
            reply = Reply(
                response.status, response.headers, response.read().decode(errors="replace")
            )
        for header in reply.headers.get_all("Set-Cookie", []):
            for name, cookie in SimpleCookie(header).items():
                self.cookies[name] = cookie.value
        self.cookies = {name: value for name, value in self.cookies.items() if value}
        return reply

    def get(self, target, headers=None):
        return self.request("GET", target, headers)

    def browse(self, *targets):
        for target in targets:
            assert self.get(target).status == 200, target
        return self

    def suggestions(self, query=""):
        reply = self.get(f"/adaptive/suggestions.json?{query}")
        assert reply.status == 200, reply
        return json.loads(reply.text)

    def suggested(self, query=""):
        return [page["path"] for page in self.suggestions(query)["pages"]]


class Rig:
    """Set `settings`, `server` and `vhost` and write files, then call `start`.

    In `server` and `vhost`, @DOCROOT@, @FOLDER@, @PORT@ and @CONF@ are filled in.
    """

    def __init__(self, runtime):
        self.runtime, self.folder, self.port = runtime, open_folder(), free_port()
        self.docroot, self.state = self.folder / "site", self.folder / "state"
        self.config, self.access_log = self.folder / "config.yaml", self.folder / "access.log"
        self.url = f"http://127.0.0.1:{self.port}"
        site = {"origin": f"http://{SITE}:{self.port}", "connect": f"127.0.0.1:{self.port}"}
        self.settings = {"state_dir": str(self.state), "sites": {SITE: site}}
        self.before_snippet = self.server = self.vhost = ""
        self.modules, self.has_remoteip = "mpm_event", False
        self.cli = Command(runtime.command(self.config))
        self.apache, self.processes = None, []
        self.docroot.mkdir()
        self.state.mkdir()
        if runtime.account:
            shutil.chown(self.state, *runtime.account)

    def write(self, files):
        for name, content in files.items():
            file = self.docroot / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def save_settings(self):
        write_atomically(self.config, yaml.safe_dump(self.settings).encode())

    def start(self):
        self.configure()
        self.apache.start()
        # On a busy machine, a request can time out in the queue while the daemons start.
        for target in ("/adaptive/style.css", "/adaptive/search"):
            self.visitor(Warm_Up="1").request("OPTIONS", target)
        return self

    def configure(self):
        self.save_settings()
        self.cli("import", "-")  # Makes the secret, as the user that owns the state.
        generated = httpd_settings(
            load_settings(self.config), self.config, self.runtime, self.has_remoteip
        )
        (self.folder / "httpd-settings.conf").write_text(generated)
        configuration = rf"""
            Include @FOLDER@/httpd-settings.conf
            {self.before_snippet}
            Include @CONF@/apache-adaptive.conf
            LogFormat "%h %l %u %t \"%r\" %>s %b \"%{{Referer}}i\" \"%{{User-Agent}}i\"" combined
            <Directory @DOCROOT@>
                Require all granted
                AllowOverride All
            </Directory>
            <VirtualHost *:@PORT@>
                ServerName {SITE}
                DocumentRoot @DOCROOT@
                CustomLog {self.access_log} combined "expr=-z req('Warm-Up')"
                {self.vhost}
            </VirtualHost>
            {self.server}
        """
        places = {"DOCROOT": self.docroot, "FOLDER": self.folder, "PORT": self.port}
        for name, value in (places | {"CONF": self.runtime.package_dir / "conf"}).items():
            configuration = configuration.replace(f"@{name}@", str(value))
        self.apache = PrivateApache(
            self.folder, self.port, self.runtime, configuration, self.modules
        )

    def mine(self):
        return self.cli.lines("mine", "--json")[0]

    def watch(self):
        with (self.folder / "miner.log").open("ab") as log:
            self.processes.append(self.cli.start("mine", "--watch", stdout=log, stderr=log))
        return self.processes[-1]

    def visitor(self, host=SITE, **headers):
        return Visitor(self.port, host, {k.replace("_", "-"): v for k, v in headers.items()})

    def events(self, site=SITE):
        """Every stored event, before any robot rule."""
        with closing(open_store(load_settings(self.config))) as store:
            days = store.revisions().get(site, {}).items()
            reads = (store.read(site, day, 0, revision.number) for day, revision in days)
            return [event for chunks in reads for chunk in chunks for event in chunk]

    def tallies(self):
        """How many log lines have been read, by what became of them."""
        with closing(open_store(load_settings(self.config))) as store:
            return store.tallies()

    def descendants(self, containing):
        """The ids of Apache's own processes whose command line has this text."""
        listing = subprocess.run(
            ["ps", "-eww", "-o", "pid=,sid=,args="], capture_output=True, text=True
        )
        rows = (row.split(None, 2) for row in listing.stdout.splitlines())
        return [
            int(pid)
            for pid, sid, args in rows
            if int(sid) == self.apache.pid and containing in args
        ]

    def close(self):
        for process in self.processes:
            process.terminate()
            process.wait()
        if self.apache:
            self.apache.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


def serve_manuals(rig):
    """Debian's Python and Apache manuals, the second in English only."""
    (rig.docroot / "python").symlink_to("/usr/share/doc/python3.11/html")
    (rig.docroot / "manual").symlink_to("/usr/share/doc/apache2-doc/manual")
    others = [
        f"/manual/{language}/"
        for language in ["da", "de", "es", "fr", "ja", "ko", "pt-br", "ru", "tr", "zh-cn"]
    ]
    rig.settings["pages"] = {"exclude": others}
    return rig.write({"index.html": html("Manuals", links=["/python/", "/manual/en/"])})
