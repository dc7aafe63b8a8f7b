"""A Job is charged what Kubernetes will count for its pods."""

import pytest

from tests.cluster.api import ApiError
from tests.cluster.kinds import LimitRange, Pod, RuntimeClass
from tests.cluster.wait import wait_for

from .team import GPU, RUNNING, WAITING, amounts, container, group

pytestmark = pytest.mark.together

PLENTY = {"cpu": 100, "memory": "100Gi", GPU: 8}


def charge(team, *args, **options):
    team.submit("job", *args, **options)
    team.expect(job=RUNNING)
    return amounts(team.assignment("job")["resourceUsage"])


def cpu(name, request, **fields):
    return container({"cpu": request}, name=name, **fields)


def sidecar(name, request):
    return cpu(name, request, restartPolicy="Always")


@pytest.mark.parametrize(
    ("pod", "expected"),
    [
        pytest.param(
            {"containers": [cpu("a", "1500m"), container({"cpu": 0.25, "memory": "1.5Gi"})]},
            {"cpu": "1750m", "memory": "1536Mi"},
            id="containers add up",
        ),
        pytest.param(
            {"initContainers": [cpu("a", 3), container({"cpu": 2, "memory": "1Gi"}, name="b")]},
            {"cpu": 3, "memory": "1Gi"},
            id="the largest init container counts for each resource",
        ),
        pytest.param(
            {"initContainers": [sidecar("a", 2)]}, {"cpu": 3}, id="a sidecar adds to containers"
        ),
        pytest.param(
            {"initContainers": [sidecar("a", 2), cpu("b", 5), sidecar("c", 1)]},
            {"cpu": 7},
            id="an init container runs beside the sidecars before it",
        ),
        pytest.param(
            {"containers": [container({"cpu": 1}, {"cpu": 4, "memory": "2Gi", GPU: 2})]},
            {"cpu": 1, "memory": "2Gi", GPU: 2},
            id="a limit stands in for a missing request",
        ),
        pytest.param(
            {"resources": {"requests": {"cpu": 6}}}, {"cpu": 6}, id="a pod-level request wins"
        ),
    ],
)
def test_requests_are_counted_as_kubernetes_counts_them(team, pod, expected):
    team.queue(PLENTY)
    assert charge(team, pod=pod) == amounts(expected)


@pytest.mark.parametrize(("parallelism", "completions"), [(3, 3), (3, 10), (10, 3), (3, None)])
def test_a_job_is_charged_for_the_pods_that_run_at_once(team, parallelism, completions):
    team.queue(PLENTY)
    assert charge(team, {"cpu": 2}, parallelism=parallelism, completions=completions) == {"cpu": 6}


def test_a_queue_that_covers_pods_counts_them(team):
    team.queue({"cpu": 100, "pods": 3})
    assert charge(team, pods=2) == {"cpu": 2, "pods": 2}
    team.submit("more", pods=2)
    team.expect_reason("more", "insufficient unused quota for pods", "1 more needed")


def test_a_runtime_classs_overhead_is_added_to_each_pod(team):
    overhead = {"podFixed": {"cpu": "250m", "memory": "128Mi"}}
    team.create(RuntimeClass(team.unique("vm"), handler="vm", overhead=overhead))
    team.queue(PLENTY)
    charged = charge(team, pods=2, pod={"runtimeClassName": team.unique("vm")})
    assert charged == amounts({"cpu": "2500m", "memory": "256Mi"})


def limit_range(team, **item):
    team.create(LimitRange("limits", team.name, spec={"limits": [{"type": "Container", **item}]}))


@pytest.mark.parametrize(
    ("main", "expected"),
    [
        pytest.param(container(), {"cpu": 1, "memory": "1Gi"}, id="nothing"),
        pytest.param(container({"cpu": 2}), {"cpu": 2, "memory": "1Gi"}, id="a request"),
        pytest.param(container(None, {"cpu": 3}), {"cpu": 3, "memory": "1Gi"}, id="only a limit"),
    ],
)
def test_a_limit_range_fills_in_what_it_will_for_the_pod(team, main, expected):
    limit_range(team, defaultRequest={"cpu": 1}, default={"memory": "1Gi"})
    team.queue(PLENTY)
    assert charge(team, pod={"containers": [main]}) == amounts(expected)
    (pod,) = team.running_pods("job")
    assert amounts(pod["spec"]["containers"][0]["resources"]["requests"]) == amounts(expected)


def test_a_job_that_a_limit_range_forbids_waits_until_that_changes(team):
    limit_range(team, max={"cpu": 2})
    team.queue(PLENTY)
    team.submit("job", pod={"containers": [container(None, {"cpu": 3})]})
    team.expect_reason("job", "resources didn't satisfy LimitRange constraints")
    team.api.delete(LimitRange("limits", team.name))
    team.expect(job=RUNNING)


@pytest.mark.parametrize(
    ("item", "refused", "cause"),
    [
        pytest.param(
            {"maxLimitRequestRatio": {"cpu": 2}},
            container({"cpu": 1}, {"cpu": 4}),
            'a request of 1 and a limit of 4, and "limits" allows a limit of 2 times the request',
            id="ratio",
        ),
        pytest.param(
            {"maxLimitRequestRatio": {"cpu": 2}},
            container({"cpu": 1}),
            "limits must be above 0",
            id="ratio without a limit",
        ),
        pytest.param(
            {"type": "Pod", "maxLimitRequestRatio": {"cpu": 2}},
            container({"cpu": 1}, {"cpu": 4}),
            "limits must not be above the limitRange maxLimitRequestRatio",
            id="a pod's ratio",
        ),
        pytest.param(
            {"type": "Pod", "max": {"cpu": 2}},
            container({"cpu": 1}, {"cpu": 4}),
            "limits must not be above the limitRange max: cpu is 4",
            id="a pod's limit",
        ),
        pytest.param(
            {"type": "Pod", "max": {"cpu": 2}},
            container({"cpu": 1}),
            "limits must be set",
            id="a pod's max without a limit",
        ),
        pytest.param(
            {"type": "Pod", "min": {"cpu": 1}},
            container({"memory": "1Gi"}),
            "requests must be set",
            id="a pod's min without a request",
        ),
    ],
)
def test_a_job_whose_pods_a_limit_range_refuses_holds_nothing(team, item, refused, cause):
    limit_range(team, **item)
    team.queue({"cpu": 1, "memory": "1Gi", "pods": 1})
    job = team.submit("job", pod={"containers": [refused]})
    team.expect_reason("job", "resources didn't satisfy LimitRange constraints", cause)
    wait_for(lambda: refuses_pod(team, job), "the API server to refuse such a pod too")

    team.submit("allowed", pod={"containers": [container({"cpu": 1}, {"cpu": 2})]})
    team.running_pods("allowed")


def refuses_pod(team, job):
    pod = Pod("trial", team.name, spec=job["spec"]["template"]["spec"])
    try:
        team.api.create(pod, dry_run=True)
    except ApiError as error:
        return "is forbidden" in str(error)
    return False


@pytest.mark.parametrize(
    ("pod", "cause"),
    [
        ({"overhead": {"cpu": 2}}, "overhead differs from that of RuntimeClass"),
        ({"nodeSelector": {"example.com/vm": "no"}}, 'example.com/vm is "no", but RuntimeClass'),
    ],
)
def test_a_job_whose_pods_their_runtime_class_refuses_holds_nothing(team, pod, cause):
    fields = {
        "overhead": {"podFixed": {"cpu": 1}},
        "scheduling": {"nodeSelector": {"example.com/vm": "yes"}},
    }
    team.create(RuntimeClass(team.unique("vm"), handler="vm", **fields))
    team.queue({"cpu": 3})
    job = team.submit("job", pod={"runtimeClassName": team.unique("vm")} | pod)
    team.expect_reason("job", cause)
    assert refuses_pod(team, job)
    team.submit("other", {"cpu": 3})
    team.running_pods("other")


def test_a_flavor_is_chosen_by_the_runtime_classs_selector_and_tolerations(team):
    taint, key = {"key": "example.com/vm", "effect": "NoSchedule"}, "example.com/runtime"
    node = team.node("vm", labels={key: team.unique("vm")}, taints=[taint])
    scheduling = {
        "nodeSelector": {key: team.unique("vm")},
        "tolerations": [taint | {"operator": "Exists"}],
    }
    team.create(RuntimeClass(team.unique("vm"), handler="vm", scheduling=scheduling))
    plain = team.flavor("plain", nodeLabels={key: "plain"})
    vm = team.flavor("vm", nodeLabels={key: team.unique("vm")}, nodeTaints=[taint])
    team.queue(resourceGroups=[group({plain: {"cpu": 1}, vm: {"cpu": 1}})])
    team.submit("job", pod={"runtimeClassName": team.unique("vm")})
    assert team.running_pods("job")[0]["spec"]["nodeName"] == node


RESOURCES = {
    "excludeResourcePrefixes": ["free.example/"],
    "transformations": [
        {
            "input": "example.com/cores",
            "strategy": "Replace",
            "multiplyBy": "free.example/slices",
            "outputs": {"example.com/all-cores": 1},
        },
        {
            "input": "example.com/slice",
            "strategy": "Replace",
            "outputs": {"example.com/ram": "5Gi"},
        },
        {"input": GPU, "strategy": "Retain", "outputs": {"example.com/credits": 10}},
    ],
}


@pytest.mark.config({"resources": RESOURCES})
def test_an_excluded_resource_needs_no_quota(team):
    team.queue(PLENTY)
    assert charge(team, {"cpu": 1, "free.example/nic": 2}) == {"cpu": 1}
    team.submit("other", {"cpu": 1, "example.com/nic": 2})
    team.expect(other=WAITING)


@pytest.mark.config({"resources": RESOURCES})
def test_transformations_replace_or_retain_their_input(team):
    team.queue({GPU: 8, "example.com/ram": "100Gi", "example.com/credits": 100})
    charged = charge(team, {"example.com/slice": 3, GPU: 1}, pods=2)
    assert charged == amounts({"example.com/ram": "30Gi", GPU: 2, "example.com/credits": 20})


@pytest.mark.config({"resources": RESOURCES})
def test_an_excluded_resource_still_multiplies(team, held):
    slices = {"free.example/slices": 2, "example.com/cores": 20}
    team.node("sliced", capacity=dict.fromkeys(slices, "100"))
    team.queue({"example.com/all-cores": 60})
    assert charge(team, slices) == {"example.com/all-cores": 40}
    team.running_pods("job")
    team.submit("second", slices)
    team.expect_reason("second", "20 more needed")
    team.finish("job")
    team.running_pods("second")
    assert held.peak("free.example/slices") == 2
