"""The metrics, who may read them, and what deploy/monitoring makes of them."""

import contextlib
import json
import math
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster.kinds import Budget, Cohort, LocalQueue, QueuePolicy, Reservation, ServiceAccount
from tests.cluster.nodes import timestamp
from tests.cluster.usher import ROOT
from tests.cluster.wait import wait_for, wait_for_value

from .prometheus import Monitoring, Prometheus, fetch, values
from .team import FINISHED, RUNNING, TIME_LIMIT, WAITING
from .test_checks import RESERVED, Check, strategy
from .training import RACK, REQUIRED
from .views import Viewer, token_of

UNSELECTED = {"matchExpressions": [{"key": "quiet", "operator": "DoesNotExist"}]}
pytestmark = pytest.mark.config(
    {
        "usageHistory": {"window": "1m"},
        "admissionFairSharing": {"usageHalfLifeTime": "1h"},
        "metrics": {"localQueueMetrics": {"localQueueSelector": UNSELECTED}},
    }
)

METRIC = re.compile(r"\b(?:kueue|usher|process)_\w+")
GRAFANA_VARIABLES = {"$queue": ".*", "$resource": "cpu", "$__rate_interval": "1m"}


@pytest.fixture(scope="module")
def monitoring(plane, installed):
    return Monitoring(plane, installed)


@pytest.fixture
def prometheus(usher, monitoring, tmp_path):
    with contextlib.closing(Prometheus(monitoring, tmp_path)) as prometheus:
        yield prometheus


def play(team):
    """The queue "main" has 2 CPUs and can borrow 1.  Each Job's name tells how it ends up."""
    cohort = team.unique("cohort")
    team.create(Cohort(cohort, spec={"parentName": team.unique("top")}))
    team.queue({"cpu": {"nominalQuota": "1500m", "lendingLimit": 1}}, "lender", cohortName=cohort)
    team.queue({"cpu": 2}, cohortName=cohort, preemption={"withinClusterQueue": "LowerPriority"})
    team.local_queue(team.cluster_queue(name="stopped", stopPolicy="Hold"), "stopped")
    team.submit("stuck", queue="stopped")

    team.submit("finished", {"cpu": 3}, labels={TIME_LIMIT: "3600"})
    team.submit("preempted", {"cpu": 2})
    name = team.workload("preempted")["metadata"]["name"]
    view = Viewer(team.api, team.name)
    wait_for(lambda: "start" in view("workload", name=name)["workload"]["estimate"], "a forecast")
    team.expect_verdict(team.workload("finished"), "PodsReady", "True", "Started")
    team.finish("finished")
    team.expect(finished=FINISHED, preempted=RUNNING)
    team.expect_verdict(team.workload("preempted"), "PodsReady", "True", "Started")

    team.submit("urgent", {"cpu": 2}, priority=10)
    team.expect(urgent=RUNNING, preempted=WAITING)
    team.submit("borrower", {"cpu": "500m"})
    team.expect(borrower=RUNNING, stuck=WAITING)


def play_policies(team, monitoring):
    """The queue "ruled" has a running Job, under policies that each hold back or warn."""
    queue = team.queue({"cpu": 9, "memory": "1Gi"}, "ruled")
    target = {"kind": "ClusterQueue", "name": team.unique("ruled")}

    def add(kind, name, **spec):
        return team.create(kind(team.unique(name), spec={"target": target} | spec))

    nearly = add(Budget, "nearly", hours={"memory": "1Ti"})
    team.expect_verdict(nearly, "Active", "True", "InForce")
    team.submit("running", queue="ruled")
    team.submit("brief", {"memory": "1Gi"}, queue="ruled")
    team.finish("brief")
    team.expect(running=RUNNING, brief=FINISHED)
    wait_for_value(lambda: team.usage(queue), {"cpu": 1})
    (used,) = values(monitoring.scrape(), "usher_budget_spent_hours", budget=team.unique("nearly"))
    team.api.patch(nearly, {"spec": {"hours": {"memory": f"{used / 0.9:.0f}"}}})

    add(QueuePolicy, "lost", target={"kind": "Cohort", "name": "none"}, perUser={"running": 1})
    add(Budget, "spent", hours={"cpu": "1u"})
    add(Reservation, "begun", start=timestamp(), duration="1h")
    team.expect_verdict(
        add(QueuePolicy, "one", perUser={"running": 1}), "Active", "True", "InForce"
    )
    team.submit("second", queue="ruled")
    team.submit("circular", queue="ruled", annotations={"usher/after": "round"})
    team.submit("round", queue="ruled", annotations={"usher/after": "circular"})


def policy_outcome(team):
    lost, spent, begun, one = map(team.unique, ("lost", "spent", "begun", "one"))
    ruled = f'cluster_queue="{team.unique("ruled")}"'
    return {
        f'usher_policy_in_force{{kind="QueuePolicy", policy="{one}"}}': 1,
        f'usher_policy_users_at_limit{{policy="{one}", limit="running"}}': 1,
        f'usher_policy_held_workloads{{{ruled}, rule="per_user", policy="{one}"}}': 1,
        f'usher_policy_held_workloads{{{ruled}, rule="after_never"}}': 2,
        f'usher_budget_reset_time_seconds{{budget="{spent}"}} > bool time()': 1,
        "usher_reservation_end_time_seconds - usher_reservation_start_time_seconds": 3600,
        f'ALERTS{{alertname="UsherPolicyNotInForce", policy="{lost}", reason="TargetNotFound"}}': 1,
        'count(ALERTS{alertname="UsherPolicyNotInForce"})': 1,
        f'ALERTS{{alertname="UsherBudgetSpent", budget="{spent}", resource="cpu"}}': 1,
        f'ALERTS{{alertname="UsherReservationBlocked", reservation="{begun}"}}': 1,
        f'ALERTS{{alertname="UsherDependenciesCannotBeMet", {ruled}}}': 1,
        f'ALERTS{{alertname="UsherBudgetNearlySpent", budget="{team.unique("nearly")}"}}': 1,
        'count(ALERTS{alertname=~"UsherBudget.*"})': 2,
        'absent(ALERTS{alertname="UsherPoliciesNotListed"})': 1,
    }


def outcome(team):
    """What play() must come to, by query."""
    main, flavor = team.unique("main"), team.flavor()
    cq, lq = f'cluster_queue="{main}"', f'namespace="{team.name}", name="main"'
    top, cpu = f'cohort="{team.unique("top")}"', f'flavor="{flavor}", resource="cpu"'
    lender, stopped = (f'cluster_queue="{team.unique(name)}"' for name in ("lender", "stopped"))
    urgent = f'priority_class="{team.priority(10)}"'
    twins = {
        'pending_workloads{@, status="inadmissible", replica_role="leader"}': 1,
        'pending_workloads{@, status="active"}': 0,
        "reserving_active_workloads{@}": 2,
        "admitted_active_workloads{@}": 2,
        "finished_workloads{@}": 1,
        'finished_workloads_total{@, priority_class=""}': 1,
        'quota_reserved_workloads_total{@, priority_class=""}': 3,
        'admitted_workloads_total{@, priority_class=""}': 3,
        f"admitted_workloads_total{{@, {urgent}}}": 1,
        f'quota_reserved_wait_time_seconds_bucket{{@, {urgent}, le="10240"}}': 1,
        'admission_wait_time_seconds_count{@, priority_class=""}': 3,
        'ready_wait_time_seconds_count{@, priority_class=""}': 3,
        f"admitted_until_ready_wait_time_seconds_count{{@, {urgent}}}": 1,
        'evicted_workloads_total{@, reason="Preempted", underlying_cause=""}': 1,
    }
    return {
        **{"kueue_" + query.replace("@", cq): n for query, n in twins.items()},
        **{"kueue_local_queue_" + query.replace("@", lq): n for query, n in twins.items()},
        f'kueue_admission_wait_time_seconds_bucket{{{cq}, {urgent}, le="40960"}}': 1,
        f'kueue_evicted_workloads_once_total{{{cq}, reason="Preempted"}}': 1,
        f'kueue_pods_ready_to_evicted_time_seconds_count{{{cq}, reason="Preempted"}}': 1,
        f'kueue_workload_eviction_latency_seconds_count{{{cq}, reason="Preempted"}}': 1,
        f'kueue_preempted_workloads_total{{preempting_{cq}, reason="InClusterQueue"}}': 1,
        f'kueue_cluster_queue_status{{{cq}, status="active"}}': 1,
        f'kueue_cluster_queue_status{{{stopped}, status="pending"}}': 1,
        f'kueue_cluster_queue_info{{{cq}, parent_cohort=~".*-cohort", root_{top}}}': 1,
        f'kueue_cluster_queue_nominal_quota{{{lender}, {cpu}, cohort=~".*-cohort"}}': 1.5,
        f"kueue_cluster_queue_lending_limit{{{lender}, {cpu}}}": 1,
        f"kueue_cluster_queue_borrowing_limit{{{lender}, {cpu}}}": math.inf,
        f"kueue_cluster_queue_resource_reservation{{{cq}, {cpu}}}": 2.5,
        f"kueue_cluster_queue_resource_usage{{{cq}, {cpu}}}": 2.5,
        f'kueue_cluster_queue_resource_pending{{{cq}, resource="cpu"}}': 2,
        f"kueue_cluster_queue_weighted_share{{{cq}}} > bool 0": 1,
        f"kueue_local_queue_resource_usage{{{lq}, {cpu}}}": 2.5,
        f'kueue_local_queue_status{{{lq}, active="True"}}': 1,
        f'kueue_cohort_info{{{top}, parent_cohort="", root_{top}}}': 1,
        f"kueue_cohort_subtree_quota{{{top}, {cpu}}}": 3.5,
        f"kueue_cohort_subtree_resource_reservations{{{top}, {cpu}}}": 2.5,
        f"kueue_cohort_subtree_admitted_active_workloads{{{top}}}": 2,
        f"sum(kueue_cohort_subtree_admitted_workloads_total{{{top}}})": 4,
        'kueue_workload_creation_latency_seconds_count{job_kind="Job"} >= bool 5': 1,
        'kueue_admission_attempts_total{result="success"} >= bool 4': 1,
        f"usher_cluster_queue_weight{{{cq}}}": 1,
        f"usher_cluster_queue_usage_ratio{{{cq}}} > bool 0": 1,
        f"usher_cluster_queue_longest_wait_seconds{{{stopped}}} > bool 0": 1,
        'usher_api_requests_total{class="create", outcome="ok"} >= bool 5': 1,
        "usher_estimates_scored_total > bool 0": 1,
        "usher_recount_repairs_total": 0,
        "process_resident_memory_bytes > bool 1e6": 1,
        "abs(time() - process_start_time_seconds) < bool 3600": 1,
        f'sum(ALERTS{{alertname="UsherClusterQueueInactive", {stopped}}})': 1,
        'absent(ALERTS{alertname="UsherNotAdmitting"})': 1,
    }


def grafana_queries(dashboard):
    for variable in dashboard["templating"]["list"]:
        if found := re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]):
            yield f'{found[1]}{{{found[2]}!=""}}'
    for panel in dashboard["panels"]:
        for target in panel.get("targets", []):
            yield re.sub(r"\$\w+", lambda found: GRAFANA_VARIABLES[found[0]], target["expr"])


def test_prometheus_sees_what_happened_and_runs_every_shipped_query(team, monitoring, prometheus):
    play(team)
    play_policies(team, monitoring)
    prometheus.wait_until_ready()
    expected = outcome(team) | policy_outcome(team)

    def differences():
        seen = {query: prometheus.query(query) for query in expected}
        return {query: found for query, found in seen.items() if found != [expected[query]]}

    wait_for_value(differences, {})

    panels = list(
        grafana_queries(json.loads(monitoring.objects["ConfigMap"]["data"]["usher.json"]))
    )
    assert len(panels) > 20
    wait_for_value(lambda: [query for query in panels if not prometheus.query(query)], [])

    def rules():
        return [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]

    wait_for_value(lambda: {rule["health"] for rule in rules()}, {"ok"})
    named = set(METRIC.findall(" ".join(panels + [rule["query"] for rule in rules()])))
    assert named <= set(prometheus.get("label/__name__/values"))

    manual = (ROOT / "docs/metrics.md").read_text()
    for name in re.findall(r"^# TYPE (\w+)", monitoring.scrape(), re.MULTILINE):
        stem = re.sub(r"^(kueue|usher)_((local|cluster)_queue_|cohort_)?", "", name)
        assert f"{stem}`" in manual, name


def test_a_caller_without_a_token_or_the_right_gets_nothing(plane, usher, team, monitoring):
    team.create(ServiceAccount("user", team.name))
    port, forged = usher.ports["metrics"], {"X-Remote-User": "admin"}
    replies = [
        fetch(port),
        fetch(port, headers=forged),
        fetch(port, "not-a-token"),
        fetch(port, token_of(plane, team), forged),
    ]
    assert [status for status, _ in replies] == [401, 401, 401, 403]
    assert not any(METRIC.search(text) for _, text in replies)
    assert values(monitoring.scrape(), "kueue_build_info") == [1]


def test_a_reservation_is_not_usage_until_its_checks_pass(team, monitoring):
    check = Check(team, "check")
    scope = {"admissionMode": "UsageBasedAdmissionFairSharing"}
    team.queue(admissionChecksStrategy=strategy(check), admissionScope=scope)
    team.submit("job")

    def figures():
        text = monitoring.scrape()
        names = (
            "cluster_queue_resource_reservation",
            "cluster_queue_resource_usage",
            "admission_checks_wait_time_seconds_count",
        )
        assert values(text, "kueue_local_queue_admission_fair_sharing_usage", namespace=team.name)
        return [values(text, f"kueue_{name}", cluster_queue=team.unique("main")) for name in names]

    team.expect(job=RESERVED)
    wait_for_value(figures, [[1], [0], []])
    check.say("job", "Ready")
    wait_for_value(figures, [[1], [1], [1]])


def test_each_pod_that_is_ungated_is_timed(training_team, monitoring):
    team = training_team
    team.racks({"b1/r1/n1": 2})
    team.train("job", 2, {REQUIRED: RACK})
    labels = {"cluster_queue": team.unique("main"), "name": "kueue.x-k8s.io/topology"}
    name = "kueue_pod_scheduling_gate_removal_seconds_count"
    wait_for_value(lambda: values(monitoring.scrape(), name, is_group="false", **labels), [2])


def test_series_end_with_their_queue_or_its_selection(team, monitoring):
    queue = team.queue(cohortName=team.unique("cohort"))
    team.submit("job")
    team.expect(job=RUNNING)

    def mentioned():
        text = monitoring.scrape()
        names = (team.name, team.unique("main"), team.unique("cohort"))
        return [f'="{name}"' in text for name in names]

    wait_for_value(mentioned, [True, True, True])
    team.api.patch(LocalQueue("main", team.name), {"metadata": {"labels": {"quiet": "true"}}})
    wait_for_value(mentioned, [False, True, True])
    team.delete("job")
    team.api.delete(queue)
    wait_for_value(mentioned, [False, False, False])


def test_a_large_scrape_is_whole_for_each_of_many_callers(team, monitoring):
    """With this many queues it is rendered on a copy of the process."""
    queue = team.queue()
    for i in range(60):
        team.local_queue(queue, f"extra-{i}")

    def active(headers):
        text = monitoring.scrape(**headers)
        assert values(text, "process_open_fds")[0] > 10
        return values(text, "kueue_local_queue_status", namespace=team.name, active="True")

    wait_for_value(lambda: active({}), [1] * 61)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(active, [{}, {"Accept-Encoding": "gzip"}] * 3)) == [[1] * 61] * 6


@pytest.mark.config(
    {
        "leaderElection": {"leaderElect": False},
        "metrics": {"enableClusterQueueResources": False, "localQueueMetrics": {"enable": False}},
        "featureGates": {"MetricsForCohorts": False},
    }
)
def test_what_is_switched_off_is_left_out(team, monitoring):
    team.queue(cohortName=team.unique("cohort"))
    team.submit("job")
    labels = {"cluster_queue": team.unique("main"), "replica_role": "standalone"}
    name = "kueue_admitted_workloads_total"
    wait_for_value(lambda: values(monitoring.scrape(), name, **labels), [1])
    assert not re.search(r"^\w+_(local_queue|cohort|nominal)_", monitoring.scrape(), re.MULTILINE)
