"""A small HTTP server on loopback, for answers that Apache would not readily give."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def stub_server(answer):
    """`answer(request)` gives (status, headers, body); a body may be an iterator of bytes."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append(self)
            status, headers, body = answer(self)
            self.send_response(status)
            for name, value in ({"Content-Type": "text/html"} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            with suppress(ConnectionError):
                for piece in [body] if isinstance(body, str | bytes) else body:
                    self.wfile.write(piece.encode() if isinstance(piece, str) else piece)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
