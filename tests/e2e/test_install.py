"""deploy/default and config/, as an admin applies them."""

import re
from collections import Counter

import pytest

from tests.cluster import cluster, crds
from tests.cluster.api import ApiError, Kind
from tests.cluster.kinds import ClusterQueue, Job, JobSet, LocalQueue, Pod
from tests.cluster.usher import NAMESPACE, ROOT, Usher
from tests.cluster.wait import wait_for, wait_for_value

from .team import IN_USE, QUEUE, RUNNING, Team, container

RoleBinding = Kind("rbac.authorization.k8s.io/v1", "RoleBinding")

QUEUED_AT = "usher/queued-at"
USHER = f"system:serviceaccount:{NAMESPACE}:kueue-controller-manager"


@pytest.fixture(scope="module")
def spare_usher(spare_plane, binary):
    with cluster.running(Usher(spare_plane, binary)) as usher:
        yield usher


@pytest.fixture
def spare_team(spare_plane, spare_usher):
    return Team(spare_plane.api, nodes=None)


def webhook_calls(api):
    pattern = r'^apiserver_admission_webhook_request_total\{.*name="([^"]+)".*\} (\d+)$'
    calls = Counter()
    for name, count in re.findall(pattern, api.text("GET", "/metrics"), re.MULTILINE):
        calls[name] += int(count)
    return calls


@pytest.mark.main
def test_a_queued_job_costs_one_webhook_call_from_creation_to_start(spare_team):
    spare_team.queue()
    before = webhook_calls(spare_team.api)
    spare_team.submit("job")
    spare_team.expect(job=RUNNING)
    assert webhook_calls(spare_team.api) - before == {"mjob.kb.io": 1}


@pytest.mark.main
def test_jobs_are_stamped_in_order_and_cannot_choose_their_place(spare_team):
    forged = {QUEUED_AT: "2001-01-01T00:00:00.000000Z"}
    jobs = [spare_team.submit(f"job-{i}", annotations=forged) for i in range(5)]
    stamps = [job["metadata"]["annotations"][QUEUED_AT] for job in jobs]
    assert sorted({forged[QUEUED_AT], *stamps}) == [forged[QUEUED_AT], *stamps]
    with pytest.raises(ApiError, match="only Usher sets"):
        spare_team.edit("job-4", metadata={"annotations": forged})

    unqueued = spare_team.submit("unqueued", queue=None, annotations=forged, suspend=True)
    assert QUEUED_AT not in unqueued["metadata"].get("annotations", {})
    with pytest.raises(ApiError, match="only Usher sets"):
        spare_team.edit("unqueued", metadata={"annotations": forged})


def test_a_job_in_a_namespace_made_a_moment_ago_is_suspended(spare_plane, spare_usher):
    for _ in range(10):
        assert Team(spare_plane.api, nodes=None).submit("job")["spec"]["suspend"]


@pytest.mark.main
def test_an_invalid_object_that_is_stored_already_can_still_be_edited(spare_plane, spare_usher):
    def refusal(obj):
        try:
            spare_plane.api.create(obj, dry_run=True)
        except ApiError as error:
            return str(error)
        return ""

    queue = ClusterQueue("invalid", metadata={"annotations": {"usher/min-runtime": "a while"}})
    assert "must be a duration" in refusal(queue)

    validating = spare_usher.manifest("ValidatingWebhookConfiguration")
    spare_plane.api.delete(validating)
    wait_for(lambda: not refusal(queue), "the webhooks to go")
    spare_plane.api.create(queue)
    spare_plane.api.apply(validating)
    worse = {"spec": {"fairSharing": {"weight": -1}}}
    wait_for(lambda: "weight" in refusal(ClusterQueue("probe", **worse)), "them to return")

    spare_plane.api.patch(queue, {"spec": {"stopPolicy": "Hold"}})
    with pytest.raises(ApiError, match="weight"):
        spare_plane.api.patch(queue, worse)


@pytest.mark.main
def test_every_example_applies_without_a_warning_and_applies_again(spare_plane, spare_usher):
    examples = sorted((ROOT / "config/examples").rglob("*.yaml"), reverse=True)  # Queues first.
    # test_kinds.py and test_device_charge.py apply the others.
    examples = [path for path in examples if path.parent.name not in ("kinds", "devices")]
    assert examples
    crds.install(spare_plane.api, [JobSet])
    for example in examples:
        assert spare_plane.kubectl("apply", "-f", example).stderr == "", example
        again = spare_plane.kubectl("apply", "-f", example).stderr.splitlines()
        assert [line for line in again if "spec.suspend stays false" not in line] == [], example
        if example.name.startswith("fair-usage-"):  # Two layouts for the same four teams.
            for team in "abcd":
                spare_plane.api.delete(LocalQueue("main", f"team-{team}"))
    assert spare_plane.api.get(ClusterQueue("gpus"))["metadata"]["finalizers"] == [IN_USE]

    template = {"spec": {"restartPolicy": "Never", "containers": [container()]}}
    job = spare_plane.api.create(Job("unlabelled", "training", spec={"template": template}))
    assert (job["metadata"]["labels"][QUEUE], job["spec"]["suspend"]) == ("default", True)


@pytest.mark.main
def test_the_pod_meets_the_restricted_level(spare_plane, spare_usher):
    pod = spare_usher.manifest("Deployment")["spec"]["template"]["spec"]
    spare_plane.api.create(Pod("manager", NAMESPACE, spec=pod), dry_run=True)
    with pytest.raises(ApiError, match="PodSecurity"):
        lax = pod | {"securityContext": {}}
        spare_plane.api.create(Pod("manager", NAMESPACE, spec=lax), dry_run=True)


def can(plane, user, namespace, *action):
    answer = plane.kubectl("auth", "can-i", *action, "--as", user, "-n", namespace, check=False)
    return answer.stdout.strip() == "yes"


@pytest.mark.main
def test_usher_may_touch_no_secret_or_webhook_but_its_own(spare_plane, spare_usher):
    assert can(spare_plane, USHER, NAMESPACE, "patch", "secret/kueue-webhook-server-cert")
    for action in (
        "list secrets",
        "get secret/other",
        "create pods",
        "create jobs",
        "patch mutatingwebhookconfiguration/other",
    ):
        assert not can(spare_plane, USHER, NAMESPACE, *action.split()), action


def test_a_batch_user_submits_jobs_and_only_an_admin_edits_queues(plane, team):
    for who in ("user", "admin"):
        role = {"kind": "ClusterRole", "name": f"kueue-batch-{who}-role"}
        subjects = [{"kind": "User", "name": f"batch-{who}"}]
        team.create(RoleBinding(who, team.name, roleRef=role, subjects=subjects))

    def rights(user):
        actions = ("create jobs", "list workloads", "patch workloads", "create localqueues")
        return [can(plane, user, team.name, *action.split()) for action in actions]

    wait_for(lambda: all(rights("batch-admin")), "the roles to be aggregated")
    wait_for_value(lambda: rights("batch-user"), [True, True, False, False])
