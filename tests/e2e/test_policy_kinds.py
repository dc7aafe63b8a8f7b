"""The kinds of policy.usher as kubectl shows them, and what the webhooks do for them.

test_offline_check.py compares `usher check` with the API server on invalid ones.
"""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from tests.cluster.api import ApiError
from tests.cluster.kinds import (
    Budget,
    Deployment,
    Job,
    JobSet,
    QueuePolicy,
    Reservation,
    StatefulSet,
    Workload,
)
from tests.cluster.usher import ROOT
from tests.cluster.wait import wait_for, wait_for_value

from .every_kind import AnyKindTeam
from .people import person
from .serving import ServingTeam
from .team import QUEUE, RUNNING, TIME_LIMIT, WAITING

pytestmark = pytest.mark.together

FULL = r"QueuePolicy \S+ limits user \"\w+\" to \d+ pending job"
WINDOW = {"start": "2099-01-05T09:00:00+01:00", "duration": "1d12h"}


def manifest(team, kind, **spec):
    target = {"kind": "ClusterQueue", "name": team.unique("main")}
    return kind(team.unique("policy"), spec={"target": target} | spec)


def enforce(team, kind, **spec):
    policy = team.create(manifest(team, kind, **spec))
    team.expect_verdict(policy, "Active", "True", "InForce")
    return policy


def try_out(plane, obj, *flags):
    """What kubectl prints on standard error for a dry run."""
    arguments = ["create", "--dry-run=server", "-f", "-", *flags]
    return plane.kubectl(*arguments, stdin=yaml.safe_dump(obj), check=False).stderr


def is_allowed(api, obj):
    try:
        api.create(obj)
    except ApiError as error:
        assert re.search(FULL, str(error)), error
        return False
    return True


# The kinds.


@pytest.mark.main
def test_numbers_and_times_need_no_quotes_and_defaults_are_filled_in(plane):
    text = """
apiVersion: policy.usher/v1
kind: Budget
metadata: {name: plain}
spec: {target: {kind: User, name: (unknown)}, hours: {cpu: 0.5, memory: 1Ti, pods: "7"}}
---
apiVersion: policy.usher/v1
kind: Reservation
metadata: {name: plain}
spec: {target: {kind: Cohort, name: lab}, start: 2099-01-05T09:00:00+05:30, duration: 1w}
"""
    printed = plane.kubectl("apply", "--dry-run=server", "-oyaml", "-f", "-", stdin=text).stdout
    budget, reservation = (each["spec"] for each in yaml.safe_load(printed)["items"])
    assert budget["hours"] == {"cpu": 0.5, "memory": "1Ti", "pods": "7"}
    assert (budget["period"], budget["whenSpent"]) == ("Month", "Hold")
    assert (reservation["start"], reservation["evict"]) == ("2099-01-05T09:00:00+05:30", False)


@pytest.mark.main
def test_kubectl_get_and_explain_show_each_kind(plane, team):
    def row(policy):
        name = f"{policy['kind']}/{policy['metadata']['name']}"
        header, line = plane.kubectl("get", name).stdout.splitlines()
        starts = [match.start() for match in re.finditer(r"\S+( \S+)*", header)]
        spans = zip(starts, [*starts[1:], None], strict=True)
        return {header[a:b].strip(): line[a:b].strip() for a, b in spans}

    team.queue({"cpu": 8})
    common = {"KIND": "ClusterQueue", "TARGET": team.unique("main"), "IN FORCE": "True"}

    shown = row(enforce(team, QueuePolicy, perUser={"running": 20}, priority={"max": 100}))
    assert shown.items() >= (common | {"RUNNING/USER": "20", "MAX PRIORITY": "100"}).items()

    shown = row(enforce(team, Reservation, **WINDOW))
    times = {"PHASE": "Upcoming", "START": "2099-01-05T08:00:00Z", "END": "2099-01-06T20:00:00Z"}
    assert shown.items() >= (common | times).items()

    budget = enforce(team, Budget, hours={"cpu": 12.5})
    wait_for(lambda: "12.5" in row(budget)["REMAINING"], "the remaining hours")
    shown = row(budget)
    assert shown.items() >= common.items()
    assert "0" in shown["SPENT"]
    assert re.fullmatch(r"\d{4}-\d\d-01T00:00:00Z", shown["RESETS"])

    assert plane.kubectl("get", "usher-policies").stdout.count(team.unique("policy")) == 3
    explained = plane.kubectl("explain", "queuepolicy.spec.exceptions.perUser.pending").stdout
    assert "refused when it is submitted" in " ".join(explained.split())


def test_a_wrong_policy_is_refused_and_one_that_cannot_work_gets_a_warning(plane, team):
    team.queue({"cpu": 8})
    twice = [{"users": ["ann"], "priority": {"max": n}} for n in (1, 2)]
    refusal = try_out(plane, manifest(team, QueuePolicy, exceptions=twice))
    assert 'spec.exceptions[1].users[0]: Duplicate value: "ann": is also in' in refusal

    useless = manifest(team, Reservation, **WINDOW, resources={"cpu": 9}, **{"for": ["nobody"]})
    assert try_out(plane, useless).splitlines() == [
        f"Warning: Reservation {team.unique('policy')}: {text}"
        for text in (
            "spec.resources[cpu]: 9 is more than the target's quota of 8, and a Reservation makes "
            "no new quota",
            'spec.for[0]: the cluster has no ClusterQueue "nobody"',
        )
    ]


def test_admins_may_edit_policies_and_users_may_not_read_them(admin, researcher, team):
    policy = manifest(team, Budget, hours={"cpu": 1})
    team.own(policy)
    admin.apply(policy)
    assert "forbidden" in researcher.kubectl("get", "budgets", status=1)[1]


def test_the_policy_crds_can_be_installed_alone(plane):
    rendered = yaml.safe_load_all(plane.kubectl("kustomize", ROOT / "deploy/crds/policy").stdout)
    assert [each["spec"]["group"] for each in rendered] == 3 * ["policy.usher"]


def test_with_usher_down_a_policy_cannot_be_edited_but_can_be_deleted(team, usher):
    policy = manifest(team, Budget, hours={"cpu": 1})
    policy["metadata"]["finalizers"] = ["example.com/hold"]
    team.create(policy)
    usher.stop()
    with pytest.raises(ApiError, match="failed calling webhook"):
        team.api.patch(policy, {"spec": {"period": "Week"}})
    team.api.delete(policy)
    team.api.patch(policy, {"metadata": {"finalizers": None}})
    team.expect_gone(policy)


# perUser.pending.


@pytest.mark.main
def test_a_burst_is_held_to_each_users_limit(team):
    team.queue({"cpu": 0})
    exception = {"users": ["bob"], "perUser": {"pending": 7}}
    enforce(team, QueuePolicy, perUser={"pending": 5}, exceptions=[exception])
    nameless = team.manifest("")
    nameless["metadata"]["generateName"] = "burst-"
    ann, bob = (person(team, name).api for name in ("ann", "bob"))
    for _ in range(6):
        ann.create(nameless, dry_run=True)

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(is_allowed, 16 * [ann], 16 * [nameless])) == 5
        named = [team.manifest(f"bob-{i}") for i in range(16)]
        assert sum(pool.map(is_allowed, 16 * [bob], named)) == 7
    with pytest.raises(ApiError, match=r'user "ann" to 5 pending job\(s\) in ClusterQueue'):
        ann.create(nameless)

    team.delete(next(j["metadata"]["name"] for j in team.jobs() if "generateName" in j["metadata"]))
    wait_for(lambda: is_allowed(ann, nameless), "room for another job")
    assert not is_allowed(ann, nameless)


def test_only_what_adds_a_waiting_workload_is_refused(new_team, running_operators):
    team = new_team(AnyKindTeam)
    main = team.queue({"cpu": 2})
    team.queue({"cpu": 0}, "other")
    policy = enforce(team, QueuePolicy, perUser={"pending": 1})
    team.api.patch(main, {"spec": {"stopPolicy": "Hold"}})
    team.expect_verdict(main, "Active", "False", "Stopped")
    team.submit_object(team.job_of(JobSet, "set"))
    team.submit("outside", queue="other")
    team.submit("unqueued", queue=None, suspend=True)

    for name in ("outside", "unqueued"):
        with pytest.raises(ApiError, match=FULL):
            team.edit(name, metadata={"labels": {QUEUE: "main"}})
    pod_sets = [{"template": team.manifest("bare")["spec"]["template"]}]
    bare = Workload("bare", team.name, spec={"queueName": "main", "podSets": pod_sets})
    assert not is_allowed(team.api, bare)
    team.submit("held", annotations={"usher/hold": "true"})
    resume = Job("held", team.name), {"metadata": {"annotations": {"usher/hold": None}}}
    with pytest.raises(ApiError, match=rf"usher/hold.*{FULL}.*resume it when"):
        team.api.patch(*resume)

    def set_limit(pending):
        edited = team.api.patch(policy, {"spec": {"perUser": {"pending": pending}}})
        wait_for_value(
            lambda: team.api.get(policy)["status"]["conditions"][0]["observedGeneration"],
            edited["metadata"]["generation"],
        )

    # The JobSet's Jobs and pods are made while its user is at the limit again.
    set_limit(2)
    team.api.patch(*resume)
    team.expect(held=WAITING)
    set_limit(1)
    team.api.patch(main, {"spec": {"stopPolicy": "None"}})
    team.running_pods("set", 2)

    team.edit("held", metadata={"labels": {QUEUE: "other"}})
    wait_for_value(lambda: team.workload("held")["spec"]["queueName"], "other")
    team.edit("outside", metadata={"labels": {QUEUE: "main"}})


def test_a_pod_group_and_a_stateful_set_are_one_submission_each(new_team):
    team = new_team(ServingTeam)
    team.queue({"cpu": 0})
    enforce(team, QueuePolicy, perUser={"pending": 2})
    team.launch_group("group", "a", "b", "c")
    server = team.serve(StatefulSet, "web", 2, spec={"podManagementPolicy": "Parallel"})
    for create in (
        lambda: team.launch("plain"),
        lambda: team.launch("first", group="another", total=2),
        lambda: team.serve(StatefulSet, "more", 1),
        lambda: team.serve(Deployment, "more", 1),
    ):
        with pytest.raises(ApiError, match=FULL):
            create()
    wait_for_value(lambda: len(team.pods_of(server)), 2)
    team.expect_workloads(waiting=2)


# Warnings at submission.


def test_a_submitter_is_told_what_a_queue_policy_will_do_to_the_job(plane, team):
    team.queue({"cpu": 8})
    limits = {"priority": {"max": 100}, "perUser": {"resources": {"cpu": 2}}}
    exception = {"users": ["ci"], "priority": {"max": 1000}, "perUser": {"resources": {"cpu": 4}}}
    enforce(team, QueuePolicy, **limits, exceptions=[exception])
    person(team, "ann")
    person(team, "ci")
    job = team.manifest("job", {"cpu": 3}, priority=500)

    assert try_out(plane, job, "--as=ci") == ""
    size, priority = try_out(plane, job, "--as=ann").splitlines()
    assert "limits user ann to 2 of cpu, and the job alone needs 3" in size
    assert priority == (
        "Warning: the job's priority of 500 will count as 100, the most that QueuePolicy "
        f"{team.unique('policy')} allows its user (priority.max)"
    )

    team.submit("raised", priority=1)
    team.expect(raised=RUNNING)
    label = f"kueue.x-k8s.io/priority-class={team.priority(500)}"
    edit = plane.kubectl("label", "--overwrite", "-n", team.name, "job/raised", label)
    assert "will count as 100" in edit.stderr


def test_a_submitter_is_told_of_a_spent_budget_and_of_maintenance(plane, team):
    team.queue({"cpu": 8, "memory": "8Gi"})
    name = team.unique("policy")
    enforce(team, Budget, hours={"memory": 0})
    enforce(team, Reservation, **WINDOW)
    short = {"labels": {TIME_LIMIT: "60"}}

    assert try_out(plane, team.manifest("job", **short)) == ""
    assert try_out(plane, team.manifest("job", {"memory": "1Gi"}, **short)) == (
        f"Warning: Budget {name} has no hours of memory left, so the job will wait until the "
        "Budget is raised\n"
    )
    assert try_out(plane, team.manifest("job")).startswith(
        f"Warning: Reservation {name} keeps all quota from 2099-01-05T08:00:00Z, so the job will "
        "wait until 2099-01-06T20:00:00Z"
    )
