"""A web service on loopback whose answers a test writes, and which remembers what it was asked."""

import http.server
import json
import ssl
import sys
import threading
import urllib.parse
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]  # By lower-case name.
    body: bytes

    @property
    def form(self) -> dict[str, str]:
        return dict(urllib.parse.parse_qsl(self.body.decode()))


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: object = b""  # Anything but bytes is sent as JSON.
    headers: dict[str, str] = field(default_factory=dict)


class WebService(http.server.ThreadingHTTPServer):
    """Use it in `with`. With `tls` it serves https."""

    def __init__(self, answer: Callable[[Request], Reply], tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.answer = answer
        self.exchanges: list[tuple[Request, Reply]] = []
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client may hang up, or refuse the certificate."""
        if not isinstance(sys.exc_info()[1], ConnectionError | ssl.SSLError):
            super().handle_error(request, client_address)

    def count(self, status: int) -> int:
        return sum(reply.status == status for _, reply in self.exchanges)


class Handler(http.server.BaseHTTPRequestHandler):
    server: WebService

    def serve(self) -> None:
        target = urllib.parse.urlsplit(self.path)
        request = Request(self.command, target.path, dict(urllib.parse.parse_qsl(target.query)),
                          {name.lower(): value for name, value in self.headers.items()},
                          self.rfile.read(int(self.headers.get("Content-Length", 0))))
        reply = self.server.answer(request)
        self.server.exchanges.append((request, reply))
        is_json = not isinstance(reply.body, bytes)
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response_only(reply.status)
        usual = {"Content-Length": str(len(body)), "Content-Type": "application/json" if is_json else "text/plain",
                 "Date": self.date_time_string()}
        for name, value in (usual | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_CONNECT = serve
