"""Servers for tests of credentials: one that notes how it is called, and an OIDC issuer."""

import base64
import http.server
import json
import ssl
import threading
import time
from urllib.parse import parse_qsl, unquote_plus

from tests.cluster.process import LOOPBACK


def encoded(data):
    return base64.b64encode(data if isinstance(data, bytes) else data.encode()).decode()


def jwt(subject, life):
    """An unsigned token that expires in `life` seconds.  Its claims need base64's URL alphabet."""
    claims = json.dumps({"sub": subject, "exp": int(time.time() + life), "note": "???>>>???"})
    return f"e30.{base64.urlsafe_b64encode(claims.encode()).decode().rstrip('=')}.c2ln"


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = self.server.answer(self)
        text = json.dumps(reply).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_POST = do_GET


def tls_context(pair):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pair.certificate, pair.key)
    return context


class _JsonServer(http.server.ThreadingHTTPServer):
    def __init__(self, tls):
        super().__init__((LOOPBACK, 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{LOOPBACK}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Recorder(_JsonServer):
    """Refuses each request.  `calls` describes those that were made in a namespace."""

    def __init__(self, pair=None, client_authority=None):
        self.calls = []
        tls = pair and tls_context(pair)
        if tls:
            tls.verify_mode = ssl.CERT_OPTIONAL
            tls.load_verify_locations(client_authority.certificate)
        super().__init__(tls)

    def answer(self, request):
        if "/namespaces/" in request.path:
            call = {
                name.lower(): " | ".join(request.headers.get_all(name))
                for name in request.headers
                if name.lower().startswith(("authorization", "impersonate-", "host"))
            }
            call["namespace"] = request.path.split("/namespaces/")[1].split("/")[0]
            call["prefix"] = request.path.split("/api")[0]
            if isinstance(request.connection, ssl.SSLSocket) and request.connection.getpeercert():
                call["certificate"] = request.connection.getpeercert()["subject"][0][0][1]
            self.calls.append(call)
        return 400, {"kind": "Status", "apiVersion": "v1", "status": "Failure", "message": "noted"}


class Issuer(_JsonServer):
    """Accepts each refresh token once, from a client whose secret comes where `secret_in` says."""

    CLIENT, SECRET = "kube:cli", "s&cret +/="

    def __init__(self, pair):
        self.secret_in, self.n_grants = "header", 0
        self.mint = lambda: jwt(f"grant-{self.n_grants}", 3600)
        super().__init__(tls_context(pair))

    @property
    def refresh_token(self):
        return f"refresh+{self.n_grants}/="

    def provider(self, authority, **changes):
        """A kubeconfig's user, whose ID token has expired."""
        config = {
            "idp-issuer-url": self.url,
            "idp-certificate-authority": str(authority.certificate),
            "client-id": self.CLIENT,
            "client-secret": self.SECRET,
            "id-token": jwt("expired", -60),
            "refresh-token": self.refresh_token,
        } | {key.replace("_", "-"): value for key, value in changes.items()}
        config = {key: value for key, value in config.items() if value}
        return {"auth-provider": {"name": "oidc", "config": config}}

    def answer(self, request):
        if request.path == "/.well-known/openid-configuration":
            return 200, {"issuer": self.url, "token_endpoint": f"{self.url}/token?tenant=a"}
        form = dict(parse_qsl(request.body.decode()))
        basic = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic "))
        client = {
            "header": [unquote_plus(part) for part in basic.decode().split(":")],
            "form": [form.get("client_id"), form.get("client_secret")],
        }[self.secret_in]
        if request.path != "/token?tenant=a" or client != [self.CLIENT, self.SECRET]:
            return 401, {"error": "invalid_client"}
        if (form["grant_type"], form["refresh_token"]) != ("refresh_token", self.refresh_token):
            return 400, {"error": "invalid_grant", "error_description": "used\x1b[2J up"}
        self.n_grants += 1
        self.id_token = self.mint()
        tokens = {"id_token": self.id_token, "refresh_token": self.refresh_token}
        return 200, tokens | {"access_token": "unused", "token_type": "Bearer"}
