"""Pods of a labelled Deployment, StatefulSet or LeaderWorkerSet that were never gated."""

import contextlib

import pytest

from tests.cluster.api import ApiError
from tests.cluster.kinds import Deployment, Pod, StatefulSet
from tests.cluster.wait import wait_for, wait_for_value

from .history import History
from .pods import ADMISSION_GATE
from .serving import APP, ServingTeam
from .team import QUEUE

pytestmark = pytest.mark.together

PARALLEL = {"podManagementPolicy": "Parallel"}
PARTITIONED = PARALLEL | {"updateStrategy": {"rollingUpdate": {"partition": 2}}}
ON_DELETE = PARALLEL | {"updateStrategy": {"type": "OnDelete"}}


@pytest.fixture
def team(new_team):
    return new_team(ServingTeam)


def uids(team, parent):
    return {pod["metadata"]["uid"] for pod in team.pods_of(parent)}


def orphan(team, parent):
    team.api.delete(parent, propagationPolicy="Orphan")
    team.expect_gone(parent)


def expect_all_gated(team, parent):
    def probe():
        pods = team.pods_of(parent)
        return pods and all(ADMISSION_GATE in p["spec"].get("schedulingGates", []) for p in pods)

    wait_for(probe, f"all pods of {parent['metadata']['name']} to be gated")


def gates_pods(team):
    """None if the pod is refused, as it is while only the validating webhook is called."""
    with contextlib.suppress(ApiError):
        pod = team.api.create(team.pod_manifest("probe"), dry_run=True)
        return "schedulingGates" in pod["spec"]


@contextlib.contextmanager
def without_webhooks(team, usher, chosen=lambda _: True):
    """Keeps the team's namespace from the entries whose names are chosen."""
    skip = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [team.name]}

    def edit(step):
        for kind in ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"):
            stored = team.api.get(usher.manifest(kind))
            for hook in stored["webhooks"]:
                if chosen(hook["name"]):
                    step(hook["namespaceSelector"].setdefault("matchExpressions", []))
            team.api.patch(stored, {"webhooks": stored["webhooks"]})

    edit(lambda expressions: expressions.append(skip))
    try:
        wait_for_value(lambda: gates_pods(team), False)
        yield
    finally:
        edit(lambda expressions: expressions.remove(skip))


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        (Deployment, {}),
        (Deployment, {"paused": True}),
        (StatefulSet, {}),
        (StatefulSet, PARTITIONED),
        (StatefulSet, ON_DELETE),
    ],
    ids=["deployment", "paused", "statefulset", "partition", "on-delete"],
)
def test_adopted_pods_are_queued(team, held, kind, spec):
    queue = team.queue({"cpu": 0})
    before = team.serve(kind, "app", 2, queue=None, spec={} if kind == Deployment else spec)
    team.expect_replicas(before, Running=2)
    orphan(team, before)
    app = team.serve(kind, "app", 2, spec=spec)
    expect_all_gated(team, app)
    assert held.now() == 0
    assert "outside the queue" in team.expect_event(app, "UnqueuedPodsDeleted")["message"]

    team.set_quota(queue, {"cpu": 3})
    team.expect_replicas(app, Running=2)
    team.expect_usage(queue, cpu=2)


def test_an_adopted_replicaset_of_another_name_is_queued_and_no_other_is(team, held):
    team.queue({"cpu": 0})
    before = team.serve(Deployment, "old", 1, queue=None)
    template = before["spec"]["template"]
    labels = {APP: "old", "track": "other"}
    spec = {
        "selector": {"matchLabels": labels},
        "template": template | {"metadata": {"labels": labels}},
    }
    team.api.create(Deployment("other", team.name, spec=spec))  # The first one's selector fits it.
    team.expect_replicas(before, Running=2)
    (spared,) = team.api.items(Pod, team.name, labelSelector="track=other")
    orphan(team, before)

    metadata = {"labels": {QUEUE: "main"}}
    app = team.api.create(Deployment("new", team.name, metadata=metadata, spec=before["spec"]))
    team.expect_event(app, "UnqueuedPodsDeleted")
    wait_for_value(held.now, 1)
    assert "deletionTimestamp" not in team.api.get(spared)["metadata"]


def test_objects_that_are_labelled_with_no_webhook_in_place_are_queued(team, usher, held):
    queue = team.queue({"cpu": 0})
    running = [
        team.serve(Deployment, "web", 2, queue=None),
        team.serve(StatefulSet, "db", 2, queue=None, spec=PARTITIONED),
        team.serve_groups("llm", 2, 2, queue=None),
    ]
    plain = team.serve(Deployment, "plain", 1, {"cpu": 0}, queue=None)
    wait_for_value(held.now, 8)
    team.expect_replicas(plain, Running=1)
    untouched = uids(team, plain)
    with without_webhooks(team, usher):
        for parent in running:
            team.api.patch(parent, {"metadata": {"labels": {QUEUE: "main"}}})
        late = team.serve(StatefulSet, "late", 1)
        wait_for_value(held.now, 9)
        parents = [*running, late]
        before = [uids(team, parent) for parent in parents]
        for parent in parents:
            assert "webhook is in place" in team.expect_event(parent, "PodsNotQueued")["message"]
        assert [uids(team, parent) for parent in parents] == before
        usher.stop()
    usher.start(usher.settings)
    for parent in parents:
        expect_all_gated(team, parent)
    wait_for_value(held.now, 0)
    assert uids(team, plain) == untouched

    team.set_quota(queue, {"cpu": 10})
    for parent, pods in zip(parents, (2, 2, 4, 1), strict=True):
        team.expect_replicas(parent, Running=pods)
    team.expect_usage(queue, cpu=9)


def test_pods_that_come_back_with_no_gate_are_not_deleted_again(team, usher):
    team.queue({"cpu": 0})
    with (
        without_webhooks(team, usher, lambda name: name.endswith("pod.kb.io")),
        contextlib.closing(History(team.api, Pod, team.name)) as pods,
    ):
        web = team.serve(Deployment, "web", 1)
        assert "came back" in team.expect_event(web, "PodsNotQueued")["message"]
        team.expect_replicas(web, Running=1)
        assert len({each["metadata"]["uid"] for each in pods.versions}) == 2
    wait_for(lambda: gates_pods(team), "the webhook")
    team.api.patch(web, {"metadata": {"annotations": {"edited": "true"}}})
    team.expect_replicas(web, gated=1)
