"""An HTTP client tied to one server, with hard limits on time and size. It follows nothing."""

import socket
import ssl
import threading
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http import HTTPStatus
from http.client import HTTP_PORT, HTTPS_PORT, HTTPConnection, HTTPException
from urllib.parse import urlsplit

from .. import OWN_AGENT, __version__
from ..errors import FetchError

MOST_BYTES = 2 << 20
ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS


@dataclass(frozen=True)
class HttpResponse:
    status: int
    headers: Message
    body: bytes

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_redirect(self) -> bool:
        return 300 <= self.status < 400

    @property
    def is_refusal(self) -> bool:
        return self.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


class HttpClient:
    """`connect` is a host:port that serves the origin, such as Apache on this machine."""

    def __init__(self, origin: str, seconds: float, connect: str | None = None) -> None:
        self._origin = urlsplit(origin)
        self._host = self._origin.netloc.rpartition("@")[2]
        self._seconds = seconds
        self._forwarded = {}
        server = self._origin
        if connect:
            server = urlsplit(connect if "//" in connect else f"//{connect}")
            if server.scheme:
                # Where a proxy ends TLS, this tells the site not to redirect to HTTPS.
                self._forwarded["X-Forwarded-Proto"] = self._origin.scheme
        is_secure = (server.scheme or self._origin.scheme) == "https"
        usual_port = HTTPS_PORT if is_secure else HTTP_PORT
        self._address = (server.hostname or "", server.port or usual_port)
        self._tls = ssl.create_default_context() if is_secure else None
        self._connection = HTTPConnection(*self._address)

    def get(
        self,
        target: str,
        headers: Mapping[str, str],
        limit: Callable[[Message], int] = lambda _: MOST_BYTES,
    ) -> HttpResponse:
        """The body is cut off at `limit`, which may depend on the response's headers."""
        headers = {
            "Host": self._host,
            "User-Agent": f"{OWN_AGENT}/{__version__}",
            **self._forwarded,
            **headers,
        }
        try:
            if self._connection.sock is not None:
                with suppress(ConnectionError, ssl.SSLEOFError):  # It may have timed out idle.
                    return self._exchange(target, headers, limit)
            self._connect()
            return self._exchange(target, headers, limit)
        except (OSError, HTTPException, ValueError, zlib.error) as error:
            self.close()
            raise FetchError(f"{self._origin.scheme}://{self._host}: {error}") from None

    def close(self) -> None:
        self._connection.close()

    def _connect(self) -> None:
        self.close()
        link = socket.create_connection(self._address, self._seconds)
        if self._tls:
            # Traffic to this very machine cannot be intercepted, and its certificate may be one
            # that only a CDN trusts.
            their_address, *_ = link.getpeername()
            our_address, *_ = link.getsockname()
            is_local = their_address == our_address
            self._tls.check_hostname = not is_local
            self._tls.verify_mode = ssl.CERT_NONE if is_local else ssl.CERT_REQUIRED
            link = self._tls.wrap_socket(link, server_hostname=self._origin.hostname)
        self._connection.sock = link

    def _exchange(
        self, target: str, headers: Mapping[str, str], limit: Callable[[Message], int]
    ) -> HttpResponse:
        # A socket timeout alone lets a server that drips bytes hold on for ever.
        too_late = threading.Event()
        deadline = threading.Timer(self._seconds, _hang_up, (self._connection.sock, too_late))
        deadline.daemon = True
        deadline.start()
        try:
            self._connection.request("GET", target, headers=headers)
            with self._connection.getresponse() as response:
                most = limit(response.headers)
                body = response.read(most)
                if response.length and len(body) < most:
                    raise ValueError("the answer was cut short")
                if not response.isclosed():
                    self.close()
            return HttpResponse(
                response.status, response.headers, _unpacked(body, response.headers, most)
            )
        finally:
            deadline.cancel()
            if too_late.is_set():
                raise TimeoutError("timed out")


def _unpacked(body: bytes, headers: Message, most: int) -> bytes:
    """Some servers compress without being asked."""
    coding = headers.get("Content-Encoding", "").strip().lower()
    if coding in ("gzip", "x-gzip", "deflate"):
        return zlib.decompressobj(ZLIB_OR_GZIP).decompress(body, most)
    if body and coding in ("br", "zstd", "compress"):
        raise ValueError(f"the answer is compressed with {coding}, which was not asked for")
    return body


def _hang_up(link: socket.socket, too_late: threading.Event) -> None:
    too_late.set()
    with suppress(OSError):
        link.shutdown(socket.SHUT_RDWR)
