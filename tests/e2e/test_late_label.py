"""A policy engine's webhook, which is called after Usher's, adds the queue label."""

import base64
import contextlib
import http.server
import json
import ssl
import threading

import pytest

from tests.cluster import pki
from tests.cluster.api import ApiError, Kind
from tests.cluster.kinds import Deployment, Pod, StatefulSet
from tests.cluster.process import LOOPBACK
from tests.cluster.wait import wait_for

from .every_kind import EVERY_KIND, AnyKindTeam, is_suspended, kinds
from .held import Held
from .pods import GATED, PodTeam
from .serving import ServingTeam
from .team import QUEUE

pytestmark = [pytest.mark.together, pytest.mark.main]

MutatingConfiguration = Kind("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration")


class Labeller(http.server.BaseHTTPRequestHandler):
    """Gives the queue `main` to each object that has no owner."""

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        metadata = request["object"]["metadata"]
        review["response"] = {"uid": request["uid"], "allowed": True}
        if "ownerReferences" not in metadata:
            labels = metadata.get("labels", {}) | {QUEUE: "main"}
            patch = json.dumps([{"op": "add", "path": "/metadata/labels", "value": labels}])
            encoded = base64.b64encode(patch.encode()).decode()
            review["response"] |= {"patchType": "JSONPatch", "patch": encoded}
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    """The clientConfig of a Labeller."""
    authority = pki.authority(tmp_path_factory.mktemp("engine"), "engine-ca")
    pair = pki.issue(authority, "engine", f"subjectAltName=IP:{LOOPBACK}")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pair.certificate, pair.key)
    with http.server.ThreadingHTTPServer((LOOPBACK, 0), Labeller) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        bundle = base64.b64encode(authority.certificate.read_bytes()).decode()
        yield {"url": f"https://{LOOPBACK}:{server.server_port}/", "caBundle": bundle}
        server.shutdown()


@pytest.fixture
def governed(new_team, engine, running_operators):
    """Makes a team of some class, with a queue that has no quota, under the engine."""

    def make(kind):
        team = new_team(kind)
        team.main = team.queue({"cpu": 0})
        served = (*EVERY_KIND, Pod, Deployment, StatefulSet)
        rule = {"operations": ["CREATE"], "apiGroups": ["*"], "apiVersions": ["*"]}
        rule["resources"] = [each.path().rpartition("/")[2] for each in served]
        entry = {"name": "label.example.com", "clientConfig": engine, "rules": [rule]}
        entry |= {"sideEffects": "None", "admissionReviewVersions": ["v1"]}
        entry["namespaceSelector"] = {"matchLabels": {"kubernetes.io/metadata.name": team.name}}
        # Configurations are called in the order of their names.
        team.create(MutatingConfiguration(f"policy-{team.name}", webhooks=[entry]))

        def is_called():
            probe = team.api.create(team.manifest("probe", queue=None), dry_run=True)
            return QUEUE in probe["metadata"].get("labels", {})

        wait_for(is_called, "the engine to be called")
        return team

    return make


@contextlib.contextmanager
def nothing_held(team):
    with contextlib.closing(Held(team.api, team.name)) as held:
        yield
        team.settle()
        assert held.peak() == 0


@kinds()
def test_a_job_is_queued(governed, kind):
    team = governed(AnyKindTeam)
    with nothing_held(team):
        assert is_suspended(team.submit_object(team.job_of(kind, "job", queue=None)))
        wait_for(lambda: "insufficient quota" in team.reason("job"), "the job to wait")
    team.set_quota(team.main, {"cpu": 2})
    team.running_pods("job", 2)


def test_a_pod_is_queued(governed):
    team = governed(PodTeam)
    with nothing_held(team):
        team.launch("pod", queue=None)
        team.expect_waiting("pod", "insufficient quota")
    team.set_quota(team.main, {"cpu": 1})
    team.expect_pods(pod="Running")


@pytest.mark.parametrize("kind", [Deployment, StatefulSet], ids=lambda kind: kind.name)
def test_a_server_is_queued(governed, kind):
    team = governed(ServingTeam)
    with nothing_held(team):
        server = team.serve(kind, "web", 1, queue=None)
        team.expect_replicas(server, **{GATED: 1})
        team.expect_workloads(waiting=1)
    team.set_quota(team.main, {"cpu": 1})
    team.expect_replicas(server, Running=1)


def test_with_usher_down_nothing_that_is_labelled_late_gets_in(governed, usher):
    team = governed(ServingTeam)
    usher.stop()
    for create in (
        lambda: team.submit("job", queue=None),
        lambda: team.launch("pod", queue=None),
        lambda: team.serve(Deployment, "web", 1, queue=None),
    ):
        with pytest.raises(ApiError, match="failed calling webhook"):
            create()
