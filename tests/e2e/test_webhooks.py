"""What kubectl shows when Usher refuses an object, or has doubts about it."""

import base64
import json
import socket
import ssl

import pytest

from tests.cluster.api import ApiError
from tests.cluster.kinds import ClusterQueue, Cohort, ResourceFlavor, Workload
from tests.cluster.process import LOOPBACK
from tests.cluster.wait import wait_for

from .team import PRIORITY, QUEUE, RUNNING, TIME_LIMIT, WAITING, K, container, group

pytestmark = [pytest.mark.together, pytest.mark.main]

REQUIRED, PREFERRED, UNCONSTRAINED, SLICE = (
    f"{K}podset-{mode}-topology"
    for mode in ("required", "preferred", "unconstrained", "slice-required")
)
SIZE, LAYERS, GROUP = K + "podset-slice-size", f"{SLICE}-constraints", K + "podset-group-name"


@pytest.fixture
def kubectl(plane, usher_log):
    """Returns kubectl's standard error, having checked whether it `succeeds`."""

    def run(*args, obj=None, succeeds):
        result = plane.kubectl(*args, stdin=json.dumps(obj), check=False)
        assert (result.returncode == 0) == succeeds, result.stderr
        return result.stderr

    return run


@pytest.fixture
def refusal(kubectl):
    return lambda obj: kubectl("create", "--dry-run=server", "-f", "-", obj=obj, succeeds=False)


@pytest.fixture
def warnings(kubectl):
    return lambda obj: kubectl("create", "-f", "-", obj=obj, succeeds=True)


def test_a_queued_job_is_suspended_as_it_is_created(team):
    team.queue({"cpu": 0})
    assert team.submit("job", suspend=False)["spec"]["suspend"] is True
    team.expect(job=WAITING)
    assert team.pods("job") == []


def test_a_job_in_order_gets_no_warning(team, warnings):
    team.priority(1)
    team.queue()
    assert warnings(team.manifest("job", priority=1)) == ""


def test_a_missing_queue_gets_a_warning_that_names_those_that_exist(team, new_team, warnings):
    new_team().queue(name="foreign")
    team.queue(name="gpus")
    team.queue(name="cpus")
    warning = warnings(team.manifest("job", queue="gpu-typo"))
    assert warning.startswith("Warning:")
    assert all(name in warning for name in ("gpu-typo", "gpus", "cpus"))
    assert "foreign" not in warning
    team.expect_reason("job", "LocalQueue gpu-typo doesn't exist")


def test_the_warning_says_when_the_name_is_a_cluster_queues(team, warnings):
    team.queue()
    assert "ClusterQueue" in warnings(team.manifest("job", queue=team.unique("main")))


def test_a_mistyped_priority_class_gets_a_warning_and_an_event(team, warnings):
    team.queue()
    assert "hihg" in warnings(team.manifest("job", labels={PRIORITY: "hihg"}))
    job = team.job("job")
    event = wait_for(
        lambda: [each for each in team.events(job) if "hihg" in each["message"]], "the event"
    )
    assert event[0]["type"] == "Warning"


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"queue": "Not_A_Name"}, QUEUE),
        ({"labels": {TIME_LIMIT: "0"}}, TIME_LIMIT),
        ({"labels": {TIME_LIMIT: "1h"}}, TIME_LIMIT),
        ({"annotations": {K + "job-min-parallelism": "4"}}, "job-min-parallelism"),
        ({"annotations": {K + "job-min-parallelism": "some"}}, "job-min-parallelism"),
    ],
)
def test_a_bad_label_or_annotation_is_refused_by_name(team, refusal, options, field):
    assert field in refusal(team.manifest("job", pods=4, **options))


def layers(*pairs):
    return {LAYERS: json.dumps([{"topology": level, "size": size} for level, size in pairs])}


@pytest.mark.parametrize(
    ("annotations", "message"),
    [
        ({REQUIRED: "rack", PREFERRED: "rack"}, "more than one topology annotation"),
        ({REQUIRED: "not a label"}, "not a label"),
        ({UNCONSTRAINED: "yes"}, "must be a boolean value"),
        ({SLICE: "rack", SIZE: "two"}, "must be a numeric value"),
        ({SLICE: "rack", SIZE: "0"}, "must be greater than or equal to 1"),
        ({SLICE: "rack", SIZE: "9"}, "must not be greater than pod set count 8"),
        ({SLICE: "rack"}, f"must be set when '{SLICE}' is specified"),
        ({SIZE: "2"}, f"may not be set when '{SLICE}' is not specified"),
        ({SLICE: "rack", SIZE: "2"} | layers(("rack", 2)), "may not be set when"),
        ({LAYERS: "rack=2"}, "must be a valid JSON array"),
        (layers(), "between 1 and 3 entries"),
        (layers(("a", 8), ("b", 4), ("c", 2), ("d", 1)), "between 1 and 3 entries"),
        (layers(("rack", 16)), "must not be greater than pod set count 8"),
        (layers(("rack", 4), ("rack", 2)), "also at index 0"),
        (layers(("rack", 4), ("host", 3)), "must evenly divide the parent layer size 4"),
        ({REQUIRED: "rack", GROUP: "7"}, "must not be a number"),
        ({GROUP: "pair"}, "may not be set when neither"),
        ({REQUIRED: "rack", GROUP: "pair", SLICE: "host", SIZE: "2"}, "may not be set when"),
    ],
)
def test_bad_topology_annotations_are_refused(team, annotations, message):
    with pytest.raises(ApiError) as refused:
        team.submit("job", pods=8, pod_annotations=annotations)
    assert "spec.template.metadata.annotations" in str(refused.value)
    assert message in str(refused.value)


def test_sound_topology_annotations_are_accepted(training_team, warnings):
    training_team.racks({}, levels=("example.com/block", "rack", "host"))
    annotations = {REQUIRED: "example.com/block"} | layers(("rack", 4), ("host", 2))
    assert warnings(training_team.manifest("job", pods=8, pod_annotations=annotations)) == ""


@pytest.mark.parametrize(
    ("change", "label"),
    [
        (f"{QUEUE}=other", QUEUE),
        (f"{QUEUE}-", QUEUE),
        (f"{PRIORITY}-", PRIORITY),
        (f"{TIME_LIMIT}=9999", TIME_LIMIT),
    ],
)
def test_a_running_job_cannot_slip_out_of_its_terms(team, kubectl, change, label):
    team.queue()
    team.submit("job", priority=1, labels={TIME_LIMIT: "600"})
    team.expect(job=RUNNING)
    command = ["label", "--overwrite", "-n", team.name, "job/job"]
    assert label in kubectl(*command, change, succeeds=False)
    assert kubectl(*command, "note=harmless", succeeds=True) == ""


def cpu(quota, **limits):
    return [group({"flavor": {"cpu": {"nominalQuota": quota, **limits}}})]


@pytest.mark.parametrize(
    ("kind", "spec", "field"),
    [
        (ClusterQueue, {"resourceGroups": cpu("-1")}, "nominalQuota"),
        (ClusterQueue, {"resourceGroups": cpu(1, borrowingLimit=1)}, "borrowingLimit"),
        (
            ClusterQueue,
            {"resourceGroups": cpu(1, lendingLimit=2), "cohortName": "c"},
            "lendingLimit",
        ),
        (ClusterQueue, {"resourceGroups": cpu(1) + cpu(1)}, "resourceGroups[1]"),
        (
            ClusterQueue,
            {"resourceGroups": [cpu(1)[0] | {"coveredResources": ["memory"]}]},
            "resources[0].name",
        ),
        (
            ClusterQueue,
            {"namespaceSelector": {"matchExpressions": [{"key": "a", "operator": "In"}]}},
            "namespaceSelector",
        ),
        (ClusterQueue, {"queueingStrategy": "LIFO"}, "queueingStrategy"),
        (Cohort, {"resourceGroups": cpu(1, borrowingLimit=1)}, "borrowingLimit"),
        (ResourceFlavor, {"nodeLabels": {"not a label": "x"}}, "nodeLabels"),
    ],
)
def test_a_bad_queue_object_is_refused_with_its_field(refusal, kind, spec, field):
    assert field in refusal(kind("bad", spec=spec))


def test_a_workload_with_a_negative_request_is_refused(team, refusal):
    pod_set = {"template": {"spec": {"containers": [container({"cpu": "-1"})]}}}
    assert "cpu" in refusal(Workload("bad", team.name, spec={"podSets": [pod_set]}))


def test_the_certificate_names_the_service_and_outlives_a_restart(api, usher):
    def bundles():
        kinds = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
        hooks = [hook for kind in kinds for hook in api.get(usher.manifest(kind))["webhooks"]]
        return {hook["clientConfig"].get("caBundle") for hook in hooks}

    def served(bundle):
        tls = ssl.create_default_context(cadata=base64.b64decode(bundle).decode())
        with (
            socket.create_connection((LOOPBACK, usher.ports["webhook"])) as plain,
            tls.wrap_socket(plain, server_hostname="kueue-webhook-service.kueue-system.svc") as s,
        ):
            return s.getpeercert(binary_form=True)

    (bundle,) = bundles()
    certificate = served(bundle)
    stored = base64.b64decode(api.get(usher.manifest("Secret"))["data"]["tls.crt"]).decode()
    assert ssl.DER_cert_to_PEM_cert(certificate) in stored
    usher.restart()
    assert (bundles(), served(bundle)) == ({bundle}, certificate)
