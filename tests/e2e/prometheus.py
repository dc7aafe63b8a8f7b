"""Readers of Usher's metrics: a plain one, and a real Prometheus set up from deploy/monitoring."""

import base64
import contextlib
import gzip
import http.client
import json
import re
import ssl
from urllib.parse import urlencode

import yaml

from tests.cluster import programs
from tests.cluster.api import object_path
from tests.cluster.kinds import Secret, ServiceAccount
from tests.cluster.process import LOOPBACK, Process, answers, free_port
from tests.cluster.usher import NAMESPACE, ROOT
from tests.cluster.wait import wait_for

SAMPLE = re.compile(r"^(\w+)(?:\{(.*)\})? (\S+)$", re.MULTILINE)
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def fetch(port, token=None, headers=None):
    """The status and the text of GET /metrics."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    headers = (headers or {}) | ({"Authorization": f"Bearer {token}"} if token else {})
    connection = http.client.HTTPSConnection(LOOPBACK, port, context=context, timeout=60)
    with contextlib.closing(connection):
        connection.request("GET", "/metrics", headers=headers)
        reply = connection.getresponse()
        body = reply.read()
    packed = reply.getheader("Content-Encoding") == "gzip"
    assert reply.status != 200 or packed == ("Accept-Encoding" in headers)
    return reply.status, (gzip.decompress(body) if packed else body).decode()


def values(text, metric, /, **labels):
    """The values of the samples of `metric` that have `labels`."""
    return [
        float(value)
        for name, spelt, value in SAMPLE.findall(text)
        if name == metric and labels.items() <= dict(LABEL.findall(spelt)).items()
    ]


class Monitoring:
    """deploy/monitoring, applied but for the kinds that need the Prometheus Operator."""

    def __init__(self, plane, usher):
        self._api, self._usher = plane.api, usher
        rendered = plane.kubectl("kustomize", ROOT / "deploy/monitoring").stdout
        self.objects = {each["kind"]: each for each in yaml.load_all(rendered, yaml.CSafeLoader)}
        for each in self.objects.values():
            if not each["apiVersion"].startswith("monitoring.coreos.com/"):
                self._api.apply(each)
        (self.endpoint,) = self.objects["ServiceMonitor"]["spec"]["endpoints"]

        secret = self._api.get(
            Secret(self.endpoint["authorization"]["credentials"]["name"], NAMESPACE)
        )
        name = secret["metadata"]["annotations"]["kubernetes.io/service-account.name"]
        path = object_path(ServiceAccount(name, NAMESPACE), "token")
        self.token = self._api.call("POST", path, {"spec": {}})["status"]["token"]

    def scrape(self, **headers):
        def probe():
            status, text = fetch(self._usher.ports["metrics"], self.token, headers)
            return status == 200 and text

        return wait_for(probe, "the right to scrape")

    def scrape_config(self, directory):
        """What the operator would make of the ServiceMonitor."""
        wanted = self.objects["ServiceMonitor"]["spec"]["selector"]["matchLabels"].items()
        (service,) = (
            each["metadata"]["name"]
            for each in self._usher.manifests
            if each["kind"] == "Service" and wanted <= each["metadata"]["labels"].items()
        )
        tls = self.endpoint["tlsConfig"]
        data = self._api.get(Secret(tls["ca"]["secret"]["name"], NAMESPACE))["data"]
        (directory / "ca.crt").write_bytes(base64.b64decode(data[tls["ca"]["secret"]["key"]]))
        target = f"{LOOPBACK}:{self._usher.ports['metrics']}"
        return {
            "job_name": service,
            "scheme": self.endpoint["scheme"],
            "metrics_path": self.endpoint["path"],
            "honor_labels": self.endpoint["honorLabels"],
            "authorization": {"credentials": self.token},
            "tls_config": {"ca_file": str(directory / "ca.crt"), "server_name": tls["serverName"]},
            "static_configs": [{"targets": [target], "labels": {"namespace": NAMESPACE}}],
        }


class Prometheus:
    def __init__(self, monitoring, directory):
        rules, config = directory / "rules.yaml", directory / "prometheus.yaml"
        rules.write_text(yaml.safe_dump(monitoring.objects["PrometheusRule"]["spec"]))
        settings = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(rules)],
            "scrape_configs": [monitoring.scrape_config(directory)],
        }
        config.write_text(yaml.safe_dump(settings))
        self._port = free_port()
        command = [
            programs.find("prometheus"),
            f"--config.file={config}",
            f"--storage.tsdb.path={directory / 'data'}",
            f"--web.listen-address={LOOPBACK}:{self._port}",
        ]
        self._process = Process(command, directory / "prometheus.log")

    def close(self):
        self._process.kill()

    def wait_until_ready(self):
        self._process.wait_until(lambda: answers(self._port, "/-/ready"), "ready")

    def get(self, path, **query):
        with contextlib.closing(http.client.HTTPConnection(LOOPBACK, self._port, 60)) as connection:
            connection.request("GET", f"/api/v1/{path}?{urlencode(query)}")
            reply = json.load(connection.getresponse())
        assert reply["status"] == "success", (query, reply)
        return reply["data"]

    def query(self, expression):
        return [float(each["value"][1]) for each in self.get("query", query=expression)["result"]]
