"""Stands between `usher dashboard` and the API server, to change or refuse what views answer."""

import http.server
import json
import threading

from tests.cluster.api import ApiError
from tests.cluster.process import LOOPBACK


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        try:
            status, body = 200, json.dumps(self.server.answer(self.path))
        except ApiError as error:
            status, body = error.status, json.dumps({"message": str(error)})
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(body.encode())


class StandIn(http.server.ThreadingHTTPServer):
    """`answer(path)` gives an object, or raises ApiError.  At first it asks the API server."""

    def __init__(self, api, directory):
        super().__init__((LOOPBACK, 0), _Handler)
        self.paths, self.answer = [], lambda path: api.call("GET", path)
        server = f"http://{LOOPBACK}:{self.server_port}"
        config = {
            "clusters": [{"name": "local", "cluster": {"server": server}}],
            "contexts": [{"name": "local", "context": {"cluster": "local"}}],
            "current-context": "local",
        }
        self.kubeconfig = directory / "stand-in.kubeconfig"
        self.kubeconfig.write_text(json.dumps(config))
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()
