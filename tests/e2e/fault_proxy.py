"""Loopback proxies in front of the local API server."""

import contextlib
import http.server
import select
import socket
import socketserver
import ssl
import threading
import time
from typing import NamedTuple

from tests.cluster.process import LOOPBACK

FORWARDED = ("Authorization", "Accept", "Content-Type")

# What a rule may return, besides None to pass a request on and a status to refuse it with.
LOSE_REPLY = "lose the reply"


class Request(NamedTuple):
    time: float
    method: str
    path: str
    authorization: str

    @property
    def is_watch(self):
        return "watch=true" in self.path

    @property
    def is_list(self):
        return self.method == "GET" and "limit=" in self.path and "fieldSelector" not in self.path

    @property
    def is_write(self):
        return self.method != "GET" and "/leases" not in self.path


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, handler):
        super().__init__((LOOPBACK, 0), handler)
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Relay(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        self.upstream, self.current, self.stalled = self.server.api.connect(None), None, False
        super().setup()

    def handle(self):
        self.server.relays.add(self)
        try:
            self.close_connection = False
            while not self.close_connection and self._await_request():
                self.handle_one_request()
        finally:
            self.server.relays.discard(self)
            self.upstream.close()
            self.request.close()

    def _await_request(self):
        self.current, hang_ups = None, self.server.hang_ups
        while not select.select([self.request], [], [], 0.05)[0]:
            if self.server.hang_ups != hang_ups:
                # As Go's servers do: a TLS close_notify, and no wait for the client's.
                self.request.setblocking(False)
                with contextlib.suppress(ssl.SSLError):
                    self.request.unwrap()
                return False
        return True

    def _relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        authorization = self.headers.get("Authorization", "")
        self.current = Request(time.monotonic(), self.command, self.path, authorization)
        self.server.requests.append(self.current)
        verdict = self.server.rule(self.current)
        if isinstance(verdict, int):
            self._begin(verdict, {"Retry-After": "1"} if verdict == 429 else {})
            self._send(b"Not now")
            self._send(b"")
            return
        headers = {name: self.headers[name] for name in FORWARDED if name in self.headers}
        self.upstream.request(self.command, self.path, body, headers)
        reply = self.upstream.getresponse()
        if verdict == LOSE_REPLY:
            self.close_connection = True
            return
        self._begin(reply.status, {})
        while piece := reply.read1(65536):
            if not self.stalled:
                self._send(piece)
        reply.close()
        self._send(b"")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _relay

    def _begin(self, status, headers):
        self.send_response_only(status)
        for name, value in (headers | {"Transfer-Encoding": "chunked"}).items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, piece):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))

    def cut(self):
        for each in (self.request, self.upstream.sock):
            with contextlib.suppress(OSError, TypeError):
                socket.socket.shutdown(each, socket.SHUT_RDWR)


class FaultProxy(_Server):
    """Ends TLS, records each request, and asks `rule` what to do with it."""

    def __init__(self, api, key_pair):
        self.api, self.requests, self.relays, self.hang_ups = api, [], set(), 0
        self.rule = lambda request: None
        self.present(key_pair)
        super().__init__(_Relay)

    def handle_error(self, request, client_address):
        """Connections break on purpose here."""

    def present(self, key_pair):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(key_pair.certificate, key_pair.key)
        self.tls = tls

    def watches(self, word=""):
        seen = [(relay, relay.current) for relay in list(self.relays)]
        return [relay for relay, now in seen if now and now.is_watch and word in now.path]

    def idle(self):
        return [relay for relay in list(self.relays) if not relay.current]

    def hang_up_idle(self):
        self.hang_ups += 1

    def cut_all(self):
        for relay in list(self.relays):
            relay.cut()

    def close(self):
        super().close()
        self.cut_all()


class _Splice(http.server.BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.targets.add(self.path)
        with socket.create_connection((LOOPBACK, self.server.destination)) as upstream:
            self.send_response_only(200)
            self.end_headers()
            peers = {self.request: upstream, upstream: self.request}
            with contextlib.suppress(OSError):
                while piece := (end := select.select(peers, [], [])[0][0]).recv(65536):
                    peers[end].sendall(piece)


class Tunnel(_Server):
    """An HTTP proxy that leads every CONNECT to one loopback port, and records what was asked."""

    def __init__(self, destination):
        self.destination, self.targets = destination, set()
        super().__init__(_Splice)
