"""A Job is charged what Kubernetes will count for its pods."""

import pytest

from tests.cluster.kinds import LimitRange, RuntimeClass

from .team import GPU, RUNNING, WAITING, amounts, container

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


RESOURCES = {
    "excludeResourcePrefixes": ["free.example/"],
    "transformations": [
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
