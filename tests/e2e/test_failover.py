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

from .sandboxes import LEASE, LONG_LEASE, SHORT_LEASE, expect_log, writes

# The Lease.


def test_a_standby_writes_nothing_and_takes_over_when_the_leader_exits(sandbox, proxy):
    settings = {"leaderElection": LONG_LEASE}
    leader = sandbox.start(settings=settings)
    first = wait_for(sandbox.holder, "a leader")
    expect_log(sandbox.start(proxy.cluster, settings=settings), "another process holds the Lease")
    sandbox.expect_service()
    assert sandbox.holder() == first
    assert not [each for each in writes(proxy) if "/secrets" not in each.path]

    assert leader.terminate() == 0
    sandbox.expect_service()
    assert sandbox.api.get(LEASE)["spec"]["leaseTransitions"] == 1
    assert "holder has exited" not in sandbox.daemons[1].output()


def test_a_process_does_not_wait_for_its_killed_predecessor(sandbox):
    settings = {"leaderElection": LONG_LEASE}
    predecessor = sandbox.start(settings=settings)
    wait_for(sandbox.holder, "a leader")
    predecessor.kill()
    sandbox.start(settings=settings)
    sandbox.expect_service()


def test_a_frozen_leader_is_replaced_and_writes_nothing_when_it_wakes(sandbox, proxy):
    settings = {"leaderElection": SHORT_LEASE}
    frozen = sandbox.start(proxy.cluster, settings=settings)
    sandbox.expect_service()
    sandbox.start(
        settings={"leaderElection": LONG_LEASE}
    )  # It goes by the duration that is stored.
    os.kill(frozen.pid, signal.SIGSTOP)
    sandbox.expect_service()
    sandbox.submit()
    proxy.requests.clear()
    os.kill(frozen.pid, signal.SIGCONT)
    wait_for_value(lambda: frozen.status, 1)
    assert "lost the Lease" in frozen.output()
    assert not writes(proxy)


def test_a_lease_that_another_program_holds_is_taken_only_once_it_lapses(sandbox):
    spec = {"holderIdentity": "kueue_1", "leaseDurationSeconds": 2, "leaseTransitions": 4}
    sandbox.api.create(LEASE | {"spec": spec})
    began = time.monotonic()
    sandbox.start(settings={"leaderElection": LONG_LEASE})
    wait_for(lambda: sandbox.holder() != "kueue_1", "the takeover")
    assert time.monotonic() - began >= 2
    assert sandbox.api.get(LEASE)["spec"]["leaseTransitions"] == 5


def test_without_its_namespace_usher_leads_and_takes_the_lease_once_it_can(sandbox):
    settings = {"namespace": "later", "leaderElection": LONG_LEASE}
    daemon = sandbox.spawn({"KUBECONFIG": str(sandbox.plane.kubeconfig)}, settings)
    sandbox.expect_service()
    sandbox.api.create(Namespace("later"))
    wait_for(lambda: sandbox.api.items(Lease, "later"), "the Lease")
    assert daemon.output().count("leading without a Lease") == 1


# Catching up.


def workload_of(sandbox, job):
    def probe():
        workloads = sandbox.api.items(Workload, sandbox.name)
        by_job = {each["metadata"]["ownerReferences"][0]["uid"]: each for each in workloads}
        return by_job.get(job["metadata"]["uid"])

    return wait_for(probe, "the job's Workload")


def expect_waiting(sandbox, job):
    def reserved():
        return condition(workload_of(sandbox, job), "QuotaReserved").get("status")

    wait_for_value(reserved, "False")
    assert not sandbox.runs(job)


def admit_by_hand(sandbox, job, cpu):
    """Writes what another manager would, to admit the job."""
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    pods = {"name": "main", "count": 1, "flavors": {"cpu": "any"}, "resourceUsage": {"cpu": cpu}}
    status = {
        "admission": {"clusterQueue": sandbox.name, "podSetAssignments": [pods]},
        "conditions": [
            {"type": t, "status": "True", "reason": t, "message": "", "lastTransitionTime": now}
            for t in ("QuotaReserved", "Admitted")
        ],
    }
    sandbox.api.patch(workload_of(sandbox, job), {"status": status}, "status")


def test_a_standby_takes_over_without_listing_and_removes_its_marker(sandbox, proxy):
    settings = {"leaderElection": LONG_LEASE}
    leader = sandbox.start(settings=settings)
    sandbox.expect_running(sandbox.submit(60))
    wait_for_value(lambda: len(sandbox.api.items(Workload)), 1)
    standby = sandbox.start(proxy.cluster, settings=settings)
    proxy.requests.clear()
    assert leader.terminate() == 0
    expect_log(standby, '"msg":"admitting","workloads":"1"')

    too_large = sandbox.submit(60)
    sandbox.expect_service()
    expect_waiting(sandbox, too_large)
    assert not [each for each in proxy.requests if each.is_list]
    wait_for_value(lambda: sandbox.api.items(Workload, NAMESPACE), [])


def test_a_standby_whose_watch_lags_admits_nothing_until_it_has_caught_up(sandbox, proxy):
    settings = {"leaderElection": LONG_LEASE}
    leader = sandbox.start(settings=settings)
    sandbox.expect_service()
    sandbox.start(proxy.cluster, settings=settings)
    wait_for(lambda: proxy.watches("/jobs"), "the standby's watches")
    for watch in proxy.watches("/workloads") + proxy.watches("/jobs"):
        watch.stalled = True
    sandbox.expect_running(sandbox.submit(60))
    assert leader.terminate() == 0

    too_large = sandbox.submit(60)
    expect_waiting(sandbox, too_large)
    assert "catching up by listing" in sandbox.daemons[1].output()


def blind_standby(sandbox, proxy):
    """Starts one that sees no more of what happens to jobs."""
    standby = sandbox.start(proxy.cluster, settings={"leaderElection": LONG_LEASE})
    wait_for(lambda: proxy.watches("/v1/jobs"), "the standby's watch")[0].stalled = True
    return standby


def test_a_successor_that_missed_a_start_frees_no_quota_before_the_job_has_stopped(sandbox, proxy):
    leader = sandbox.start(settings={"leaderElection": LONG_LEASE})
    sandbox.expect_running(first := sandbox.submit(60))
    expect_waiting(sandbox, job := sandbox.submit(60))
    standby = blind_standby(sandbox, proxy)
    with sandbox.acknowledging():
        sandbox.api.patch(workload_of(sandbox, first), {"spec": {"active": False}})
        sandbox.expect_running(job)
    sandbox.api.patch(job, {"status": {"active": 1}}, "status")

    os.kill(standby.pid, signal.SIGSTOP)
    assert leader.terminate() == 0
    sandbox.api.patch(workload_of(sandbox, job), {"spec": {"active": False}})
    os.kill(standby.pid, signal.SIGCONT)
    wait_for(lambda: is_true(workload_of(sandbox, job), "Evicted"), "the eviction")
    assert is_true(workload_of(sandbox, job), "QuotaReserved")
    wait_for(lambda: not sandbox.runs(job), "the job to be stopped")


def test_a_successor_that_missed_a_job_lists_jobs_before_it_admits(sandbox, proxy):
    leader = sandbox.start(settings={"leaderElection": LONG_LEASE})
    sandbox.expect_running(first := sandbox.submit(60))
    blind_standby(sandbox, proxy)
    expect_waiting(sandbox, older := sandbox.submit(60))
    expect_waiting(sandbox, newer := sandbox.submit(60))
    proxy.rule = lambda request: 500 if request.path.endswith(older["metadata"]["name"]) else None
    assert leader.terminate() == 0

    with sandbox.acknowledging():
        sandbox.api.patch(workload_of(sandbox, first), {"spec": {"active": False}})
        wait_for(lambda: sandbox.runs(older) or sandbox.runs(newer), "a job to start")
    assert not sandbox.runs(newer)


def test_a_late_admission_that_breaks_the_quota_is_revoked_before_its_job_starts(sandbox):
    sandbox.start()
    sandbox.expect_running(sandbox.submit(60))
    late = sandbox.submit(60)
    expect_waiting(sandbox, late)
    admit_by_hand(sandbox, late, "60")
    wait_for(lambda: is_true(workload_of(sandbox, late), "Requeued"), "the revocation")
    assert condition(workload_of(sandbox, late), "Evicted")["reason"] == "AdmissionRevoked"
    assert sandbox.api.get(late)["metadata"]["generation"] == 1


# Shadow mode.


def test_a_shadow_writes_nothing_and_reports_only_where_the_manager_differs(sandbox, proxy):
    manager = sandbox.start()
    kubeconfig = {"KUBECONFIG": str(sandbox.kubeconfig(proxy.cluster))}
    shadow = sandbox.spawn(kubeconfig, settings={}, flags=["--shadow"])
    expect_log(shadow, "shadowing")
    sandbox.expect_running(sandbox.submit(60))
    too_large = sandbox.submit(60)
    expect_waiting(sandbox, too_large)
    assert manager.terminate() == 0

    def differences():
        records = [json.loads(line) for line in shadow.output().splitlines()]
        return [(r["kueue"], r["usher"]) for r in records if r["msg"] == "decision differs"]

    sandbox.submit()
    wait_for_value(differences, [("waits", "would admit")])
    admit_by_hand(sandbox, too_large, "60")
    wait_for_value(differences, [("waits", "would admit"), ("admitted", "would wait")])
    assert shadow.terminate() == 0
    assert '"agreed":"1","differed":"2"' in shadow.output()
    assert {each.method for each in proxy.requests} == {"GET"}
