"""The Lease, the change of leader, and shadow mode."""

import json
import os
import signal
import time

from tests.cluster.api import condition, is_true
from tests.cluster.kinds import (
    Lease,
    Namespace,
    Workload,
)
from tests.cluster.usher import NAMESPACE
from tests.cluster.wait import wait_for, wait_for_value

from .sites import LEASE, LONG_LEASE, SHORT_LEASE, expect_log, writes

# The Lease.


def test_a_standby_writes_nothing_and_takes_over_when_the_leader_exits(site, proxy):
    settings = {"leaderElection": LONG_LEASE}
    leader = site.start(settings=settings)
    first = wait_for(site.holder, "a leader")
    expect_log(site.start(proxy.cluster, settings=settings), "another process holds the Lease")
    site.expect_service()
    assert site.holder() == first
    assert not [each for each in writes(proxy) if "/secrets" not in each.path]

    assert leader.terminate() == 0
    site.expect_service()
    assert site.api.get(LEASE)["spec"]["leaseTransitions"] == 1
    assert "holder has exited" not in site.daemons[1].output()


def test_a_process_does_not_wait_for_its_killed_predecessor(site):
    settings = {"leaderElection": LONG_LEASE}
    predecessor = site.start(settings=settings)
    wait_for(site.holder, "a leader")
    predecessor.kill()
    site.start(settings=settings)
    site.expect_service()


def test_a_frozen_leader_is_replaced_and_writes_nothing_when_it_wakes(site, proxy):
    settings = {"leaderElection": SHORT_LEASE}
    frozen = site.start(proxy.cluster, settings=settings)
    site.expect_service()
    site.start(settings={"leaderElection": LONG_LEASE})  # It goes by the duration that is stored.
    os.kill(frozen.pid, signal.SIGSTOP)
    site.expect_service()
    site.submit()
    proxy.requests.clear()
    os.kill(frozen.pid, signal.SIGCONT)
    wait_for_value(lambda: frozen.status, 1)
    assert "lost the Lease" in frozen.output()
    assert not writes(proxy)


def test_a_lease_that_another_program_holds_is_taken_only_once_it_lapses(site):
    spec = {"holderIdentity": "kueue_1", "leaseDurationSeconds": 2, "leaseTransitions": 4}
    site.api.create(LEASE | {"spec": spec})
    began = time.monotonic()
    site.start(settings={"leaderElection": LONG_LEASE})
    wait_for(lambda: site.holder() != "kueue_1", "the takeover")
    assert time.monotonic() - began >= 2
    assert site.api.get(LEASE)["spec"]["leaseTransitions"] == 5


def test_without_its_namespace_usher_leads_and_takes_the_lease_once_it_can(site):
    settings = {"namespace": "later", "leaderElection": LONG_LEASE}
    daemon = site.spawn({"KUBECONFIG": str(site.plane.kubeconfig)}, settings)
    site.expect_service()
    site.api.create(Namespace("later"))
    wait_for(lambda: site.api.items(Lease, "later"), "the Lease")
    assert daemon.output().count("leading without a Lease") == 1


# Catching up.


def workload_of(site, job):
    def probe():
        workloads = site.api.items(Workload, site.name)
        by_job = {each["metadata"]["ownerReferences"][0]["uid"]: each for each in workloads}
        return by_job.get(job["metadata"]["uid"])

    return wait_for(probe, "the job's Workload")


def expect_waiting(site, job):
    def reserved():
        return condition(workload_of(site, job), "QuotaReserved").get("status")

    wait_for_value(reserved, "False")
    assert not site.runs(job)


def admit_by_hand(site, job, cpu):
    """Writes what another manager would, to admit the job."""
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    pods = {"name": "main", "count": 1, "flavors": {"cpu": "any"}, "resourceUsage": {"cpu": cpu}}
    status = {
        "admission": {"clusterQueue": site.name, "podSetAssignments": [pods]},
        "conditions": [
            {"type": t, "status": "True", "reason": t, "message": "", "lastTransitionTime": now}
            for t in ("QuotaReserved", "Admitted")
        ],
    }
    site.api.patch(workload_of(site, job), {"status": status}, "status")


def test_a_standby_takes_over_without_listing_and_removes_its_marker(site, proxy):
    settings = {"leaderElection": LONG_LEASE}
    leader = site.start(settings=settings)
    site.expect_running(site.submit(60))
    site.start(proxy.cluster, settings=settings)
    proxy.requests.clear()
    assert leader.terminate() == 0

    too_large = site.submit(60)
    site.expect_service()
    expect_waiting(site, too_large)
    assert not [each for each in proxy.requests if each.is_list]
    wait_for_value(lambda: site.api.items(Workload, NAMESPACE), [])


def test_a_standby_whose_watch_lags_admits_nothing_until_it_has_caught_up(site, proxy):
    settings = {"leaderElection": LONG_LEASE}
    leader = site.start(settings=settings)
    site.expect_service()
    site.start(proxy.cluster, settings=settings)
    wait_for(lambda: proxy.watches("/jobs"), "the standby's watches")
    for watch in proxy.watches("/workloads") + proxy.watches("/jobs"):
        watch.stalled = True
    site.expect_running(site.submit(60))
    assert leader.terminate() == 0

    too_large = site.submit(60)
    expect_waiting(site, too_large)
    assert "catching up by listing" in site.daemons[1].output()


def blind_standby(site, proxy):
    """Starts one that sees no more of what happens to jobs."""
    standby = site.start(proxy.cluster, settings={"leaderElection": LONG_LEASE})
    wait_for(lambda: proxy.watches("/v1/jobs"), "the standby's watch")[0].stalled = True
    return standby


def test_a_successor_that_missed_a_start_frees_no_quota_before_the_job_has_stopped(site, proxy):
    leader = site.start(settings={"leaderElection": LONG_LEASE})
    site.expect_running(first := site.submit(60))
    expect_waiting(site, job := site.submit(60))
    standby = blind_standby(site, proxy)
    with site.acknowledging():
        site.api.patch(workload_of(site, first), {"spec": {"active": False}})
        site.expect_running(job)
    site.api.patch(job, {"status": {"active": 1}}, "status")

    os.kill(standby.pid, signal.SIGSTOP)
    assert leader.terminate() == 0
    site.api.patch(workload_of(site, job), {"spec": {"active": False}})
    os.kill(standby.pid, signal.SIGCONT)
    wait_for(lambda: is_true(workload_of(site, job), "Evicted"), "the eviction")
    assert is_true(workload_of(site, job), "QuotaReserved")
    wait_for(lambda: not site.runs(job), "the job to be stopped")


def test_a_successor_that_missed_a_job_lists_jobs_before_it_admits(site, proxy):
    leader = site.start(settings={"leaderElection": LONG_LEASE})
    site.expect_running(first := site.submit(60))
    blind_standby(site, proxy)
    expect_waiting(site, older := site.submit(60))
    expect_waiting(site, newer := site.submit(60))
    proxy.rule = lambda request: 500 if request.path.endswith(older["metadata"]["name"]) else None
    assert leader.terminate() == 0

    with site.acknowledging():
        site.api.patch(workload_of(site, first), {"spec": {"active": False}})
        wait_for(lambda: site.runs(older) or site.runs(newer), "a job to start")
    assert not site.runs(newer)


def test_a_late_admission_that_breaks_the_quota_is_revoked_before_its_job_starts(site):
    site.start()
    site.expect_running(site.submit(60))
    late = site.submit(60)
    expect_waiting(site, late)
    admit_by_hand(site, late, "60")
    wait_for(lambda: is_true(workload_of(site, late), "Requeued"), "the revocation")
    assert condition(workload_of(site, late), "Evicted")["reason"] == "AdmissionRevoked"
    assert site.api.get(late)["metadata"]["generation"] == 1


# Shadow mode.


def test_a_shadow_writes_nothing_and_reports_only_where_the_manager_differs(site, proxy):
    manager = site.start()
    kubeconfig = {"KUBECONFIG": str(site.kubeconfig(proxy.cluster))}
    shadow = site.spawn(kubeconfig, settings={}, flags=["--shadow"])
    expect_log(shadow, "shadowing")
    site.expect_running(site.submit(60))
    too_large = site.submit(60)
    expect_waiting(site, too_large)
    assert manager.terminate() == 0

    def differences():
        records = [json.loads(line) for line in shadow.output().splitlines()]
        return [(r["kueue"], r["usher"]) for r in records if r["msg"] == "decision differs"]

    site.submit()
    wait_for_value(differences, [("waits", "would admit")])
    admit_by_hand(site, too_large, "60")
    wait_for_value(differences, [("waits", "would admit"), ("admitted", "would wait")])
    assert shadow.terminate() == 0
    assert '"agreed":"1","differed":"2"' in shadow.output()
    assert {each.method for each in proxy.requests} == {"GET"}
