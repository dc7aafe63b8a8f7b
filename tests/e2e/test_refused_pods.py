"""Pods whose start the API server refuses: all of a gang runs or none, and no quota sits idle."""

import pytest

from tests.cluster.api import ApiError
from tests.cluster.kinds import Policy, PolicyBinding, StatefulSet
from tests.cluster.wait import wait_for

from .pods import GATED, TERMINATING
from .serving import ServingTeam, workload_name
from .team import RUNNING, SLOW_TO_END, WAITING, K

pytestmark = [pytest.mark.together, pytest.mark.since("1.30")]

MAX_ANNOTATIONS = 256 * 1024


@pytest.fixture
def team(new_team):
    return new_team(ServingTeam)


def forbid_start(team, name, unless="false"):
    """Has a policy refuse to start that pod.  Returns the binding that puts it in force."""
    started = f"object.metadata.?annotations[?'{K}workload'].hasValue()"
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["*"]}
    allowed = f"object == null || object.metadata.name != '{name}' || !{started} || {unless}"
    spec = {
        "matchConstraints": {
            "resourceRules": [rule],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": team.name}},
        },
        "validations": [
            {"expression": allowed, "message": "not today"},
            {"expression": "object == null || object.metadata.name != 'probe'"},
        ],
    }
    team.create(Policy(team.name, spec=spec))
    binding = team.create(
        PolicyBinding(team.name, spec={"policyName": team.name, "validationActions": ["Deny"]})
    )

    def is_in_force():
        try:
            team.api.create(team.pod_manifest("probe", queue=None), dry_run=True)
        except ApiError as error:
            return team.name in str(error)
        return False

    wait_for(is_in_force, "the policy")
    return binding


def fill_annotations(team, name):
    annotations = team.pod(name)["metadata"]["annotations"] | {"filler": ""}
    room = MAX_ANNOTATIONS - sum(len(key) + len(value) for key, value in annotations.items())
    team.edit_pod(name, metadata={"annotations": {"filler": "x" * room}})


def test_a_group_with_a_pod_at_the_size_limit_runs_whole_or_not_at_all(team, held):
    queue = team.queue({"cpu": 0})
    team.launch_group("pair", "small", "full")
    fill_annotations(team, "full")
    team.set_quota(queue, {"cpu": 2})
    team.expect_waiting("pair", "metadata.annotations")
    assert "od full" in team.reason("pair")
    assert held.peak() == 0

    team.submit("next", {"cpu": 2})
    team.running_pods("next")
    team.edit_pod("full", metadata={"annotations": {"filler": None}})
    team.finish("next")
    team.expect_pods(small="Running", full="Running")
    assert held.peak() == 2


@pytest.mark.parametrize("names", [["banned"], ["fine", "banned"]], ids=["pod", "group"])
def test_pods_that_a_policy_refuses_hold_nothing_and_start_once_it_is_lifted(team, held, names):
    binding = forbid_start(team, "banned")
    team.queue({"cpu": 2})
    key = "pair" if len(names) > 1 else "banned"
    team.launch_group(key, *names) if len(names) > 1 else team.launch(key)
    team.workload(key)
    team.submit("next", {"cpu": 2})
    team.running_pods("next")
    stopped = team.expect_event(team.workload(key), "EvictedDueToStartRefused")["message"]
    assert "Pod banned cannot start" in stopped
    assert "not today" in stopped
    team.expect_pods(**dict.fromkeys(names, GATED))

    team.api.delete(binding)
    team.finish("next")
    team.expect_pods(**dict.fromkeys(names, "Running"))
    assert held.peak() == 2


def test_a_refusal_that_no_dry_run_shows_stops_the_pods_that_started(team, held):
    forbid_start(team, "banned", unless="request.dryRun")
    team.queue({"cpu": 2})
    team.launch_group("pair", "fine", "banned", annotations=SLOW_TO_END)
    assert team.stop_reason("fine") == "WorkloadEvictedDueToStartRefused"
    team.submit("next", {"cpu": 2})
    team.expect(next=WAITING)
    team.expect_pods_still(fine=TERMINATING, banned=GATED)
    team.expect_still(next=WAITING)
    team.let_go("fine")
    team.running_pods("next")
    assert held.peak() == 2


def test_a_statefulset_whose_second_pod_is_refused_does_not_run_in_part(team, held):
    forbid_start(team, "db-1")
    team.queue({"cpu": 2})
    db = team.serve(StatefulSet, "db", 2)
    team.expect_replicas(db, Running=1, gated=1)
    team.submit("next", {"cpu": 2})
    team.expect(next=RUNNING)
    team.running_pods("next")
    team.expect_replicas(db, gated=2)
    team.expect_event(team.workloads()[workload_name(db)], "EvictedDueToStartRefused")
    assert held.peak() == 2
