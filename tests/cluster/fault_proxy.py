"""Loopback proxies in front of the local API server, and in front of Usher's replicas."""

import contextlib
import http.server
import select
import socket
import socketserver
import ssl
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from . import pki
from .api import Api
from .process import LOOPBACK

FORWARDED = ("Authorization", "Accept", "Content-Type")

# What a rule may return, besides None to pass a request on and a status to refuse it with.
LOSE_REPLY = "lose the reply"
Verdict = int | str | None


class Request(NamedTuple):
    time: float
    method: str
    path: str
    authorization: str
    body: bytes

    @property
    def is_watch(self) -> bool:
        return "watch=true" in self.path

    @property
    def is_list(self) -> bool:
        return self.method == "GET" and "limit=" in self.path and "fieldSelector" not in self.path

    @property
    def is_write(self) -> bool:
        stores = self.method != "GET" and "/selfsubjectreviews" not in self.path
        return stores and "/leases" not in self.path


def serving_pair(authority: pki.KeyPair) -> pki.KeyPair:
    return pki.issue(authority, "proxy", f"subjectAltName=IP:{LOOPBACK}")


def _cut(*sockets: socket.socket) -> None:
    for each in sockets:
        with contextlib.suppress(OSError, TypeError):  # It may be closed, or not yet open.
            socket.socket.shutdown(each, socket.SHUT_RDWR)


def _splice(one: socket.socket, other: socket.socket) -> None:
    peers = {one: other, other: one}
    with contextlib.suppress(OSError):
        while piece := (end := select.select(peers, [], [])[0][0]).recv(65536):
            peers[end].sendall(piece)


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, handler: type[socketserver.BaseRequestHandler], port: int = 0) -> None:
        super().__init__((LOOPBACK, port), handler)
        self.port: int = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Connections break on purpose here."""

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class Relay(http.server.BaseHTTPRequestHandler):
    """One connection.  While it is `stalled`, the rest of its reply is held back."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "FaultProxy"

    def setup(self) -> None:
        self._writer = self.server.writer
        self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        self._upstream = self.server.api.connect(None)
        self.current: Request | None = None
        self.stalled = False
        super().setup()

    def handle(self) -> None:
        self.server.relays.add(self)
        try:
            self.close_connection = False
            while not self.close_connection and self._await_request():
                self.handle_one_request()
        finally:
            self.server.relays.discard(self)
            self._upstream.close()
            self.request.close()

    def _await_request(self) -> bool:
        self.current, hang_ups = None, self.server.hang_ups
        while not select.select([self.request], [], [], 0.2)[0]:
            if self.server.hang_ups != hang_ups:
                # As Go's servers do: a TLS close_notify, and no wait for the client's.
                self.request.setblocking(False)
                with contextlib.suppress(ssl.SSLError):
                    self.request.unwrap()
                return False
        return True

    def _relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        authorization = self.headers.get("Authorization", "")
        self.current = Request(time.monotonic(), self.command, self.path, authorization, body)
        self.server.requests.append(self.current)
        verdict = self.server.rule(self.current)
        if isinstance(verdict, int):
            self._begin(verdict, {"Retry-After": "1"} if verdict == 429 else {})
            self._send(b"Not now")
            self._send(b"")
            return
        headers = {name: self.headers[name] for name in FORWARDED if name in self.headers}
        path = self.path.replace("fieldManager=usher", f"fieldManager={self._writer}")
        self._upstream.request(self.command, path, body, headers)
        reply = self._upstream.getresponse()
        if verdict == LOSE_REPLY:
            self.close_connection = True
            return
        self._begin(reply.status, {})
        while piece := reply.read1(65536):
            while self.stalled:
                time.sleep(0.05)
            self._send(piece)
            self.server.on_reply(self.current, reply.status, piece)
        reply.close()
        self._send(b"")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _relay

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response_only(status)
        for name, value in (headers | {"Transfer-Encoding": "chunked"}).items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, piece: bytes) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))

    def cut(self) -> None:
        _cut(self.request, self._upstream.sock)
        self.resume()

    def resume(self) -> None:
        self.stalled = False


class FaultProxy(_Server):
    """Ends TLS, records each request, and asks `rule` what to do with it.

    `cluster` is the kubeconfig's entry that leads through it.  What new connections write is stored
    with `writer` as its field manager.  `on_reply` is given the request, the status and each piece
    of the API server's reply, once that piece has been passed on.
    """

    def __init__(self, api: Api, directory: Path) -> None:
        self.api, self.hang_ups, self.writer = api, 0, "usher"
        self.requests: list[Request] = []
        self.relays: set[Relay] = set()
        self.rule: Callable[[Request], Verdict] = lambda request: None
        self.on_reply: Callable[[Request, int, bytes], None] = lambda request, status, piece: None
        authority = pki.authority(directory, "proxy-ca")
        self.present(serving_pair(authority))
        super().__init__(Relay)
        self.cluster = {
            "server": f"https://{LOOPBACK}:{self.port}",
            "certificate-authority": str(authority.certificate),
        }

    def present(self, key_pair: pki.KeyPair) -> None:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(key_pair.certificate, key_pair.key)
        self.tls = tls

    def watches(self, word: str = "") -> list[Relay]:
        seen = [(relay, relay.current) for relay in list(self.relays)]
        return [relay for relay, now in seen if now and now.is_watch and word in now.path]

    def idle(self) -> list[Relay]:
        return [relay for relay in list(self.relays) if not relay.current]

    def hang_up_idle(self) -> None:
        self.hang_ups += 1

    def cut_all(self) -> None:
        for relay in list(self.relays):
            relay.cut()

    def close(self) -> None:
        super().close()
        self.cut_all()


class _Connect(http.server.BaseHTTPRequestHandler):
    server: "Tunnel"

    def do_CONNECT(self) -> None:
        self.server.targets.add(self.path)
        with socket.create_connection((LOOPBACK, self.server.destination)) as upstream:
            self.send_response_only(200)
            self.end_headers()
            _splice(self.request, upstream)


class Tunnel(_Server):
    """An HTTP proxy that leads every CONNECT to one loopback port, and records what was asked."""

    def __init__(self, destination: int, tls: ssl.SSLContext | None = None) -> None:
        self.destination, self.tls = destination, tls
        self.targets: set[str] = set()
        super().__init__(_Connect)

    def get_request(self) -> tuple[socket.socket, Any]:
        plain, address = super().get_request()
        return self.tls.wrap_socket(plain, server_side=True) if self.tls else plain, address


class _Forward(socketserver.BaseRequestHandler):
    server: "Balancer"

    def handle(self) -> None:
        port = self.server.choose()
        with socket.create_connection((LOOPBACK, port)) as upstream:
            for each in (self.request, upstream):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.server.open[self.request] = port
            _splice(self.request, upstream)
            del self.server.open[self.request]


class Balancer(_Server):
    """A Service: leads each connection to the loopback port that `choose` gives."""

    def __init__(self, port: int, choose: Callable[[], int]) -> None:
        self.choose = choose
        self.open: dict[socket.socket, int] = {}
        super().__init__(_Forward, port)

    def cut(self, port: int) -> None:
        _cut(*(each for each, led_to in list(self.open.items()) if led_to == port))
