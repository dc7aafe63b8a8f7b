"""Choosing a flavor, steering pods to its nodes, and undoing that."""

import pytest

from tests.cluster.wait import wait_for_value

from .team import GPU, RUNNING, WAITING, K, group

pytestmark = pytest.mark.together

TAINT = {"key": "spot", "value": "true", "effect": "NoSchedule"}
TOLERATION = TAINT | {"operator": "Equal"}


def flavor_of(team, name, resource="cpu"):
    team.expect(**{name: RUNNING})
    return team.assignment(name)["flavors"][resource].removeprefix(team.unique(""))


def two_flavors(team, first, second, cpu=1):
    flavors = {team.flavor("first", **first): {"cpu": cpu}}
    flavors[team.flavor("second", **second)] = {"cpu": cpu}
    team.queue(resourceGroups=[group(flavors)])


def test_a_job_runs_on_its_flavors_nodes_and_is_restored_when_it_stops(team):
    labels = {"pool": team.unique("spot"), "disk": "ssd"}
    node = team.node("spot", labels=labels, taints=[TAINT])
    flavor = team.flavor(nodeLabels={"pool": labels["pool"]}, tolerations=[TOLERATION])
    queue = team.queue(resourceGroups=[group({flavor: {"cpu": 1}})])
    own = {"nodeSelector": {"disk": "ssd"}, "tolerations": [{"key": "own", "operator": "Exists"}]}
    submitted = team.submit("job", pod=own, pod_annotations={"note": "mine"})["spec"]["template"]

    (pod,) = team.running_pods("job")
    assert pod["spec"]["nodeName"] == node
    template = team.job("job")["spec"]["template"]
    assert template["spec"]["nodeSelector"] == labels
    assert template["spec"]["tolerations"] == [*own["tolerations"], TOLERATION]
    assert template["metadata"]["labels"] == submitted["metadata"]["labels"] | {
        K + "podset": "main",
        K + "local-queue-name": "main",
        K + "cluster-queue-name": queue["metadata"]["name"],
    }
    workload = team.workload("job")["metadata"]["name"]
    annotations = template["metadata"]["annotations"]
    assert (annotations["note"], annotations[K + "workload"]) == ("mine", workload)

    team.set_active("job", False)
    team.expect(job=WAITING)
    wait_for_value(lambda: team.job("job")["spec"]["template"], submitted)
    wait_for_value(
        lambda: team.job("job")["metadata"].get("annotations", {}).get(K + "stopping"), None
    )


def test_a_stopped_job_can_start_again_on_another_flavor(team):
    two_flavors(team, {"nodeLabels": {"pool": "a"}}, {"nodeLabels": {"pool": "b"}})
    team.submit("job")
    assert flavor_of(team, "job") == "first"
    team.set_active("job", False)
    team.expect(job=WAITING)
    team.submit("other")
    assert flavor_of(team, "other") == "first"
    team.set_active("job", True)
    assert flavor_of(team, "job") == "second"
    assert team.job("job")["spec"]["template"]["spec"]["nodeSelector"] == {"pool": "b"}


def test_flavors_fill_in_order_and_the_reason_names_each(team):
    two_flavors(team, {}, {}, cpu=3)
    for name, cpu in {"a": 3, "b": 2, "c": 3}.items():
        team.submit(name, {"cpu": cpu})
    assert (flavor_of(team, "a"), flavor_of(team, "b")) == ("first", "second")
    team.expect_reason(
        "c",
        f"for cpu in flavor {team.unique('first')}, 3 more needed",
        f"for cpu in flavor {team.unique('second')}, 2 more needed",
    )


def test_only_a_job_that_tolerates_a_flavors_taint_gets_it(team):
    two_flavors(team, {"nodeTaints": [TAINT]}, {})
    team.submit("plain")
    team.submit("late")
    team.submit("tolerant", pod={"tolerations": [TOLERATION]})
    assert (flavor_of(team, "plain"), flavor_of(team, "tolerant")) == ("second", "first")
    team.expect_reason("late", "untolerated taint", "spot")


def affinity(operator, value):
    term = {"matchExpressions": [{"key": "pool", "operator": operator, "values": [value]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    return {"affinity": {"nodeAffinity": required}}


@pytest.mark.parametrize(
    ("pod", "expected"),
    [
        ({"nodeSelector": {"pool": "b"}}, "second"),
        ({"nodeSelector": {"unrelated": "b"}}, "first"),
        (affinity("In", "b"), "second"),
        (affinity("NotIn", "a"), "second"),
    ],
)
def test_selectors_and_affinity_choose_among_flavors(team, pod, expected):
    two_flavors(team, {"nodeLabels": {"pool": "a"}}, {"nodeLabels": {"pool": "b"}})
    team.submit("job", pod=pod)
    assert flavor_of(team, "job") == expected


def test_a_job_that_matches_no_flavor_says_so(team):
    two_flavors(team, {"nodeLabels": {"pool": "a"}}, {"nodeLabels": {"pool": "b"}})
    team.submit("job", pod={"nodeSelector": {"pool": "c"}})
    team.expect_reason("job", f"flavor {team.unique('first')} doesn't match node affinity")


def test_each_resource_group_gets_a_flavor_of_its_own(team):
    general = team.flavor("general", nodeLabels={"arch": "x86"})
    old, new = (team.flavor(name, nodeLabels={"gpu": name}) for name in ("old", "new"))
    groups = [group({general: {"cpu": 8, "memory": "8Gi"}}), group({old: {GPU: 1}, new: {GPU: 4}})]
    team.queue(resourceGroups=groups)
    team.submit("job", {"cpu": 1, "memory": "1Gi", GPU: 2})
    team.expect(job=RUNNING)
    assert team.assignment("job")["flavors"] == {"cpu": general, "memory": general, GPU: new}
    selector = team.job("job")["spec"]["template"]["spec"]["nodeSelector"]
    assert selector == {"arch": "x86", "gpu": "new"}
