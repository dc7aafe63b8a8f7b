"""Real etcd, kube-apiserver, kube-controller-manager and kube-scheduler, in one directory."""

import base64
import http.client
import json
import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from . import pki, programs
from .api import Api, ApiError
from .kinds import Namespace, ServiceAccount
from .process import LOOPBACK, ClusterError, Process, answers, free_port

# What jobs, their pods and nodes need.  The others would only cost time.
CONTROLLERS = (
    "clusterrole-aggregation,cronjob,deployment,garbagecollector,job,namespace,nodelifecycle,"
    "podgc,replicaset,resourcequota,serviceaccount,statefulset,taint-eviction-controller,"
    "ttl-after-finished"
)

# Dynamic resource allocation, with the parts that Kubernetes 1.34 leaves off.
HAS_DRA = programs.kubernetes_is_at_least("1.34")
DRA_GATES = "DRAExtendedResource=true,DRAPartitionableDevices=true,DRAConsumableCapacity=true"
GATE_FLAGS: dict[str, object] = {"feature-gates": DRA_GATES} if HAS_DRA else {}

# The node for pods that ask for none in particular, so that they keep off those of other tests.
DEFAULT_NODE = "worker"

# A user from a large directory, in 1,000 groups with names of 200 bytes.  The token is as long as a
# JWT that lists them.  The API server's token file allows no comma in a name.
MANY_GROUPS = [f"CN={n:04}{'x' * 164};OU=Groups;DC=example;DC=test" for n in range(1000)]
MANY_GROUPS_TOKEN = "many-groups.token"  # A file in the cluster's directory.


class ControlPlane:
    """Call start(), and close() whether or not that succeeded.

    A `bare` one is for use without controllers: it takes Pods and Nodes as they are written.
    """

    go_gc = "400"  # Memory is ample and cores are few, so the servers collect garbage less often.

    def __init__(self, bare: bool = False) -> None:
        self.directory = Path(tempfile.mkdtemp(prefix="usher-cluster-"))
        self.apiserver_flags: dict[str, object] = {}  # Beyond those that every test needs.
        if bare:
            left_out = "ServiceAccount,TaintNodesByCondition"
            self.apiserver_flags["disable-admission-plugins"] = left_out
        self._processes: list[Process] = []
        self._port = free_port()
        self._token = secrets.token_hex(16)
        self._authority = pki.authority(self.directory, "cluster-ca")
        self.api = Api(self._port, self._authority.certificate, self._token)
        self.kubeconfig = self.write_kubeconfig("admin", self._token)

    def start(self) -> None:
        """Starts etcd and the API server, and returns once they serve."""
        (self.directory / "bin").mkdir()
        (self.directory / "bin/kubectl").symlink_to(programs.find("kubectl"))
        self.etcd = self._start_etcd()
        apiserver = self._start_apiserver(self.etcd)
        apiserver.wait_until(self._serves, "ready")

    def start_controllers(self) -> None:
        """Install CRDs first: the garbage collector looks for new kinds only twice a minute."""
        config = self._write_scheduler_config()
        self._spawn("kube-scheduler", GATE_FLAGS | {"config": config, "secure-port": 0})
        flags = {
            "kubeconfig": self.kubeconfig,
            "leader-elect": "false",
            "secure-port": 0,
            "kube-api-qps": 1000,
            "kube-api-burst": 1000,
            "controllers": CONTROLLERS + (",resourceclaim-controller" if HAS_DRA else ""),
            "node-monitor-period": "1s",
            "node-eviction-rate": 100,
        }
        manager = self._spawn("kube-controller-manager", GATE_FLAGS | flags)
        account = ServiceAccount("default", "default")
        manager.wait_until(lambda: bool(self.api.find(account)), "ready")

    def close(self) -> None:
        while self._processes:
            self._processes.pop().kill()
        shutil.rmtree(self.directory)

    def variables(self) -> dict[str, str]:
        """What points a client at this cluster, and keeps it out of the user's ~/.kube."""
        return {
            "KUBECONFIG": str(self.kubeconfig),
            "KUBECACHEDIR": str(self.directory / "kube-cache"),
            "KUBERC": "off",
            "PATH": f"{self.directory / 'bin'}{os.pathsep}{os.environ['PATH']}",
        }

    def kubectl(
        self, *args: str | Path, stdin: str = "", program: str = "kubectl", check: bool = True
    ) -> "subprocess.CompletedProcess[str]":
        """Runs kubectl, or oc, as the administrator."""
        result = subprocess.run(
            [programs.find(program), *args],
            input=stdin,
            env=os.environ | self.variables(),
            capture_output=True,
            text=True,
            check=False,
        )
        if check and result.returncode:
            raise ClusterError(f"{program} {' '.join(map(str, args))}: {result.stderr}")
        return result

    def write_kubeconfig(self, user: str, token: str) -> Path:
        cluster = {
            "server": f"https://{LOOPBACK}:{self._port}",
            "certificate-authority-data": base64.b64encode(
                self._authority.certificate.read_bytes()
            ).decode(),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": user}}],
            "current-context": "local",
        }
        path = self.directory / f"{user}.kubeconfig"
        path.write_text(json.dumps(config, indent=2))
        return path

    def _write_scheduler_config(self) -> Path:
        is_default = {"key": "kubernetes.io/hostname", "operator": "In", "values": [DEFAULT_NODE]}
        wish = {"weight": 100, "preference": {"matchExpressions": [is_default]}}
        affinity = {"addedAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [wish]}}
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(self.kubeconfig), "qps": 1000, "burst": 1000},
            "leaderElection": {"leaderElect": False},
            "profiles": [{"pluginConfig": [{"name": "NodeAffinity", "args": affinity}]}],
        }
        path = self.directory / "kube-scheduler.json"
        path.write_text(json.dumps(config))
        return path

    def _spawn(self, name: str, flags: dict[str, object]) -> Process:
        command = [str(programs.find(name)), *(f"--{flag}={flags[flag]}" for flag in flags)]
        # etcd reads its flags from the environment too, where they could name the user's own.
        env = {"ETCD_UNSUPPORTED_ARCH": "arm64"} if programs.GO_MACHINE == "arm64" else {}
        env["GOGC"] = self.go_gc
        self._processes.append(Process(command, self.directory / f"{name}.log", env))
        return self._processes[-1]

    def _start_etcd(self) -> str:
        port = free_port()
        clients, peers = f"http://{LOOPBACK}:{port}", f"http://{LOOPBACK}:{free_port()}"
        flags: dict[str, object] = {
            "data-dir": self.directory / "etcd",
            "listen-client-urls": clients,
            "advertise-client-urls": clients,
            "listen-peer-urls": peers,
            "initial-advertise-peer-urls": peers,
            "initial-cluster": f"default={peers}",
            "unsafe-no-fsync": "true",
            # A lone member need not wait a second to elect itself.
            "heartbeat-interval": 20,
            "election-timeout": 100,
        }
        etcd = self._spawn("etcd", flags)
        # The API server would back off for a second if it found nobody there.
        etcd.wait_until(lambda: answers(port, "/health"), "ready")
        return clients

    def _start_apiserver(self, etcd: str) -> Process:
        names = f"subjectAltName=IP:{LOOPBACK},DNS:localhost"
        serving = pki.issue(self._authority, "apiserver", names, "extendedKeyUsage=serverAuth")
        accounts = pki.issue(self._authority, "service-accounts")
        proxy_authority = pki.authority(self.directory, "front-proxy-ca")
        proxy = pki.issue(proxy_authority, "front-proxy-client", "extendedKeyUsage=clientAuth")
        tokens = self.directory / "tokens.csv"
        long_token = secrets.token_hex(140_000)
        (self.directory / MANY_GROUPS_TOKEN).write_text(long_token)
        groups = ",".join(MANY_GROUPS)
        tokens.write_text(
            f'{self._token},admin,admin,system:masters\n{long_token},member,member,"{groups}"\n'
        )
        flags: dict[str, object] = {
            "etcd-servers": etcd,
            "bind-address": LOOPBACK,
            "secure-port": self._port,
            "advertise-address": LOOPBACK,
            "endpoint-reconciler-type": "none",  # It refuses a loopback address.
            "service-cluster-ip-range": "10.96.0.0/24",
            "tls-cert-file": serving.certificate,
            "tls-private-key-file": serving.key,
            "client-ca-file": self._authority.certificate,
            "token-auth-file": tokens,
            "authorization-mode": "RBAC",
            # As on OpenShift, where it makes owner references need rights of their own.
            "enable-admission-plugins": "OwnerReferencesPermissionEnforcement",
            "service-account-issuer": "https://kubernetes.default.svc",
            "service-account-key-file": accounts.certificate,
            "service-account-signing-key-file": accounts.key,
            "proxy-client-cert-file": proxy.certificate,
            "proxy-client-key-file": proxy.key,
            "requestheader-client-ca-file": proxy_authority.certificate,
            "requestheader-allowed-names": "front-proxy-client",
            "requestheader-username-headers": "X-Remote-User",
            "requestheader-group-headers": "X-Remote-Group",
            "requestheader-extra-headers-prefix": "X-Remote-Extra-",
        }
        return self._spawn("kube-apiserver", GATE_FLAGS | flags | self.apiserver_flags)

    def _serves(self) -> bool:
        try:
            self.api.text("GET", "/readyz")
            return bool(self.api.find(Namespace("default")))
        except (OSError, http.client.HTTPException, ApiError):
            return False


class JoinedPlane(ControlPlane):
    """A control plane that another process has started in `directory`, and will close."""

    def __init__(self, directory: Path) -> None:
        self.directory, self.kubeconfig = directory, directory / "admin.kubeconfig"
        config = json.loads(self.kubeconfig.read_text())
        self._port = urlsplit(config["clusters"][0]["cluster"]["server"]).port
        self._authority = pki.KeyPair(directory / "cluster-ca.crt", directory / "cluster-ca.key")
        self.api = Api(self._port, self._authority.certificate, config["users"][0]["user"]["token"])
