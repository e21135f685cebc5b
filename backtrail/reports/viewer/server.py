"""Serve one run, read-only, to this machine alone."""

import re
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from typing import Any
from urllib.parse import parse_qsl

from backtrail.reports.viewer import content
from backtrail.reports.viewer.routes import Routes
from backtrail.support.errors import InputError

USUAL_PORT = 8642
_LOCAL = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
"""With any port, since an SSH tunnel may change it."""
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Viewer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, folder: Path, port: int | None = None) -> None:
        self.routes = Routes(folder)
        self.files = {f"/{f.name}": f for f in content.PAGE.iterdir() if f.suffix in _TYPES}
        self.files["/"] = self.files["/index.html"]
        for candidate in (USUAL_PORT, 0) if port is None else (port,):
            try:
                super().__init__(("127.0.0.1", candidate), _Handler)
                break
            except OSError as error:
                if candidate in (port, 0):
                    raise InputError(f"Port {candidate} cannot be used: {error}.") from None
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"

    def server_bind(self) -> None:
        # HTTPServer would look its own name up in the DNS.
        TCPServer.server_bind(self)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    """It has no method but GET, and the base class refuses the others."""

    server: Viewer
    # The page is some sixty files, so connections are kept, and nothing waits to fill a packet.
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        if not _LOCAL.fullmatch(self.headers.get("Host", "")):
            self._send(b"Open this page as 127.0.0.1 or localhost.", status=HTTPStatus.FORBIDDEN)
        elif file := self.server.files.get(path):
            self._send(file.read_bytes(), _TYPES[file.suffix])
        else:
            self._answer(path, dict(parse_qsl(query)))

    def _answer(self, path: str, query: dict[str, str]) -> None:
        try:
            body = self.server.routes.answer(path, query)
        except InputError as error:
            self._send(str(error).encode(errors="replace"), status=HTTPStatus.NOT_FOUND)
        except Exception as error:
            # With no reply at all, the page would take it for a dropped request and ask again.
            said = f"{type(error).__name__}: {error}".encode(errors="replace")
            self._send(said, status=HTTPStatus.INTERNAL_SERVER_ERROR)
            raise
        else:
            self._send(body, "application/json")

    def _send(self, body: bytes, kind: str = "text/plain", status: int = HTTPStatus.OK) -> None:
        self.send_response(status)
        about = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | about).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""
