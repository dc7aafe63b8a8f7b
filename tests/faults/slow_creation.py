"""An admission webhook that keeps pods with the label SLOW waiting, as a policy engine can.

Their controller may so still be creating them when it is told to stop.
"""

import base64
import http.server
import json
import ssl
import threading
import time
from typing import Any

from tests.cluster import pki
from tests.cluster.api import Kind
from tests.cluster.control_plane import ControlPlane
from tests.cluster.process import LOOPBACK

SLOW = "faults.usher/slow-creation"
DELAY_SECONDS = 0.5

Configuration = Kind("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration")


class _Review(http.server.BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        review["response"] = {"uid": review.pop("request")["uid"], "allowed": True}
        time.sleep(DELAY_SECONDS)
        body = json.dumps(review).encode()
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class SlowCreation(http.server.ThreadingHTTPServer):
    def __init__(self, plane: ControlPlane) -> None:
        super().__init__((LOOPBACK, 0), _Review)
        authority = pki.authority(plane.directory, "slow-creation-ca")
        pair = pki.issue(authority, "slow-creation", f"subjectAltName=IP:{LOOPBACK}")
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(pair.certificate, pair.key)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        pods = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
        webhook = {
            "name": "slow-creation.faults.usher",
            "clientConfig": {
                "url": f"https://{LOOPBACK}:{self.server_port}/",
                "caBundle": base64.b64encode(authority.certificate.read_bytes()).decode(),
            },
            "rules": [{"operations": ["CREATE"], **pods}],
            "objectSelector": {"matchExpressions": [{"key": SLOW, "operator": "Exists"}]},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        plane.api.create(Configuration("slow-creation", webhooks=[webhook]))

    def handle_error(self, request: Any, client_address: Any) -> None:
        """The API server hangs up when it is killed."""

    def close(self) -> None:
        self.shutdown()
        self.server_close()
