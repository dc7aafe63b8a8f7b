"""Limits for each user, and Budgets, as an admin would set them up."""

import time

import pytest

from tests.cluster.api import is_true
from tests.cluster.kinds import Budget, ClusterQueue, Definition, Event, Pod, QueuePolicy, Workload
from tests.cluster.nodes import timestamp
from tests.cluster.wait import wait_for, wait_for_value

from .held import holds_node
from .people import person
from .plugin import table
from .sandboxes import LONG_LEASE, expect_log
from .team import FINISHED, RUNNING, WAITING

pytestmark = pytest.mark.together

CPU_SECOND = 1 / 3600


def target(queue):
    return {"kind": "ClusterQueue", "name": queue["metadata"]["name"]}


def budget(team, queue, cpu_seconds, name="budget", **spec):
    spec |= {"target": target(queue), "hours": {"cpu": f"{cpu_seconds * CPU_SECOND:.6f}"}}
    return team.create(Budget(team.unique(name), spec=spec))


def status(api, obj):
    return api.get(obj).get("status", {})


def spent_seconds(api, obj):
    return float(status(api, obj).get("spent", {}).get("cpu", 0)) / CPU_SECOND


def warnings(api, obj):
    selector = f"involvedObject.uid={obj['metadata']['uid']}"
    return sorted(each["reason"] for each in api.items(Event, fieldSelector=selector))


def test_one_persons_many_jobs_do_not_bury_their_teammates(team, held):
    queue = team.queue({"cpu": 4})
    spec = {"target": target(queue), "perUser": {"running": 3}}
    policy = team.create(QueuePolicy(team.unique("fair"), spec=spec))
    team.expect_verdict(policy, "Active", "True", "InForce")
    ana, bob = person(team, "ana"), person(team, "bob")

    def with_pods():
        pods = filter(holds_node, team.api.items(Pod, team.name))
        return sorted(pod["metadata"]["ownerReferences"][0]["name"] for pod in pods)

    for i in range(24):
        ana.submit(f"ana{i}")
    team.expect_reason("ana23", f"QueuePolicy {team.unique('fair')} limits user ana to 3 running")
    wait_for_value(with_pods, ["ana0", "ana1", "ana2"])
    team.finish("ana0")
    wait_for_value(with_pods, ["ana1", "ana2", "ana3"])
    assert held.peak() == 3

    bob.submit("bob")
    wait_for_value(with_pods, ["ana1", "ana2", "ana3", "bob"])
    team.finish("bob")
    team.api.patch(
        policy, {"spec": {"exceptions": [{"users": ["ana"], "perUser": {"running": 4}}]}}
    )
    wait_for_value(with_pods, ["ana1", "ana2", "ana3", "ana4"])


def test_a_team_that_has_spent_its_hours_waits_until_they_are_raised(plane, team):
    queue = team.queue({"cpu": 3})
    hours = budget(team, queue, 4)
    team.expect_verdict(hours, "Spent", "False", "HoursLeft")
    team.submit("first", {"cpu": 2})
    assert "until the Budget is raised" in team.expect_verdict(hours, "Spent", "True", "HoursSpent")
    wait_for(lambda: "BudgetSpent" in warnings(team.api, hours), "the event")

    team.submit("second")
    resets = status(team.api, hours)["resetsAt"]
    team.expect_reason("second", f"Budget {team.unique('budget')} is spent", f"resets at {resets}")
    team.expect(first=RUNNING)
    (row,) = table(plane.kubectl("get", "budget", team.unique("budget")).stdout)
    assert (row["REMAINING"], row["RESETS"]) == ("0 cpu-hours", resets)

    team.api.patch(hours, {"spec": {"hours": {"cpu": 5000}}})
    team.running_pods("second")
    team.expect_verdict(hours, "Spent", "False", "HoursLeft")
    assert spent_seconds(team.api, hours) >= 4


def test_a_new_budget_counts_jobs_that_are_gone(team):
    queue = team.queue({"cpu": 2})
    meter = budget(team, queue, 1, "meter", period="None")
    team.submit("gone", {"cpu": 2})
    wait_for(lambda: spent_seconds(team.api, meter) > 3, "the job to have run for a while")
    team.finish("gone")
    team.expect(gone=FINISHED)
    workload = team.workload("gone")
    team.delete("gone")
    team.expect_gone(workload)

    late = budget(team, queue, 1, "late")
    team.expect_verdict(late, "Spent", "True", "HoursSpent")
    # Job history has whole seconds, so the job's 2 CPUs may be off by one of them at each end.
    wait_for(
        lambda: abs(spent_seconds(team.api, late) - spent_seconds(team.api, meter)) <= 4,
        "both Budgets to agree",
    )
    team.api.delete(meter)
    team.submit("next")
    team.expect_reason("next", f"Budget {team.unique('late')} is spent")


def test_a_demoted_team_uses_idle_quota_and_gives_it_up_first(team):
    preemption = {"withinClusterQueue": "LowerPriority"}
    team.local_queue(team.queue({"cpu": 2}, preemption=preemption), "other")
    spec = {
        "target": {"kind": "LocalQueue", "namespace": team.name, "name": "main"},
        "hours": {"cpu": f"{CPU_SECOND:.6f}"},
        "whenSpent": "Demote",
    }
    hours = team.create(Budget(team.unique("budget"), spec=spec))
    team.submit("early", priority=10)
    team.expect_verdict(hours, "Spent", "True", "HoursSpent")
    team.submit("demoted", priority=10)
    team.running_pods("demoted")

    team.submit("ordinary", queue="other", priority=1)
    team.expect(early=RUNNING, demoted=WAITING, ordinary=RUNNING)
    team.running_pods("ordinary")


def complete(api, job):
    now = timestamp()
    conditions = [
        {"type": kind, "status": "True", "lastTransitionTime": now}
        for kind in ("SuccessCriteriaMet", "Complete")
    ]
    ended = {"startTime": now, "completionTime": now, "succeeded": 1, "conditions": conditions}
    api.patch(job, {"status": ended}, "status")


def annotated_workload(sandbox, job, key):
    """Waits until the job's Workload has this annotation, and returns it."""

    def find():
        selector = f"kueue.x-k8s.io/job-uid={job['metadata']['uid']}"
        found = sandbox.api.items(Workload, sandbox.name, labelSelector=selector)
        return next(
            (each for each in found if key in each["metadata"].get("annotations", {})), None
        )

    return wait_for(find, f"{key} on the Workload")


def test_spending_met_dependencies_and_top_survive_a_kill_and_a_change_of_leader(sandbox):
    """The CRD of Budgets is installed after the start, and removed at the end."""
    api, settings = sandbox.api, {"leaderElection": LONG_LEASE}
    definition = api.get(Definition("budgets.policy.usher"))
    api.delete(definition)
    wait_for(lambda: not api.find(definition), "the CRD to go")
    first = sandbox.start(settings=settings)
    before_start = time.time()
    job, prep = sandbox.submit(10), sandbox.submit("1m", "prep")
    sandbox.expect_running(job, prep)
    after_start = time.time()
    complete(api, prep)

    api.create(Definition("budgets.policy.usher", spec=definition["spec"]))
    wait_for(lambda: is_true(api.get(definition), "Established"), "the CRD to be served")
    hours = {"cpu": f"{20 * CPU_SECOND:.6f}"}
    spec = {"target": {"kind": "ClusterQueue", "name": sandbox.name}, "hours": hours}
    spending = api.create(Budget(sandbox.name, spec=spec))
    wait_for(lambda: "BudgetSpent" in warnings(api, spending), "the Budget to run out")
    spent_at, sent = status(api, spending)["spentAt"], warnings(api, spending)

    # Only one of these fits.  The later starts only if both its dependency and its place are kept.
    earlier, later = sandbox.submit(60), sandbox.submit(60, annotations={"usher/after": "prep"})
    workload = annotated_workload(sandbox, later, "usher/met")
    request = {"usher/top": f"{timestamp()} {workload['metadata']['uid']}"}
    api.patch(workload, {"metadata": {"annotations": request}})
    annotated_workload(sandbox, later, "usher/place")

    first.kill()
    api.delete(prep)
    sandbox.submit(1, "prep", {"usher/hold": "true"})
    held = sandbox.submit(1)
    second = sandbox.start(settings=settings)
    expect_log(second, '"msg":"admitting"')
    standby = sandbox.start(settings=settings)
    before_end = time.time()
    second.kill()
    complete(api, job)
    expect_log(standby, '"msg":"admitting"')
    wait_for(
        lambda: status(api, ClusterQueue(sandbox.name))["reservingWorkloads"] == 0, "the release"
    )
    after_end = time.time()

    # Stored times have whole seconds, so either end may be off by one, at 10 CPUs.
    least, most = 10 * (before_end - after_start - 1), 10 * (after_end - before_start + 1)
    wait_for(lambda: spent_seconds(api, spending) >= least, "the last figure")
    assert spent_seconds(api, spending) <= most
    assert (status(api, spending)["spentAt"], warnings(api, spending)) == (spent_at, sent)
    assert not sandbox.runs(held)

    api.delete(definition)
    sandbox.expect_running(held, later)
    assert not sandbox.runs(earlier)
