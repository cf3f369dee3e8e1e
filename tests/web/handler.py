"""The WSGI application, called as mod_wsgi would call it, for a simulated site."""

import io
import json
from contextlib import closing
from email.message import Message
from urllib.parse import quote
from wsgiref.util import setup_testing_defaults
from wsgiref.validate import validator

import yaml

from apache_adaptive.admin.explain_visibility import explain_page
from apache_adaptive.backend import open_store
from apache_adaptive.config import LiveSettings, load_settings
from apache_adaptive.logs.visitor_keys import VisitorKeys
from apache_adaptive.mining.miner import MiningOptions, mine
from apache_adaptive.store import event_kinds
from apache_adaptive.web.app import Application
from tests.crawler.simulated_site import SimulatedSite
from tests.rig import Reply, html, sections

COOKIE = "0badcafe.61f2a3b4c5d6e"
OTHER_COOKIE = "1badcafe.61f2a3b4c5d6f"


class Handler:
    def __init__(self, folder, monkeypatch):
        self.folder = folder
        self.site = SimulatedSite(folder / "state", monkeypatch)
        self.configure()

    def configure(self, **sections):
        sites = {"site": {"origin": self.site.site.origin}}
        config = self.folder / "config.yaml"
        config.write_text(yaml.safe_dump({"sites": sites, **sections}))
        self.settings = load_settings(config, self.folder / "state")
        self.site.site = self.settings.site("site")
        self._application = validator(Application(LiveSettings(config, self.folder / "state")))

    def with_sections(self):
        for file, page in sections().items():
            self.site.pages["/" + file.removesuffix("index.html")] = page
        for visitor, section in enumerate(["art", "law", "sea"] * 6, start=1):
            self.visit(visitor, [f"/{section}/{number}.html" for number in range(4)], 7200)
        return self

    def with_pages(self, pages):
        """Unless it is among them, the home page links to them all."""
        self.site.pages = {"/": html("Home", links=pages), **pages}
        return self.mine()

    def mine(self, **crawl):
        self.site.by_hand(**crawl)
        with closing(open_store(self.settings)) as store:
            mine(self.settings, self.settings.site("site"), store, MiningOptions())
        return self

    def browse(self, cookie, *paths):
        self.visit(VisitorKeys(self.settings).of_cookie(cookie), paths, 0)

    def visit(self, visitor, paths, ago):
        for step, path in enumerate(paths):
            seconds = ago + len(paths) - step
            self.site.log(event_kinds.VIEW, path, ago=seconds, visitor=visitor, address=visitor)

    def request(self, method, target, cookie=None, body=b"", **variables):
        path, _, query = target.partition("?")
        environ = {
            "REQUEST_METHOD": method,
            "SCRIPT_NAME": "/adaptive",
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "SERVER_NAME": "site",
            "CONTENT_LENGTH": str(len(body)),
            "wsgi.input": io.BytesIO(body),
            **variables,
        }
        if cookie:
            environ["HTTP_COOKIE"] = f"adaptive_id={cookie}"
        setup_testing_defaults(environ)
        reply = Reply(0, Message(), "")

        def start_response(status, headers, exc_info=None):
            reply.status = int(status.split()[0])
            for name, value in headers:
                reply.headers[name] = value

        with closing(self._application(environ, start_response)) as chunks:
            reply.text = b"".join(chunks).decode()
        return reply

    def get(self, target, cookie=None, **variables):
        return self.request("GET", target, cookie, **variables)

    def post(self, target, cookie=None, body=b""):
        return self.request("POST", target, cookie, body, HTTP_SEC_FETCH_SITE="same-origin")

    def suggestions(self, query="", cookie=None, **variables):
        return json.loads(self.get(f"/suggestions.json?{query}", cookie, **variables).text)

    def suggested(self, query="", cookie=None):
        return [page["path"] for page in self.suggestions(query, cookie)["pages"]]

    def results(self, query):
        return json.loads(self.get(f"/search.json?q={quote(query)}").text)["results"]

    def found(self, query):
        return [result["url"] for result in self.results(query)]

    def explain(self, url):
        """Its lines by their labels. The first has none."""
        answer, *lines = explain_page(self.settings, self.settings.site("site"), url)
        return {"": answer} | dict(line.split(": ", 1) for line in lines)
