"""What a node does for an install that is on a cluster: it runs the pods and routes the Service."""

import contextlib
import itertools
import os
import select
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import pytest
import yaml

from tests.cluster.api import ApiError, Kind, is_true, object_path
from tests.cluster.kinds import (
    ConfigMap,
    Definition,
    Deployment,
    Job,
    ResourceFlavor,
    ServiceAccount,
)
from tests.cluster.manager import NAMESPACE, SANITIZER_REPORT, merged
from tests.cluster.process import LOOPBACK, Process, answers, free_port
from tests.cluster.wait import wait_for

from .team import QUEUE, container

Service = Kind("v1", "Service")
WEBHOOK_KINDS = [
    Kind("admissionregistration.k8s.io/v1", f"{role}WebhookConfiguration")
    for role in ("Mutating", "Validating")
]
ACCOUNT_DIRECTORY = "var/run/secrets/kubernetes.io/serviceaccount"
OPENSHIFT_USER = 1000660000


class Balancer:
    """As kube-proxy does, it gives each new connection to one of `endpoints`, tries no other, and
    leaves open connections where they are."""

    def __init__(self):
        self.port, self.endpoints = free_port(), []
        self._listener = socket.create_server((LOOPBACK, self.port))
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            for turn in itertools.count():
                client, _ = self._listener.accept()
                if endpoints := list(self.endpoints):
                    port = endpoints[turn % len(endpoints)]
                    threading.Thread(target=self._relay, args=(client, port), daemon=True).start()
                else:
                    client.close()

    @staticmethod
    def _relay(client, port):
        with (
            contextlib.suppress(OSError),
            client,
            socket.create_connection((LOOPBACK, port)) as server,
        ):
            other = {client: server, server: client}
            poller = select.poll()
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                poller.register(end, select.POLLIN)
            while True:
                source = client if poller.poll()[0][0] == client.fileno() else server
                if not (data := source.recv(1 << 16)):
                    return
                other[source].sendall(data)


def confinement(root):
    """What to put before a command to run it in `root` as a user whom the image does not know."""
    if os.getuid() == 0:
        prefix = [shutil.which("chroot", path="/usr/sbin:/usr/bin")]
        prefix += [f"--userspec={OPENSHIFT_USER}:0", "--groups=0", root]
    else:
        prefix = [shutil.which("unshare"), f"--map-user={OPENSHIFT_USER}", "--map-group=0"]
        prefix += [f"--root={root}"]
    trial = subprocess.run([*prefix, "/none"], capture_output=True, text=True, check=False)
    if trial.returncode != 127:  # Which says that all went well but for the missing program.
        pytest.skip(f"this needs root or user namespaces: {trial.stderr}")
    return prefix


class Installation:
    """Reads the install from the cluster, so it runs what was really applied."""

    def __init__(self, plane, directory, namespace=NAMESPACE):
        self.plane, self.api, self.namespace = plane, plane.api, namespace
        self.service, self._directory, self._replicas = Balancer(), directory, []
        self.deployment = self.api.get(Deployment("kueue-controller-manager", namespace))
        self._pod = self.deployment["spec"]["template"]["spec"]
        self._route()

    def close(self):
        self.service.close()
        for replica in self._replicas:
            replica.kill()
            print(replica.tail())
            assert not SANITIZER_REPORT.search(replica.output())

    def token(self, account):
        path = object_path(ServiceAccount(account, self.namespace), "token")
        return self.api.call("POST", path, {"spec": {}})["status"]["token"]

    def start(self, binary, *more_args):
        """Starts a replica on the host."""
        root = self._directory / f"replica{len(self._replicas)}"
        ports = self._mount(root, {"namespace": self.namespace})
        args = [arg.replace("=/", f"={root}/") for arg in self._pod["containers"][0]["args"]]
        token = (root / ACCOUNT_DIRECTORY / "token").read_text()
        variables = {"KUBECONFIG": str(self.plane.write_kubeconfig(root.name, token))}
        return self._run([binary.absolute(), *args, *more_args], variables, ports)

    def start_in(self, root, entry_point):
        """Starts a replica in an unpacked image, with only what a kubelet would add."""
        prefix, ports = confinement(root), self._mount(root, {})
        host, _, port = self._server()["server"].removeprefix("https://").partition(":")
        variables = {"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": port}
        command = [*prefix, *entry_point, *self._pod["containers"][0]["args"]]
        return self._run(command, variables, ports)

    def _server(self):
        return yaml.safe_load(self.plane.kubeconfig.read_text())["clusters"][0]["cluster"]

    def _mount(self, root, settings):
        """Writes the pod's volumes under `root`.  Replicas share loopback, so ports must differ."""
        ports = {name: free_port() for name in ("webhook", "health")}
        settings = settings | {
            "webhook": {"host": LOOPBACK, "port": ports["webhook"]},
            "health": {"healthProbeBindAddress": f"{LOOPBACK}:{ports['health']}"},
            "metrics": {"bindAddress": f"{LOOPBACK}:{free_port()}"},
            "visibilityServer": {"bindAddress": LOOPBACK, "bindPort": free_port()},
        }
        (volume,), (mount,) = self._pod["volumes"], self._pod["containers"][0]["volumeMounts"]
        config = self.api.get(ConfigMap(volume["configMap"]["name"], self.namespace))
        ((name, text),) = config["data"].items()
        files = {
            f"{mount['mountPath'][1:]}/{name}": yaml.dump(merged(yaml.safe_load(text), settings)),
            f"{ACCOUNT_DIRECTORY}/token": self.token(self._pod["serviceAccountName"]),
            f"{ACCOUNT_DIRECTORY}/ca.crt": (self.plane.directory / "cluster-ca.crt").read_text(),
            f"{ACCOUNT_DIRECTORY}/namespace": self.namespace,
        }
        for path, content in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(content)
            for each in (path, *Path(path).parents):  # Whatever the umask is.
                (root / each).chmod(0o755)
        return ports

    def _run(self, command, variables, ports):
        """Returns once the replica is ready, and in the Service."""
        log = self._directory / f"replica{len(self._replicas)}.log"
        replica = Process(command, log, {"PATH": os.environ["PATH"]} | variables)
        self._replicas.append(replica)
        probe = self._pod["containers"][0]["readinessProbe"]["httpGet"]["path"]
        replica.port, replica.is_ready = ports["webhook"], lambda: answers(ports["health"], probe)
        replica.wait_until(replica.is_ready, "ready")
        self.service.endpoints.append(replica.port)
        replica.wait_until(lambda: not any(self.refusals()), "its webhooks called")
        return replica

    def refusals(self):
        """Whether a queued Job, and a queue object, are refused for want of a webhook."""
        pod = {"restartPolicy": "Never", "containers": [container()]}
        job = Job("probe", "default", metadata={"labels": {QUEUE: "probe"}})
        for obj in (job | {"spec": {"template": {"spec": pod}}}, ResourceFlavor("probe")):
            try:
                self.api.create(obj, dry_run=True)
                yield False
            except ApiError as error:
                assert "failed calling webhook" in str(error)
                yield True

    def _route(self):
        """Leads the API server to the balancer.  An ExternalName maps no ports."""
        external = {"type": "ExternalName", "externalName": LOOPBACK}
        self.api.patch(Service("kueue-webhook-service", self.namespace), {"spec": external})

        def set_port(obj, entries):
            port = {"op": "add", "value": self.service.port}
            patch = [port | {"path": f"{each}/clientConfig/service/port"} for each in entries]
            self.api.patch(obj, patch, content_type="application/json-patch+json")

        for kind in WEBHOOK_KINDS:
            (each,) = self.api.items(kind)
            set_port(each, [f"/webhooks/{i}" for i in range(len(each["webhooks"]))])
        for each in self.api.items(Definition):
            wait_for(lambda crd=each: is_true(self.api.get(crd), "Established"), "the CRDs")
            if "webhook" in each["spec"]["conversion"]:
                set_port(each, ["/spec/conversion/webhook"])

        def is_routed():
            """Only a call that reaches the balancer names its port."""
            try:
                self.api.create(ResourceFlavor("probe"), dry_run=True)
            except ApiError as error:
                return f":{self.service.port}/" in str(error)
            return False

        wait_for(is_routed, "the API server to call the Service")
