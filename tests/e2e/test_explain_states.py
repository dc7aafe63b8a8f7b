"""What `explain` and the views say of a job that was evicted, or whose pods do not run."""

import contextlib
import re

import pytest

from tests.cluster import nodes as simulator
from tests.cluster.api import Kind, condition
from tests.cluster.kinds import Deployment, StatefulSet
from tests.cluster.wait import wait_for, wait_for_value

from .every_kind import SHIPPED, AnyKindTeam
from .plugin import fields
from .serving import ServingTeam
from .stand_in import StandIn
from .team import RUNNING, SLOW_TO_END, TIME_LIMIT, WAITING, group
from .test_offline_check import run
from .training import NOBODY, PREFERRED, RACK
from .views import Viewer, bind

ResourceQuota = Kind("v1", "ResourceQuota")

pytestmark = pytest.mark.together


@pytest.fixture
def team(training_team):
    return training_team


def explain(user, job, *flags):
    """Waits for its turn, since Usher makes only a few searches for remedies at once."""

    def answer():
        process = user.start("usher", "explain", job, *flags)
        out, err = process.communicate()
        assert process.returncode == 0 or "too many" in err.lower(), err
        return out

    return wait_for(answer, f"an explanation of {job}")


def states(user):
    rows = user.viewer("running")["items"]
    return {row["job"]["name"]: (row["state"], row.get("reason")) for row in rows}


def stored_states(user):
    """The last column of `kubectl get workloads`, by the job's name."""
    _, *lines = user.kubectl("get", "workloads")[0].splitlines()
    return {line.split("-")[1]: line.split()[-1] for line in lines}


def test_the_state_follows_the_pods_and_names_the_cause(team, user):
    team.queue({"cpu": 10})
    quota = team.create(ResourceQuota("small", team.name, spec={"hard": {"requests.cpu": "3"}}))
    wait_for(lambda: team.api.get(quota)["status"].get("used"), "the ResourceQuota to count")
    team.submit("healthy")
    team.submit("nowhere", pod={"nodeSelector": {"example.com/pool": team.unique("late")}})
    team.submit("image", pod_annotations={simulator.WAITING: "ImagePullBackOff"})
    team.submit("refused", {"cpu": 4})
    causes = {"nowhere": "Unschedulable", "image": "ImagePullFailed", "refused": "FailedCreate"}
    starting = {job: ("Starting", cause) for job, cause in causes.items()}
    wait_for_value(lambda: states(user), {"healthy": ("Running", None)} | starting)
    version = team.workload("healthy")["metadata"]["resourceVersion"]

    for job, why in (
        ("nowhere", r"Its pod cannot be scheduled: 0/\d+ nodes are available: .*selector"),
        ("image", "Its pod cannot pull an image: container main: ImagePullBackOff"),
        ("refused", "Its pod cannot be created: exceeded quota: small, requested: requests.cpu=4"),
    ):
        said = fields(explain(user, job))
        assert said["State"].startswith("Starting;")
        assert re.match(why, said["Why"])
    stored = {job: f"Starting:{cause}" for job, cause in causes.items()}
    wait_for_value(lambda: stored_states(user), {"healthy": "Admitted"} | stored)
    assert "exceeded quota: small" in condition(team.workload("refused"), "State")["message"]

    team.api.delete(quota)
    team.edit("refused", spec={"activeDeadlineSeconds": 9999})  # Its controller tries again now.
    team.node("late", labels={"example.com/pool": team.unique("late")})
    team.api.patch(team.pods("image")[0], {"metadata": {"annotations": {simulator.WAITING: None}}})
    jobs = ["healthy", *causes]
    wait_for_value(lambda: states(user), dict.fromkeys(jobs, ("Running", None)))
    wait_for_value(lambda: stored_states(user), dict.fromkeys(jobs, "Admitted"))
    assert team.workload("healthy")["metadata"]["resourceVersion"] == version


def test_every_shipped_kind_starts_until_its_pods_run(api, new_team, running_operators):
    batch, serving = new_team(AnyKindTeam), new_team(ServingTeam)
    pool = {"example.com/pool": batch.unique("late")}
    for each in (batch, serving):
        each.queue(resourceGroups=[group({each.flavor(nodeLabels=pool): {"cpu": 20}})])
    for kind in SHIPPED:
        batch.submit_object(batch.job_of(kind, kind.name.lower()))
    serving.serve(Deployment, "web", 1)
    serving.serve(StatefulSet, "db", 2)  # It makes its second pod once the first is ready.
    serving.serve_groups("llm", 1, 2)

    def found():
        rows = [
            row for each in (batch, serving) for row in Viewer(api, each.name)("running")["items"]
        ]
        return [(row["state"], row.get("reason")) for row in rows]

    wait_for_value(found, [("Starting", "Unschedulable")] * (len(SHIPPED) + 3))
    batch.node("late", labels=pool)
    wait_for_value(found, [("Running", None)] * (len(SHIPPED) + 3))


def test_a_victim_is_first_told_when_by_whom_and_how_often(team, new_team, user):
    queue = team.queue(preemption={"withinClusterQueue": "LowerPriority"})
    rival = new_team()
    rival.local_queue(queue)
    team.submit("victim", pod_annotations=SLOW_TO_END)
    team.running_pods("victim")
    team.submit("own", priority=1, managedBy=NOBODY)
    team.expect_verdict(team.workload("victim"), "Evicted", "True", "Preempted")
    when = condition(team.workload("victim"), "Evicted")["lastTransitionTime"]
    of_queue = f"of ClusterQueue {queue['metadata']['name']}"

    said = fields(explain(user, "victim"))
    assert list(said)[3:7] == ["Asks for", "Preempted", "State", "Why"]
    assert f" ago, at {when}, by own in namespace {team.name} {of_queue}" in said["Preempted"]
    assert said["Preempted"].endswith("It has been preempted once.")
    assert said["Why"] == "It holds quota until its pods have ended"

    team.release("victim")
    team.expect(own=RUNNING)
    team.delete("own")
    team.expect(victim=RUNNING)
    team.running_pods("victim")
    team.release("victim")
    rival.submit("secret", priority=1, managedBy=NOBODY)
    rival.expect(secret=RUNNING)
    team.expect(victim=WAITING)
    text = explain(user, "victim", "-o", "wide")
    assert f"by a job {of_queue}" in fields(text)["Preempted"]
    assert fields(text)["Preempted"].endswith("It has been preempted 2 times.")
    for shown in (text, explain(user, "victim", "-o", "json")):
        assert "secret" not in shown
        assert rival.name not in shown

    bind(rival, team.name)
    wait_for(lambda: Viewer(user.viewer.api, rival.name).status("access") == 200, "the rights")
    preemptor = user.viewer("workload", name="victim", also=rival.name)["lastEviction"]["preemptor"]
    assert (preemptor["namespace"], preemptor["job"]["name"]) == (rival.name, "secret")


def test_other_evictions_are_told_and_counted_too(team, user):
    queue = team.queue({"cpu": 2})
    team.submit("limited", labels={TIME_LIMIT: "1"})
    team.submit("job")
    team.expect(job=RUNNING)
    reason = "DeactivatedDueToMaximumExecutionTimeExceeded"
    team.expect_verdict(team.workload("limited"), "Evicted", "True", reason)
    assert fields(explain(user, "limited"))["Evicted"].endswith(
        "exceeding the maximum execution time. It has been stopped at its time limit once."
    )
    user("readmit", "job")
    team.expect(job=RUNNING)
    team.api.patch(queue, {"spec": {"stopPolicy": "HoldAndDrain"}})
    team.expect(job=WAITING)
    assert fields(explain(user, "job"))["Evicted"].endswith(
        "The ClusterQueue is stopped. "
        "It has been held or deactivated once, and evicted from a stopped ClusterQueue once."
    )


def test_cut_lists_of_holders_say_how_many_more_there_are(team, new_team, user):
    cohort = team.unique("lab")
    team.queue({"cpu": 13}, cohortName=cohort)
    others = new_team()
    for i in range(22):
        others.local_queue(team.cluster_queue({"cpu": 1}, f"q{i}", cohortName=cohort), f"q{i}")
        others.submit(f"j{i}", queue=f"q{i}", managedBy=NOBODY)
    for i in range(13):
        team.submit(f"j{i}", managedBy=NOBODY)
    for each, n in ((others, 22), (team, 13)):
        each.expect(**{f"j{i}": RUNNING for i in range(n)})
    team.submit("job")
    team.expect(job=WAITING)

    holders = explain(user, "job").split("Who holds it:\n")[1].split("\n\n")[0]
    _, own, *lines = (line.strip() for line in holders.splitlines())
    assert own.startswith(f"{team.unique('main')} (13 jobs)")
    assert lines[10] == "and 3 more"
    assert lines[12:-1:2] == ["1 that you may not see"] * 19
    assert lines[-1] == "and 3 more ClusterQueues"


def test_the_placement_names_flavors_and_domains(team, user):
    team.racks({f"b1/r1/n{i}": 1 for i in range(10)})
    team.train("job", 10, {PREFERRED: RACK}, managedBy=NOBODY)
    team.expect(job=RUNNING)
    nodes = [f"{team.unique(f'n{i}')} (1 pod)" for i in range(10)]
    lead = f"flavor {team.unique('racks')}; on "
    assert fields(explain(user, "job"))["Placed"] == f"{lead}{', '.join(nodes[:8])} and 2 more"
    assert fields(explain(user, "job", "-o", "wide"))["Placed"] == lead + ", ".join(nodes)


@pytest.fixture
def printed(binary, tmp_path):
    """Gives the fields that `explain` prints for a view."""
    with contextlib.closing(StandIn(None, tmp_path)) as server:

        def fields_of(**view):
            server.answer = lambda _: {"now": at("09:00"), **view}
            status, out, err = run(binary, "explain", "job", "--kubeconfig", server.kubeconfig)
            assert status == 0, err
            return fields(out)

        yield fields_of


def at(time):
    return f"2026-03-02T{time}:00Z"


def known(earliest, start, latest, **more):
    return {
        "state": "Known",
        "earliest": at(earliest),
        "start": at(start),
        "latest": at(latest),
    } | more


@pytest.mark.offline
def test_an_estimate_is_printed_with_its_range_and_basis(printed):
    soon = f"in about 1h, at {at('10:00')}"
    for estimate, expected in (
        (known("09:20", "10:00", "13:30"), f"{soon} (likely in 20m to 4h30m)"),
        (
            known("09:20", "10:00", "13:30", message="2 finished jobs"),
            f"{soon} (likely in 20m to 4h30m), based on 2 finished jobs",
        ),
        (known("08:00", "08:59", "09:05"), "at any moment (likely in 0s to 5m)"),
        ({"state": "Unknown", "message": "No job has ended"}, "unknown: No job has ended"),
        ({"state": "Never", "message": "It is too large"}, "never: It is too large"),
    ):
        assert printed(workload={"estimate": estimate})["Starts"] == expected
    for end, expected in (("10:00", soon), ("09:00", "at any moment")):
        running = {"startedAt": at("08:00"), "expectedEnd": at(end)}
        assert printed(workload=running)["Ends"] == expected


@pytest.mark.offline
def test_domains_that_the_view_left_out_are_counted_with_the_rest(printed):
    domains = [{"values": ["b1", f"r{i}"], "count": 2} for i in range(100)]
    flavors = {"cpu": "a100", "memory": "a100", "example.com/license": "site"}
    workers = {"name": "worker", "flavors": flavors, "domains": domains, "moreDomains": 50}
    placed = printed(podSets=[{"name": "leader", "flavors": {"cpu": "cheap"}}, workers])["Placed"]
    assert placed.startswith(
        "leader in flavor cheap worker in flavor a100, site; on b1/r0 (2 pods)"
    )
    assert placed.endswith("b1/r7 (2 pods) and 142 more")


@pytest.mark.offline
def test_an_eviction_keeps_the_pods_cause_and_an_unknown_reason_is_named(printed):
    eviction = {
        "time": at("08:55"),
        "reason": "PodsReadyTimeout",
        "ranSeconds": 1800,
        "message": "Exceeded the PodsReady timeout",
        "pods": "Its pod cannot be scheduled: no room.",
        "counts": {"PodsReadyTimeout": 3, "Preempted": 1, "Migrated": 2},
    }
    assert printed(lastEviction=eviction)["Evicted"] == (
        f"5m ago, at {at('08:55')}, 30m after its admission. Exceeded the PodsReady timeout. "
        "Its pod cannot be scheduled: no room. It has been evicted for pods that were not ready "
        "in time 3 times, preempted once, and evicted for Migrated 2 times."
    )
