"""Sharing quota between queues: borrowing, preemption, claims and fair sharing."""

import math
import re
import time
from datetime import datetime

import pytest

from tests.cluster.api import condition, is_true
from tests.cluster.kinds import Cohort, LocalQueue
from tests.cluster.wait import wait_for, wait_for_value

from .team import GPU, RUNNING, SLOW_TO_END, WAITING, evictions, group, verdict

pytestmark = [pytest.mark.together, pytest.mark.main]

CLAIM, FENCE, MIN_RUNTIME = "usher/claim", "usher/preemption-fence", "usher/min-runtime"
WITHIN = {"withinClusterQueue": "LowerPriority"}
RECLAIM = {"reclaimWithinCohort": "Any"}
STOPPING = "admitted but suspended"

fair = pytest.mark.config(
    {
        "fairSharing": {
            "preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
        },
        "admissionFairSharing": {"usageHalfLifeTime": "10m", "usageSamplingInterval": "1s"},
    }
)


def cohort(team, name, parent=None, quota=None, annotations=None):
    spec = {"parentName": team.unique(parent)} if parent else {}
    if quota:
        spec["resourceGroups"] = [group({team.flavor(): {"cpu": quota}})]
    metadata = {"annotations": annotations or {}}
    return team.create(Cohort(team.unique(name), metadata=metadata, spec=spec))


def member(team, name, cpu, of="pool", **spec):
    return team.queue({"cpu": cpu}, name, cohortName=team.unique(of), **spec)


def claim_of(workload):
    return workload["metadata"].get("annotations", {}).get(CLAIM)


def seconds(found):
    return datetime.fromisoformat(found["lastTransitionTime"]).timestamp()


def test_a_victim_is_told_why_restored_and_queued_again_in_its_old_place(team):
    team.flavor(nodeLabels={"kubernetes.io/hostname": "worker"}, tolerations=[{"key": "spot"}])
    team.queue(preemption=WITHIN)
    submitted = team.submit("low", priority=1, pod_annotations=SLOW_TO_END)
    team.submit("later", priority=1)
    team.running_pods("low")
    team.submit("urgent", priority=2)

    victim = team.workload("low")
    message = team.expect_verdict(victim, "Evicted", "True", "Preempted")
    assert "urgent" in message and "prioritization in the ClusterQueue" in message
    assert team.expect_verdict(victim, "Preempted", "True", "InClusterQueue") == message
    assert team.expect_event(victim, "Preempted")["message"] == message
    assert team.expect_event(submitted, "Stopped")["message"] == message
    team.expect_event(team.workload("urgent"), "PreemptedWorkload")
    wait_for_value(lambda: team.job("low")["spec"], submitted["spec"])
    team.expect_still(low=STOPPING, urgent=WAITING)

    team.release("low")
    team.expect(low=WAITING, urgent=RUNNING)
    assert verdict(team.workload("low"), "Requeued") == ("True", "Preempted")
    wait_for_value(lambda: claim_of(team.workload("urgent")), None)

    team.delete("urgent")
    team.expect(low=RUNNING, later=WAITING)
    assert team.expect_verdict(victim, "Evicted", "False", "QuotaReserved").endswith(message)
    assert evictions(team.workload("low")) == {"Preempted": 1}


def test_lent_quota_comes_back_at_the_cost_of_no_more_jobs_than_it_takes(team):
    member(team, "owner", 3, preemption=RECLAIM)
    guest = member(team, "guest", 0)
    for name in ("oldest", "older", "newest"):
        team.submit(name, queue="guest")
        team.expect(**{name: RUNNING})

    def borrowed():
        return team.api.get(guest)["status"]["flavorsUsage"][0]["resources"][0]["borrowed"]

    wait_for_value(borrowed, "3")
    team.submit("mine", queue="owner")
    team.expect(mine=RUNNING, newest=WAITING, older=RUNNING, oldest=RUNNING)
    assert verdict(team.workload("newest"), "Preempted") == ("True", "InCohortReclamation")


@pytest.fixture
def half_freed(team, history):
    """`big` has evicted two borrowers.  `quick` is gone, and `slow` is still ending."""
    member(team, "owner", 4, preemption=RECLAIM)
    member(team, "guest", 0)
    team.submit("slow", {"cpu": 2}, queue="guest", pod_annotations=SLOW_TO_END)
    team.submit("quick", {"cpu": 2}, queue="guest")
    team.running_pods("slow")
    team.running_pods("quick")
    team.submit("big", {"cpu": 4}, queue="owner")
    team.expect(big=WAITING, slow=STOPPING, quick=WAITING)


@pytest.mark.parametrize("killed", [False, True])
def test_what_victims_free_is_kept_for_their_preemptor(team, usher, history, half_freed, killed):
    if killed:
        usher.kill()
        usher.start()
    team.submit("newcomer", {"cpu": 2}, queue="guest", priority=9)
    team.expect_reason("newcomer", "big")
    team.expect_still(big=WAITING, quick=WAITING, newcomer=WAITING)

    team.release("slow")
    team.expect(big=RUNNING, slow=WAITING, quick=WAITING, newcomer=WAITING)
    for name in ("slow", "quick"):
        assert evictions(team.workload(name)) == {"Preempted": 1}
    first = history.first(lambda each: claim_of(each) or is_true(each, "Evicted"), "the claim")
    assert first["metadata"]["name"] == team.workload("big")["metadata"]["name"]


@pytest.mark.parametrize("how", ["deleted", "held"])
def test_a_claim_lapses_with_its_preemptor(team, half_freed, how):
    if how == "deleted":
        team.delete("big")
    else:
        team.edit("big", metadata={"annotations": {"usher/hold": "true"}})
        wait_for_value(lambda: claim_of(team.workload("big")), None)
    team.expect(quick=RUNNING, slow=STOPPING)


def test_a_stuck_victim_is_named_and_holds_up_nobody_else(team):
    team.queue({"cpu": 2, "memory": "1Gi"}, preemption=WITHIN)
    team.submit("barnacle", {"cpu": 2}, priority=1, pod_annotations=SLOW_TO_END)
    team.running_pods("barnacle")
    team.submit("urgent", {"cpu": 2}, priority=2)
    team.expect_reason("urgent", "barnacle")
    team.submit("aside", {"memory": "1Gi"}, priority=0)
    team.expect(aside=RUNNING, urgent=WAITING, barnacle=STOPPING)


def test_victims_come_from_under_the_cohort_whose_maximum_is_in_the_way(team):
    cohort(team, "root", quota=10)
    cohort(team, "parent", "root", {"nominalQuota": 0, "borrowingLimit": 0})
    member(team, "child", 2, "parent", preemption=RECLAIM)
    member(team, "sibling", 0, "parent")
    member(team, "outsider", 0, "root")
    team.submit("inside", {"cpu": 2}, queue="sibling", priority=9)
    team.submit("outside", {"cpu": 10}, queue="outsider", priority=1)
    team.expect(inside=RUNNING, outside=RUNNING)
    team.submit("mine", {"cpu": 2}, queue="child")
    team.expect(mine=RUNNING, inside=WAITING, outside=RUNNING)
    assert evictions(team.workload("outside")) == {}


def test_a_fence_keeps_preemption_inside_until_it_is_lifted(team):
    fenced = cohort(team, "fenced", "root", annotations={FENCE: "true"})
    member(team, "owner", 2, "fenced", preemption=RECLAIM)
    member(team, "neighbour", 0, "fenced")
    member(team, "outsider", 0, "root")
    team.submit("near", queue="neighbour", priority=9)
    team.submit("far", queue="outsider", priority=1)
    team.expect(near=RUNNING, far=RUNNING)

    team.submit("first", queue="owner")
    team.expect(first=RUNNING, near=WAITING, far=RUNNING)
    team.submit("second", queue="owner")
    team.expect(second=WAITING)
    team.expect_still(second=WAITING, far=RUNNING)

    team.api.patch(fenced, {"metadata": {"annotations": {FENCE: None}}})
    team.expect(second=RUNNING, far=WAITING)


def test_a_minimum_runtime_delays_a_preemption_and_then_lets_it_happen(team):
    pool = cohort(team, "pool", annotations={MIN_RUNTIME: "1h"})
    member(team, "main", 1, preemption=WITHIN)
    team.submit("young", priority=1)
    team.expect(young=RUNNING)
    began = seconds(condition(team.workload("young"), "Admitted"))
    team.submit("urgent", priority=2)
    team.expect_reason("urgent", "minimum runtime")
    until = re.search(r"\d{4}-\d\d-\d\dT[\d:]+Z", team.reason("urgent"))[0]
    assert datetime.fromisoformat(until).timestamp() == pytest.approx(began + 3600, abs=2)

    runtime = math.ceil(time.time() - began) + 2
    team.api.patch(pool, {"metadata": {"annotations": {MIN_RUNTIME: f"{runtime}s"}}})
    team.expect(young=WAITING, urgent=RUNNING)
    assert seconds(condition(team.workload("young"), "Evicted")) >= began + runtime - 1


def test_queues_in_a_cohort_cycle_say_so_and_recover(team):
    queue = member(team, "main", 1, "a")
    cohort(team, "a", "b")
    closing = cohort(team, "b", "a")
    wait_for(lambda: "cycle" in condition(team.api.get(queue), "Active")["message"], "the cycle")
    team.submit("job")
    team.expect_reason("job", "cycle")
    team.expect_still(job=WAITING)

    team.api.patch(closing, {"spec": {"parentName": None}})
    team.expect(job=RUNNING)
    team.expect_verdict(queue, "Active", "True", "Ready")


def share(team, obj):
    return team.api.get(obj).get("status", {}).get("fairSharing", {}).get("weightedShare")


@fair
def test_queues_and_cohorts_show_their_weighted_share(team):
    root = cohort(team, "root", quota=8)
    branch = cohort(team, "branch", "root")
    heavy = member(team, "heavy", 0, "branch", fairSharing={"weight": 2})
    idle = member(team, "idle", 0, "root")
    team.submit("job", {"cpu": 4}, queue="heavy")
    wait_for_value(lambda: [share(team, x) for x in (root, branch, heavy, idle)], [0, 500, 250, 0])


@fair
def test_fair_sharing_evicts_what_evens_the_shares_and_then_rests(team):
    cohort(team, "pool", quota=8)
    for name in "pq":
        member(team, name, 0, preemption=RECLAIM)
    for name in ("p1", "p2", "p3", "p4"):
        team.submit(name, {"cpu": 2}, queue="p")
        team.expect(**{name: RUNNING})
    for size in (6, 5, 4, 3):
        team.submit(f"q{size}", {"cpu": size}, queue="q")

    expected = dict.fromkeys(("p1", "p2", "q4"), RUNNING)
    expected |= dict.fromkeys(("p3", "p4", "q6", "q5", "q3"), WAITING)
    team.expect(**expected)
    team.expect_still(**expected)
    evicted = {name: evictions(each) for name, each in team.workloads().items() if evictions(each)}
    assert evicted == {"p3": {"Preempted": 1}, "p4": {"Preempted": 1}}
    assert verdict(team.workload("p4"), "Preempted") == ("True", "InCohortFairSharing")


def gpu_cohort(team, name, parent=None, **quota):
    spec = {"parentName": team.unique(parent)} if parent else {}
    spec["resourceGroups"] = [group({team.flavor(): {"cpu": 0, GPU: 0} | quota})]
    team.create(Cohort(team.unique(name), spec=spec))


def gpu_member(team, name, of, quota=None, **spec):
    team.queue({"cpu": 0, GPU: 0} | (quota or {}), name, cohortName=team.unique(of), **spec)


def start(team, name, requests, **options):
    team.submit(name, requests, **options)
    return team.running_pods(name)[0]["metadata"]["uid"]


def still_runs(team, name, uid):
    return [pod["metadata"]["uid"] for pod in team.running_pods(name)] == [uid]


@fair
@pytest.mark.parametrize(("high", "normal"), ["ab", "ba"])
def test_at_equal_shares_the_cohort_with_the_lower_priority_loses(team, held, high, normal):
    pods = {}
    for name, own in (("a", 2), ("b", 2), ("c", 0)):
        gpu_cohort(team, f"{name}s", "root", **{GPU: own})
        gpu_member(team, name, f"{name}s")
    gpu_member(team, "owner", "cs", {GPU: 8}, preemption=RECLAIM)
    for name, priority in ((high, 3), (normal, 2), ("c", 1)):
        pods[name] = start(team, name, {GPU: 4}, queue=name, priority=priority)

    start(team, "owner", {GPU: 4}, queue="owner")
    team.expect(**{normal: WAITING})
    assert still_runs(team, high, pods[high])
    assert still_runs(team, "c", pods["c"])
    assert held.peak(GPU) == 12


@fair
def test_a_borrower_evicts_no_job_that_would_evict_it_in_turn(team):
    """A borrowed GPU keeps the share of p high, though its quota of CPUs is its own."""
    gpu_cohort(team, "pool", cpu=6, **{GPU: 1})
    gpu_member(team, "p", "pool", {"cpu": 3}, preemption=RECLAIM, fairSharing={"weight": "0.1"})
    gpu_member(team, "q", "pool", preemption=RECLAIM)
    start(team, "gpu", {GPU: 1}, queue="p")
    own = start(team, "own", {"cpu": 3}, queue="p", priority=2)
    start(team, "extra", {"cpu": 6}, queue="p", priority=1)

    team.submit("big", {"cpu": 9}, queue="q")
    team.expect(big=WAITING)
    start(team, "modest", {"cpu": 6}, queue="q")
    assert still_runs(team, "own", own)
    assert team.pods("big") == []


@fair
def test_a_local_queues_past_use_puts_it_behind_even_after_a_kill(team, usher):
    scope = {"admissionMode": "UsageBasedAdmissionFairSharing"}
    queue = team.queue({"cpu": 100}, "heavy", admissionScope=scope)
    team.local_queue(queue, "light")

    def consumed():
        status = team.api.get(LocalQueue("heavy", team.name))["status"].get("fairSharing", {})
        return status.get("admissionFairSharingStatus", {}).get("consumedResources", {}).get("cpu")

    team.submit("past", {"cpu": 100}, queue="heavy")
    wait_for(lambda: consumed() not in (None, "0"), "the use to be recorded")
    team.api.patch(queue, {"spec": {"stopPolicy": "Hold"}})
    team.delete("past")
    team.submit("again", {"cpu": 100}, queue="heavy")
    team.submit("fresh", {"cpu": 100}, queue="light")
    team.expect(again=WAITING, fresh=WAITING)

    usher.kill()
    usher.start(usher.settings)
    team.api.patch(queue, {"spec": {"stopPolicy": "None"}})
    team.expect(fresh=RUNNING, again=WAITING)
