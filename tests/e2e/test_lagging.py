"""A controller, a watch or a list that lags must free no quota, and hold up no other kind.

There are no controllers here: each test writes the statuses and the pods itself, in the order that
it is about.
"""

import http.client
import time

import pytest

from tests.cluster import crds
from tests.cluster.api import condition
from tests.cluster.kinds import Definition, JobSet, Pod, QueuePolicy, Workload
from tests.cluster.process import LOOPBACK, READINESS_PROBE, answers
from tests.cluster.wait import wait_for

from .sandboxes import NO_LEASE, expect_log
from .team import QUEUE, container

WITH_JOBSETS = NO_LEASE | {"integrations": {"frameworks": ["batch/job", "jobset.x-k8s.io/jobset"]}}


def workload_of(sandbox, job):
    selector = f"kueue.x-k8s.io/job-uid={job['metadata']['uid']}"
    # For up to 30 s after a CRD is installed, the API server accepts no owner of its kind.
    return wait_for(
        lambda: sandbox.api.items(Workload, sandbox.name, labelSelector=selector), "a Workload", 90
    )[0]


def expect_waiting(sandbox, job):
    """A job of no CPUs starts whatever is held, so Usher has then acted on all before it."""
    sandbox.expect_running(sandbox.submit(0))
    assert not sandbox.runs(job)


def submit_set(sandbox, name, cpu):
    pod = {"restartPolicy": "Never", "containers": [container({"cpu": cpu})]}
    jobs = [{"name": "main", "template": {"spec": {"template": {"spec": pod}}}}]
    spec = {"suspend": True, "replicatedJobs": jobs}
    return sandbox.api.create(
        JobSet(name, sandbox.name, metadata={"labels": {QUEUE: "main"}}, spec=spec)
    )


@pytest.fixture(scope="module", autouse=True)
def jobset_crd(own_plane):
    """Once it has checked any owner, the API server takes up to 30 s to learn of a new kind."""
    crds.install(own_plane.api, [JobSet])


@pytest.fixture
def jobsets(sandbox):
    yield
    sandbox.api.call("DELETE", JobSet.path(sandbox.name))


def test_an_answer_from_before_the_start_frees_nothing(sandbox):
    daemon = sandbox.start()
    blocker, job, following = sandbox.submit(100), sandbox.submit(100), sandbox.submit(100)
    sandbox.expect_running(blocker)
    sandbox.report(job, "Suspended")
    sandbox.api.patch(workload_of(sandbox, blocker), {"spec": {"active": False}})
    wait_for(lambda: not sandbox.runs(blocker), "the stop")
    expect_waiting(sandbox, job)
    sandbox.report(blocker, "Suspended")
    sandbox.expect_running(job)

    sandbox.api.patch(workload_of(sandbox, job), {"spec": {"active": False}})
    wait_for(lambda: condition(workload_of(sandbox, job), "Evicted"), "the eviction")
    expect_waiting(sandbox, following)
    sandbox.report(job, "Suspended", False)
    wait_for(lambda: not sandbox.runs(job), "the stop")
    daemon.kill()
    sandbox.start()
    expect_waiting(sandbox, following)
    sandbox.report(job, "Suspended")
    sandbox.expect_running(following)


def test_a_pod_that_the_watch_has_not_brought_keeps_the_quota(sandbox, proxy, jobsets):
    sandbox.start(proxy.cluster, settings=WITH_JOBSETS)
    job = submit_set(sandbox, "set", 100)
    workload_of(sandbox, job)
    sandbox.expect_running(job)
    following = sandbox.submit(100)
    (watch,) = wait_for(lambda: proxy.watches("/pods"), "the watch of pods")
    watch.stalled = True
    template = sandbox.api.get(job)["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]
    spec = template["spec"] | {"nodeName": "node"}
    pod = sandbox.api.create(Pod("unseen", sandbox.name, metadata=template["metadata"], spec=spec))
    sandbox.report(job, "Completed")

    def state():
        return condition(workload_of(sandbox, job), "State")["reason"]

    wait_for(lambda: state() != "Admitted", "Usher to see the end")
    assert state() == "Ending"
    expect_waiting(sandbox, following)
    watch.resume()
    sandbox.api.delete(pod, gracePeriodSeconds=0)
    sandbox.expect_running(following)


def test_a_deleted_job_keeps_its_whole_charge_while_pods_still_appear(sandbox):
    sandbox.start()
    job = sandbox.submit(1, parallelism=100)
    sandbox.expect_running(job)
    following, workload = sandbox.submit(1), workload_of(sandbox, job)
    template = sandbox.api.get(job)["spec"]["template"]
    sandbox.api.delete(job)
    # The controller is in the middle of a batch, for longer than any charge takes to shrink.
    for i in range(16):
        sandbox.api.create(Pod(f"late{i}", sandbox.name, **template))
        time.sleep(0.25)
    assert "reclaimablePods" not in sandbox.api.get(workload)["status"]
    sandbox.expect_running(following)
    sandbox.api.call("DELETE", Pod.path(sandbox.name))


def test_a_kind_that_cannot_be_listed_keeps_its_charge_and_stops_no_other(sandbox, proxy, jobsets):
    daemon = sandbox.start(settings=WITH_JOBSETS)
    running, waiting = submit_set(sandbox, "running", 60), submit_set(sandbox, "waiting", 60)
    workload_of(sandbox, running)
    workload_of(sandbox, waiting)
    sandbox.expect_running(running)
    daemon.kill()

    proxy.rule = lambda request: 500 if "/jobsets" in request.path else None
    daemon = sandbox.start(proxy.cluster, settings=WITH_JOBSETS)
    expect_log(daemon, "a kind cannot be listed")
    sandbox.expect_running(sandbox.submit(40))
    expect_waiting(sandbox, sandbox.submit(1))

    def reason():
        return condition(workload_of(sandbox, waiting), "QuotaReserved").get("message", "")

    wait_for(lambda: "cannot list the kind JobSet" in reason(), "the reason")
    sandbox.report(running, "Completed")
    proxy.rule = lambda request: None
    sandbox.expect_running(waiting)


def test_nothing_starts_while_the_api_server_asks_to_list_the_policies_later(sandbox, proxy):
    def tries():
        return [each.time for each in proxy.requests if "/queuepolicies" in each.path]

    target = {"kind": "ClusterQueue", "name": sandbox.name}
    policy = QueuePolicy(sandbox.name, spec={"target": target, "perUser": {"running": 0}})
    sandbox.api.create(policy)
    try:
        proxy.rule = lambda request: 429 if "/queuepolicies" in request.path else None
        job = sandbox.submit()
        sandbox.spawn({"KUBECONFIG": str(sandbox.kubeconfig(proxy.cluster))})
        # A kind that fails otherwise is given up after 3 s.
        wait_for(lambda: tries() and tries()[-1] - tries()[0] > 3.5, "repeated lists")
        proxy.rule = lambda request: None
        wait_for(
            lambda: (
                "QueuePolicy"
                in condition(workload_of(sandbox, job), "QuotaReserved").get("message", "")
            ),
            "the policy to hold the job",
        )
    finally:
        sandbox.api.delete(policy)


def readiness(daemon):
    connection = http.client.HTTPConnection(LOOPBACK, daemon.health, timeout=5)
    connection.request("GET", "/readyz")
    with connection.getresponse() as response:
        return response.status, response.read().decode()


@pytest.mark.parametrize("verb", ["list", "watch"])
@pytest.mark.parametrize(
    ("plural", "kind"), [("jobsets", "JobSet"), ("statefulsets", "StatefulSet")]
)
def test_readyz_names_a_kind_that_cannot_be_followed_and_other_kinds_go_on(
    sandbox, proxy, jobsets, plural, kind, verb
):
    def rule(request):
        return (
            403 if f"/{plural}" in request.path and request.is_watch == (verb == "watch") else None
        )

    proxy.rule = rule
    frameworks = [*WITH_JOBSETS["integrations"]["frameworks"], "pod", "statefulset"]
    settings = NO_LEASE | {"integrations": {"frameworks": frameworks}}
    daemon = sandbox.start(proxy.cluster, settings=settings)
    sandbox.expect_service()

    def names_the_kind():
        status, body = readiness(daemon)
        return status == 503 and body.startswith(f"cannot watch the kind {kind}: ")

    wait_for(names_the_kind, "/readyz to fail")
    assert answers(daemon.health, READINESS_PROBE)

    proxy.rule = lambda request: None
    wait_for(lambda: readiness(daemon) == (200, "ok"), "/readyz to pass")


def test_the_workload_of_a_kind_whose_crd_was_removed_can_be_deleted(sandbox, jobsets):
    daemon = sandbox.start(settings=WITH_JOBSETS)
    job = submit_set(sandbox, "set", 100)
    workload = workload_of(sandbox, job)
    sandbox.expect_running(job)
    daemon.kill()
    definition = Definition("jobsets.jobset.x-k8s.io")
    sandbox.api.delete(definition)
    wait_for(lambda: not sandbox.api.find(definition), "the CRD to go")
    sandbox.api.delete(workload)
    sandbox.start(settings=WITH_JOBSETS)
    sandbox.expect_running(sandbox.submit(100))
    wait_for(lambda: not sandbox.api.find(workload), "the Workload to go")
    crds.install(sandbox.api, [JobSet])
