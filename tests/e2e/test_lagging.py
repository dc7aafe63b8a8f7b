"""A controller, a watch or a list that lags must free no quota, and hold up no other kind.

There are no controllers here: each test writes the statuses and the pods itself, in the order that
it is about.
"""

import time

import pytest

from tests.cluster import crds
from tests.cluster.api import condition
from tests.cluster.kinds import Definition, JobSet, Pod, Workload
from tests.cluster.wait import wait_for

from .sites import NO_LEASE, expect_log
from .team import QUEUE, container

WITH_JOBSETS = NO_LEASE | {"integrations": {"frameworks": ["batch/job", "jobset.x-k8s.io/jobset"]}}


def workload_of(site, job):
    selector = f"kueue.x-k8s.io/job-uid={job['metadata']['uid']}"
    # For up to 30 s after a CRD is installed, the API server accepts no owner of its kind.
    return wait_for(
        lambda: site.api.items(Workload, site.name, labelSelector=selector), "a Workload", 90
    )[0]


def expect_waiting(site, job):
    """A job of no CPUs starts whatever is held, so Usher has then acted on all before it."""
    site.expect_running(site.submit(0))
    assert not site.runs(job)


def submit_set(site, name, cpu):
    pod = {"restartPolicy": "Never", "containers": [container({"cpu": cpu})]}
    jobs = [{"name": "main", "template": {"spec": {"template": {"spec": pod}}}}]
    spec = {"suspend": True, "replicatedJobs": jobs}
    return site.api.create(JobSet(name, site.name, metadata={"labels": {QUEUE: "main"}}, spec=spec))


@pytest.fixture
def jobsets(site):
    crds.install(site.api, [JobSet])
    yield
    site.api.call("DELETE", JobSet.path(site.name))


def test_an_answer_from_before_the_start_frees_nothing(site):
    daemon = site.start()
    blocker, job, following = site.submit(100), site.submit(100), site.submit(100)
    site.expect_running(blocker)
    site.report(job, "Suspended")
    site.api.patch(workload_of(site, blocker), {"spec": {"active": False}})
    wait_for(lambda: not site.runs(blocker), "the stop")
    expect_waiting(site, job)
    site.report(blocker, "Suspended")
    site.expect_running(job)

    site.api.patch(workload_of(site, job), {"spec": {"active": False}})
    wait_for(lambda: condition(workload_of(site, job), "Evicted"), "the eviction")
    expect_waiting(site, following)
    site.report(job, "Suspended", False)
    wait_for(lambda: not site.runs(job), "the stop")
    daemon.kill()
    site.start()
    expect_waiting(site, following)
    site.report(job, "Suspended")
    site.expect_running(following)


def test_a_pod_that_the_watch_has_not_brought_keeps_the_quota(site, proxy, jobsets):
    site.start(proxy.cluster, settings=WITH_JOBSETS)
    job = submit_set(site, "set", 100)
    workload_of(site, job)
    site.expect_running(job)
    following = site.submit(100)
    (watch,) = wait_for(lambda: proxy.watches("/pods"), "the watch of pods")
    watch.stalled = True
    template = site.api.get(job)["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]
    spec = template["spec"] | {"nodeName": "node"}
    pod = site.api.create(Pod("unseen", site.name, metadata=template["metadata"], spec=spec))
    site.report(job, "Completed")

    def state():
        return condition(workload_of(site, job), "State")["reason"]

    wait_for(lambda: state() != "Admitted", "Usher to see the end")
    assert state() == "Ending"
    expect_waiting(site, following)
    watch.resume()
    site.api.delete(pod, gracePeriodSeconds=0)
    site.expect_running(following)


def test_a_deleted_job_keeps_its_whole_charge_while_pods_still_appear(site):
    site.start()
    job = site.submit(1, parallelism=100)
    site.expect_running(job)
    following, workload = site.submit(1), workload_of(site, job)
    template = site.api.get(job)["spec"]["template"]
    site.api.delete(job)
    # The controller is in the middle of a batch, for longer than any charge takes to shrink.
    for i in range(16):
        site.api.create(Pod(f"late{i}", site.name, **template))
        time.sleep(0.25)
    assert "reclaimablePods" not in site.api.get(workload)["status"]
    site.expect_running(following)
    site.api.call("DELETE", Pod.path(site.name))


def test_a_kind_that_cannot_be_listed_keeps_its_charge_and_stops_no_other(site, proxy, jobsets):
    daemon = site.start(settings=WITH_JOBSETS)
    running, waiting = submit_set(site, "running", 60), submit_set(site, "waiting", 60)
    workload_of(site, running)
    workload_of(site, waiting)
    site.expect_running(running)
    daemon.kill()

    proxy.rule = lambda request: 500 if "/jobsets" in request.path else None
    daemon = site.start(proxy.cluster, settings=WITH_JOBSETS)
    expect_log(daemon, "a kind cannot be listed")
    site.expect_running(site.submit(40))
    expect_waiting(site, site.submit(1))

    def reason():
        return condition(workload_of(site, waiting), "QuotaReserved").get("message", "")

    wait_for(lambda: "cannot list the kind JobSet" in reason(), "the reason")
    site.report(running, "Completed")
    proxy.rule = lambda request: None
    site.expect_running(waiting)


def test_the_workload_of_a_kind_whose_crd_was_removed_can_be_deleted(site, jobsets):
    daemon = site.start(settings=WITH_JOBSETS)
    job = submit_set(site, "set", 100)
    workload = workload_of(site, job)
    site.expect_running(job)
    daemon.kill()
    definition = Definition("jobsets.jobset.x-k8s.io")
    site.api.delete(definition)
    wait_for(lambda: not site.api.find(definition), "the CRD to go")
    site.api.delete(workload)
    site.start(settings=WITH_JOBSETS)
    site.expect_running(site.submit(100))
    wait_for(lambda: not site.api.find(workload), "the Workload to go")
    crds.install(site.api, [JobSet])
