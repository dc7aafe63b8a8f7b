"""No edit of a queued job, its children or its pods puts pods on nodes beyond its charge."""

import contextlib
import json

import pytest

from tests.cluster import nodes as simulator
from tests.cluster import programs
from tests.cluster.api import ApiError
from tests.cluster.kinds import (
    AppWrapper,
    Deployment,
    JAXJob,
    Job,
    JobSet,
    LimitRange,
    PaddleJob,
    Pod,
    PyTorchJob,
    RayCluster,
    RayJob,
    RuntimeClass,
    StatefulSet,
)
from tests.cluster.usher import merged
from tests.cluster.wait import wait_for, wait_for_value

from .every_kind import EVERY_KIND, SHIPPED, AnyKindTeam, is_suspended, kinds, with_suspend
from .held import requests
from .team import QUEUE, SLOW_TO_END, K, group
from .test_install import webhook_calls
from .training import GATE, HOST, REQUIRED

pytestmark = pytest.mark.together

EDITABLE = [kind for kind in EVERY_KIND if kind != AppWrapper]  # Its components are immutable.
CLIENT_SIDE, SERVER_SIDE, REPLACE = ["apply"], ["apply", "--server-side"], ["replace"]
FORCED = [*SERVER_SIDE, "--force-conflicts"]


@pytest.fixture
def team(new_team, running_operators):
    return new_team(AnyKindTeam)


@pytest.fixture
def kubectl(plane):
    return lambda verb, obj: plane.kubectl(*verb, "-f", "-", stdin=json.dumps(obj), check=False)


def marked_queue(team, cpus):
    """Its flavor adds a node selector and a toleration."""
    node = team.node("spot", labels={"example.com/pool": team.name})
    tolerations = [{"key": "example.com/spot", "operator": "Exists"}]
    flavor = team.flavor(nodeLabels={HOST: node}, tolerations=tolerations)
    return team.queue(resourceGroups=[group({flavor: {"cpu": cpus}})])


def start(team, kind, cpus=2):
    queue = team.queue({"cpu": cpus})
    job = team.submit_object(team.job_of(kind, "job"))
    team.running_pods("job", 2)
    return queue, job


def child_of(team, job, kind, suffix=""):
    def probe():
        owned = (
            each
            for each in team.api.items(kind, team.name)
            if each["metadata"].get("ownerReferences", [{}])[0].get("uid") == job["metadata"]["uid"]
        )
        return next((each for each in owned if suffix in each["metadata"]["name"]), None)

    return wait_for(probe, f"its {kind.name}")


# More pods, or larger ones.


@pytest.mark.main
@kinds(*EDITABLE)
def test_a_running_job_that_is_given_more_pods_stops_in_the_same_write(team, held, kubectl, kind):
    queue = team.queue({"cpu": 2})
    team.track(job := team.job_of(kind, "job"))
    kubectl(CLIENT_SIDE, job).check_returncode()
    team.running_pods("job", 2)

    result = kubectl(CLIENT_SIDE, team.job_of(kind, "job", pods=30))
    assert (result.returncode, "stops and queues again" in result.stderr) == (0, True), result
    wait_for(lambda: "insufficient quota" in team.reason("job"), "the job to queue again")
    team.expect_on_nodes(job=0)
    assert held.peak() == 2
    if kind == JobSet:  # Its operator resizes a Job only under the gate ElasticJobSet.
        return

    kubectl(CLIENT_SIDE, team.job_of(kind, "job", pods=3)).check_returncode()
    team.set_quota(queue, {"cpu": 3})
    team.running_pods("job", 3)
    assert held.peak() == 3


@kinds(*(kind for kind in EDITABLE if kind not in (Job, JobSet)))  # Theirs are immutable.
def test_a_running_job_that_is_given_larger_pods_stops_in_the_same_write(team, held, kind):
    _, job = start(team, kind)
    larger = team.job_of(kind, "job", requests={"cpu": 8})
    assert is_suspended(team.api.patch(job, {"spec": larger["spec"]}))
    wait_for(lambda: "insufficient quota" in team.reason("job"), "the job to queue again")
    team.expect_on_nodes(job=0)
    assert held.peak() == 2


@kinds(PyTorchJob, PaddleJob, JAXJob)
def test_the_scale_subresource_raises_only_a_job_that_waits(team, held, kind):
    _, job = start(team, kind)
    if "scale" not in team.api.text("GET", f"/apis/{kind.api_version}"):
        pytest.skip("needs the published CRDs")
    with pytest.raises(ApiError, match=f"edit the {kind.name} itself"):
        team.api.patch(job, {"spec": {"replicas": 30}}, "scale")

    team.hold("job")
    team.expect_on_nodes(job=0)
    wait_for(lambda: team.reason("job"), "the job to stop")
    team.api.patch(job, {"spec": {"replicas": 30}}, "scale")
    unqueued = team.submit_object(with_suspend(team.job_of(kind, "free", queue=None), True))
    team.api.patch(unqueued, {"spec": {"replicas": 30}}, "scale")
    assert held.peak() == 2


def more_ray_workers(cluster):
    groups = [each | {"replicas": 30} for each in cluster["spec"]["workerGroupSpecs"]]
    return {"workerGroupSpecs": groups}


@pytest.mark.main
@pytest.mark.parametrize(
    ("kind", "child_kind", "suffix", "growth"),
    [
        (JobSet, Job, "workers", lambda _: {"parallelism": 30, "completions": 30}),
        (AppWrapper, Job, "", lambda _: {"parallelism": 30}),
        (RayJob, RayCluster, "", more_ray_workers),
    ],
    ids=["JobSet", "AppWrapper", "RayJob"],
)
def test_the_child_of_a_running_job_cannot_grow(team, held, kind, child_kind, suffix, growth):
    team.queue({"cpu": 2})
    job = team.job_of(kind, "job")
    if kind == AppWrapper:
        job["spec"]["components"][0]["template"]["spec"]["completions"] = 100
    job = team.submit_object(job)
    pods = team.running_uids("job", 2)
    child = child_of(team, job, child_kind, suffix)
    with pytest.raises(ApiError, match=f"than its queued {kind.name} job is charged for"):
        team.api.patch(child, {"spec": growth(child)})
    team.api.patch(child, {"metadata": {"labels": {"note": "harmless"}}})
    team.settle()
    assert (team.running_uids("job", 2), held.peak()) == (pods, 2)


@pytest.mark.main
@pytest.mark.parametrize("kind", [Deployment, StatefulSet], ids=lambda kind: kind.name)
def test_a_wrapped_server_cannot_grow(team, held, kind):
    team.queue({"cpu": 2})
    labels = {"app": "web"}
    template = merged(
        team.template(pod={"restartPolicy": "Always"}), {"metadata": {"labels": labels}}
    )
    spec = {"replicas": 2, "selector": {"matchLabels": labels}, "template": template}
    if kind == StatefulSet:
        spec["serviceName"] = "web"
    wrapped = kind("job-web", team.name, spec=spec)
    team.launch(AppWrapper, "job", components=[{"template": wrapped}])
    team.running_pods("job", 2)
    for subresource in ("", "scale"):
        with pytest.raises(ApiError, match="its queued AppWrapper job is charged for"):
            team.api.patch(wrapped, {"spec": {"replicas": 30}}, subresource)
    for replicas in (0, 1):
        team.api.patch(wrapped, {"spec": {"replicas": replicas}}, "scale")
        team.expect_on_nodes(job=replicas)
    assert held.peak() == 2


def test_the_child_of_a_waiting_job_grows_only_with_it(team):
    team.queue({"cpu": 0})
    job = team.submit_object(team.job_of(JobSet, "job"))
    child = child_of(team, job, Job, "workers")
    with pytest.raises(ApiError, match="edit that"):
        team.api.patch(child, {"spec": {"parallelism": 3, "completions": 3}})
    team.api.patch(job, {"spec": team.job_of(JobSet, "job", pods=4)["spec"]})
    team.api.patch(child, {"spec": {"parallelism": 3, "completions": 3}})


@pytest.mark.main
def test_the_child_of_a_waiting_job_cannot_be_resumed(team, held):
    team.queue({"cpu": 0})
    child = child_of(team, team.submit_object(team.job_of(JobSet, "job")), Job, "workers")
    with pytest.raises(ApiError, match="until Usher starts its JobSet job"):
        team.api.patch(child, {"spec": {"suspend": False}})
    team.settle()
    assert held.peak() == 0


def test_a_child_that_gets_its_owners_new_size_first_is_suspended_with_it(team, held):
    """JobSet's operator does that under its gate ElasticJobSet.  Here the test is the operator."""
    team.queue({"cpu": 2})
    manifest = merged(team.job_of(JobSet, "job"), {"spec": {"managedBy": "example.com/test"}})
    job = team.submit_object(manifest)
    wait_for(lambda: not is_suspended(team.job("job")), "the start")
    spec = team.job("job")["spec"]["replicatedJobs"][1]["template"]["spec"]
    owner = {"apiVersion": JobSet.api_version, "kind": JobSet.name, "controller": True}
    metadata = {
        "labels": {"jobset.sigs.k8s.io/replicatedjob-name": "workers"},
        "ownerReferences": [owner | {key: job["metadata"][key] for key in ("name", "uid")}],
    }
    spec |= {"completionMode": "Indexed"}
    child = team.api.create(Job("job-workers", team.name, metadata=metadata, spec=spec))
    team.running_pods("job", 1)

    team.api.patch(job, {"spec": team.job_of(JobSet, "job", pods=31)["spec"]})
    assert is_suspended(team.api.patch(child, {"spec": {"parallelism": 30, "completions": 30}}))
    team.expect_on_nodes(job=0)
    assert held.peak() == 1


# The field suspend, and tools that apply a manifest again.


@pytest.mark.main
def test_suspending_a_running_job_loses_no_work_and_points_to_hold(team, held, plane):
    team.queue({"cpu": 4})
    team.submit("job", pods=4, pod_annotations=SLOW_TO_END)
    pods = team.running_uids("job", 4)
    patch = ["patch", "-n", team.name, "job/job", "-p", '{"spec": {"suspend": true}}']
    warning = plane.kubectl(*patch).stderr
    assert "usher/hold" in warning
    assert "kubectl usher hold" in warning
    team.settle()
    assert (team.running_uids("job", 4), held.peak()) == (pods, 4)


@pytest.mark.main
@kinds()
def test_resuming_a_waiting_job_makes_no_pod(team, held, kubectl, kind):
    team.queue({"cpu": 0})
    job = team.job_of(kind, "job")
    team.submit_object(job)
    team.workload("job")
    result = kubectl(FORCED, with_suspend(job, False))
    assert (result.returncode, "until Usher starts" in result.stderr) == (0, True), result
    assert is_suspended(team.job("job"))
    team.settle()
    assert (team.pods("job"), held.peak()) == ([], 0)


def apply_again_in_every_way(team, kubectl, manifest, pods):
    """The job was created by a client-side apply of `manifest`, and has started."""
    uids, started = team.running_uids("job", pods), team.job("job")
    for verb in (CLIENT_SIDE, SERVER_SIDE, FORCED, REPLACE):
        for suspend in (True, False, None):
            job = with_suspend(manifest, suspend)
            if verb == REPLACE and job["kind"] == "Job":
                # The API server refuses to drop what it generated.
                labels = started["spec"]["template"]["metadata"]["labels"]
                labels = {key: value for key, value in labels.items() if not key.startswith(K)}
                template = {"metadata": {"labels": labels}}
                spec = {"selector": started["spec"]["selector"], "template": template}
                job = merged(job, {"spec": spec})
            result = kubectl(verb, job)
            if verb == SERVER_SIDE and "conflict" in result.stderr and result.returncode:
                continue  # The API server's own answer, before any webhook.
            assert result.returncode == 0, result
            assert ("kubectl usher hold" in result.stderr) == bool(suspend), result
            assert with_suspend(team.job("job"), False)["spec"] == started["spec"], result
            assert not is_suspended(team.job("job"))
    team.settle()
    assert team.running_uids("job", pods) == uids


@pytest.mark.main
@kinds(*SHIPPED, PyTorchJob)
def test_applying_its_manifest_again_leaves_a_running_job_alone(team, held, kubectl, kind):
    marked_queue(team, 2)
    team.track(manifest := with_suspend(team.job_of(kind, "job"), True))
    kubectl(CLIENT_SIDE, manifest).check_returncode()
    apply_again_in_every_way(team, kubectl, manifest, 2)
    assert held.peak() == 2


@pytest.mark.main
def test_applying_its_manifest_again_keeps_a_partial_admission(team, held, kubectl):
    marked_queue(team, 3)
    annotations = {K + "job-min-parallelism": "2", K + "job-completions-equal-parallelism": "true"}
    manifest = team.manifest("job", pods=8, annotations=annotations, completionMode="Indexed")
    kubectl(CLIENT_SIDE, manifest).check_returncode()
    apply_again_in_every_way(team, kubectl, manifest, 3)
    assert held.peak() == 3
    team.hold("job")
    wait_for_value(lambda: team.job("job")["spec"]["parallelism"], 8)


def test_replacing_a_job_of_the_default_queue_keeps_it_there(team, held, kubectl):
    team.queue({"cpu": 2}, name="default")
    team.submit_object(manifest := team.job_of(RayCluster, "job", queue=None))
    pods = team.running_uids("job", 2)
    kubectl(REPLACE, manifest).check_returncode()
    assert team.job("job")["metadata"]["labels"] == {QUEUE: "default"}
    team.settle()
    assert (team.running_uids("job", 2), held.peak()) == (pods, 2)


def test_a_job_that_runs_without_a_queue_is_its_owners_to_suspend_but_not_to_queue(team):
    team.queue({"cpu": 0})
    team.submit("job", queue=None)
    with pytest.raises(ApiError, match="while the job is not suspended"):
        team.edit("job", metadata={"labels": {QUEUE: "main"}})
    assert is_suspended(team.edit("job", spec={"suspend": True}))
    queued = team.edit("job", metadata={"labels": {QUEUE: "main"}}, spec={"suspend": False})
    assert is_suspended(queued)


@pytest.mark.main
def test_a_person_who_uses_ushers_field_manager_is_not_taken_for_usher(team, held, plane):
    start(team, Job)
    patch = ["patch", "-n", team.name, "job/job", "-p", '{"spec": {"parallelism": 30}}']
    assert "stops and queues again" in plane.kubectl(*patch, "--field-manager=usher").stderr
    team.expect_on_nodes(job=0)
    assert held.peak() == 2


@pytest.mark.main
def test_usher_starts_and_stops_jobs_under_another_identity(team, held, usher, plane):
    usher.stop()
    usher.kubeconfig = plane.kubeconfig
    try:
        usher.start()
        team.racks({"b1/r1/n1": 2})
        team.train("job", 2, {REQUIRED: HOST})
        team.running_pods("job")
        team.hold("job")
        team.expect_on_nodes(job=0)
    finally:
        usher.kubeconfig = None
        usher.stop()


# The pods of a started job.


def resize_pod(team, pod, cpu):
    """The API server takes a resize only if the kubelet reports the pod's resources."""
    (status,) = pod["status"]["containerStatuses"]
    resizable = status | {"resources": {"requests": {"cpu": 1}}}
    team.api.patch(pod, {"status": {"containerStatuses": [resizable]}}, "status")
    spec = {"containers": [{"name": "main", "resources": {"requests": {"cpu": cpu}}}]}
    team.api.patch(pod, {"spec": spec}, "resize", simulator.STRATEGIC_PATCH)


@pytest.mark.since("1.33")
@kinds()
def test_the_pod_of_a_started_job_may_shrink_but_not_grow(team, held, kind):
    start(team, kind)
    pod = team.running_pods("job", 2)[0]
    with pytest.raises(ApiError, match="would outgrow its quota"):
        resize_pod(team, pod, 50)
    resize_pod(team, pod, "500m")
    assert held.peak() == 2


@pytest.mark.main
@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("labels", K + "podset", None),
        ("labels", K + "podset", "other"),
        ("annotations", K + "workload", None),
        ("annotations", K + "workload", "other"),
    ],
)
def test_the_pod_of_a_started_job_keeps_its_marks(team, part, key, value):
    start(team, Job)
    with pytest.raises(ApiError, match=f"{key}.*in a pod of a queued job"):
        team.api.patch(team.pods("job")[0], {"metadata": {part: {key: value}}})


@pytest.mark.main
def test_only_usher_lifts_the_topology_gate(team, held):
    team.racks({"b1/r1/n1": 1})
    team.train("job", 1, {REQUIRED: HOST})
    team.running_pods("job")
    template = team.job("job")["spec"]["template"]
    template["metadata"]["labels"] = {K + "podset": "main"}
    spare = team.api.create(merged(Pod("spare", team.name), template))
    assert spare["spec"]["schedulingGates"] == [GATE]
    with pytest.raises(ApiError, match="Usher lifts"):
        team.api.patch(spare, {"spec": {"schedulingGates": None}})
    assert held.peak("nvidia.com/gpu") == 1


@pytest.mark.main
def test_the_pods_of_a_started_job_cost_no_webhook_call(team, usher):
    team.queue({"cpu": 2})
    before = webhook_calls(team.api)
    team.submit("job", pods=2)
    pod = team.running_pods("job")[0]
    team.api.patch(pod, {"metadata": {"labels": {"note": "harmless"}}})
    team.finish("job")
    wait_for(lambda: team.job("job")["status"].get("succeeded") == 2, "the pods to end")
    calls = webhook_calls(team.api) - before
    assert {name: n for name, n in calls.items() if "job" in name or "pod" in name} == {
        "mjob.kb.io": 1
    }


# What the API server adds to a new pod.


def default_request(team):
    """Returns the options of a pod template that asks for 1 CPU, and a way to make that 8."""

    def spec(cpu):
        return {"limits": [{"type": "Container", "defaultRequest": {"cpu": cpu}}]}

    limits = team.create(LimitRange("defaults", team.name, spec=spec(1)))
    return {}, lambda: team.api.patch(limits, {"spec": spec(8)})


def overhead(team):
    runtime = RuntimeClass(team.unique("vm"), handler="vm", overhead={"podFixed": {"cpu": 1}})
    team.create(runtime)
    pod = {"runtimeClassName": team.unique("vm")}
    return pod, lambda: team.api.patch(runtime, {"overhead": {"podFixed": {"cpu": 8}}})


def expect_new_pods_to_ask(team, pod, cpus):
    """The API server's admission plugins read from caches."""
    probe = Pod("probe", team.name, spec=team.template({}, pod=pod)["spec"])

    def asked():
        with contextlib.suppress(ApiError):
            return requests(team.api.create(probe, dry_run=True))["cpu"]

    wait_for_value(asked, cpus)
    team.settle()


@pytest.mark.main
@pytest.mark.parametrize("source", [default_request, overhead])
@pytest.mark.parametrize(
    ("kind", "finishes"),
    [(Job, True), (Job, False), (JobSet, False), (RayCluster, False)],
    ids=["Job-finish", "Job-delete", "JobSet-delete", "RayCluster-delete"],
)
def test_a_job_whose_next_pods_would_outgrow_its_charge_queues_again(
    team, held, source, kind, finishes
):
    queue = team.queue({"cpu": 2})
    pod, grow = source(team)
    expect_new_pods_to_ask(team, pod, 1)
    template = team.template({}, pod=pod)
    if kind == Job:
        team.submit("job", pods=2, completions=100, template=template)
    else:
        job = kind("job", team.name, spec=team.spec_of(kind, "job", 1, template))
        for each in job["spec"].get("replicatedJobs", []):
            each["template"]["spec"]["backoffLimit"] = 6
        team.submit_object(merged(job, {"metadata": {"labels": {QUEUE: "main"}}}))
    pods = team.running_pods("job", 2)

    grow()
    expect_new_pods_to_ask(team, pod, 8)
    if finishes:
        team.end_pod(pods[0])
    else:
        team.api.delete(pods[0])
    wait_for(lambda: "insufficient quota" in team.reason("job"), "the job to queue again")
    assert held.peak() == 2
    team.set_quota(queue, {"cpu": 16})
    team.running_pods("job", 2)


@kinds()
def test_a_new_pod_that_would_outgrow_the_charge_is_refused(team, held, kind):
    team.queue({"cpu": 2})
    pod, grow = default_request(team)
    expect_new_pods_to_ask(team, pod, 1)
    team.submit_object(team.job_of(kind, "job", requests={}))
    metadata = team.running_pods("job", 2)[0]["metadata"]
    marks = {key: metadata[key] for key in ("labels", "annotations", "ownerReferences")}
    another = Pod("another", team.name, metadata=marks, spec=team.template({})["spec"])
    team.api.create(another, dry_run=True)

    grow()
    expect_new_pods_to_ask(team, pod, 8)
    with pytest.raises(ApiError, match="its job will queue again"):
        team.api.create(another)
    assert held.peak() == 2


# With Usher down.


@pytest.mark.main
def test_running_jobs_make_their_pods_and_children_while_usher_is_down(team, held, usher):
    team.queue({"cpu": 2 * len(SHIPPED)})
    jobs = {kind: team.submit_object(team.job_of(kind, kind.name.lower())) for kind in SHIPPED}
    names = [kind.name.lower() for kind in SHIPPED]
    before = {name: team.running_uids(name, 2) for name in names}
    usher.stop()

    # Even a pod that a LimitRange has changed is let through.
    default_request(team)
    owner = team.pods("job")[0]["metadata"]
    marks = {key: owner[key] for key in ("labels", "annotations", "ownerReferences")}
    defaulted = Pod("defaulted", team.name, metadata=marks, spec=team.template({})["spec"])
    wait_for(lambda: requests(team.api.create(defaulted, dry_run=True)), "the LimitRange")

    # Its operator copies the queue label to a RayJob's cluster.
    cluster = child_of(team, jobs[RayJob], RayCluster)
    assert QUEUE in cluster["metadata"]["labels"]
    metadata = {key: cluster["metadata"][key] for key in ("labels", "ownerReferences")}
    again = RayCluster("again", team.name, metadata=metadata, spec=cluster["spec"])
    team.api.create(again, dry_run=True)

    team.api.delete(child_of(team, jobs[JobSet], Job, "workers"))
    replaced = [name for name in names if name != "appwrapper"]  # Its Job may not fail a pod.
    for name in set(replaced) - {"jobset"}:
        pods = team.running_pods(name, 2)
        team.api.delete(next((p for p in pods if "worker" in p["metadata"]["name"]), pods[0]))
    for name in replaced:
        wait_for(lambda n=name: team.running_uids(n, 2) != before[n], f"a new pod of {name}")

    for job in jobs.values():
        team.api.patch(job, {"metadata": {"finalizers": ["example.com/keep"]}})
        team.api.patch(job, {"metadata": {"finalizers": None}})
    with pytest.raises(ApiError, match="failed calling webhook"):
        team.api.patch(jobs[Job], {"spec": {"parallelism": 30}})
    if programs.kubernetes_is_at_least("1.33"):
        with pytest.raises(ApiError, match="failed calling webhook"):
            resize_pod(team, team.running_pods("job", 2)[0], 50)
    unqueued = team.submit("unqueued", queue=None, suspend=True)
    team.api.patch(unqueued, {"spec": {"parallelism": 0, "suspend": False}})
