"""A stand-in for Apache and the snippets, so that the demo also runs where they are missing."""

import mimetypes
import os
import subprocess
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from socketserver import ThreadingMixIn
from typing import Any
from urllib.parse import quote
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer
from wsgiref.types import StartResponse, WSGIEnvironment

from ...config import LiveSettings
from ...crawler.anonymous_client import secret_header
from ...logs.handler_events import OUTCOME_HEADER
from ...logs.visitor_keys import COOKIE_NAME, VisitorKeys
from ...units import now_us
from ...web.app import Application
from ...web.request_response import Request
from .sample_site import file_at

Headers = list[tuple[str, str]]


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class _Quiet(WSGIRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


class EmbeddedServer:
    def __init__(self, port: int, docroot: Path, config: Path, pipe: Sequence[str]) -> None:
        live = LiveSettings(config)
        self._settings = live.get()
        self._application = Application(live)
        (self._site,) = self._settings.sites
        header = secret_header(VisitorKeys(self._settings))
        self._address_key = "HTTP_" + header.upper().replace("-", "_")
        self._docroot = docroot.resolve()
        self._server = _Server(("127.0.0.1", port), _Quiet)
        self._server.set_app(self._serve)
        self._pipe = subprocess.Popen(
            pipe, bufsize=0, stdin=subprocess.PIPE, start_new_session=True
        )

    def start(self) -> None:
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def stop(self) -> None:
        self._server.shutdown()
        self._server.server_close()
        self._pipe.communicate()

    def _serve(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        mount = self._settings.mount
        environ["SERVER_NAME"] = self._site
        environ["REMOTE_ADDR"] = environ.get(self._address_key, environ["REMOTE_ADDR"])
        cookie = request.cookie or f"{os.urandom(4).hex()}.{now_us():x}"

        def start(status: str, headers: Headers, exc_info: Any = None) -> Any:
            is_asset = request.path.endswith((".css", ".js"))
            if not (request.cookie or request.has_opted_out or is_asset):
                lifetime = f"Max-Age={self._settings.sessions.retention}"
                value = f"{COOKIE_NAME}={cookie}; Path=/; {lifetime}; SameSite=Lax; HttpOnly"
                headers = [*headers, ("Set-Cookie", value)]
            self._log(request, cookie, status, dict(headers))
            return start_response(status, headers, exc_info)

        if f"{request.path}/".startswith(f"{mount}/"):
            return self._application(environ, start)
        status, headers, body = self._file(request.path.encode("latin-1").decode(errors="replace"))
        start(status, headers)
        return [body]

    def _file(self, path: str) -> tuple[str, Headers, bytes]:
        file = file_at(self._docroot, path)
        # Access rules cannot be followed here, so a folder that has any stays closed.
        rules = (
            folder / ".htaccess" for folder in file.parents if folder.is_relative_to(self._docroot)
        )
        texts = (each.read_text("latin-1").lower() for each in rules if each.is_file())
        if "/." in path or any("require" in text or "deny" in text for text in texts):
            return "403 Forbidden", [("Content-Type", "text/plain")], b"Forbidden\n"
        if file.is_dir():
            return "301 Moved Permanently", [("Location", quote(f"/{path.strip('/')}/"))], b""
        if not file.is_file():
            return "404 Not Found", [("Content-Type", "text/plain")], b"Not Found\n"
        kind, _ = mimetypes.guess_type(file)
        return "200 OK", [("Content-Type", kind or "application/octet-stream")], file.read_bytes()

    def _log(self, request: Request, cookie: str, status: str, headers: dict[str, str]) -> None:
        """The line that conf/server.conf defines."""
        environ = request.environ
        target = f"{quote(request.path, encoding='latin-1')}?{environ['QUERY_STRING']}"
        fields = (
            *("1", str(now_us()), self._site, environ["REMOTE_ADDR"], "-", status[:3], "-", cookie),
            "off" if request.has_opted_out else "-",
            f"{environ['REQUEST_METHOD']} {target[:1100]} HTTP/1.1",
            environ.get("HTTP_USER_AGENT", "-")[:300],
            headers.get("Content-Type", "-"),
            headers.get(OUTCOME_HEADER, "-"),
        )
        assert self._pipe.stdin
        self._pipe.stdin.write(
            b"\t".join(field.encode("unicode_escape") for field in fields) + b"\n"
        )
