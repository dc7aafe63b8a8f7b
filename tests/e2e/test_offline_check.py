"""usher check, and the command line itself.  Only the comparison with a server needs a cluster."""

import json
import subprocess

import pytest
import yaml

from tests.cluster.api import ApiError, Kind
from tests.cluster.control_plane import HAS_DRA
from tests.cluster.usher import ROOT

from .plugin import CONTROLS

pytestmark = pytest.mark.offline

HEAD = "apiVersion: kueue.x-k8s.io/v1beta2\n"
GROUPS = """\
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: f
      resources:
"""
QUOTA = GROUPS + "      - name: cpu\n        nominalQuota: 4\n"


def obj(kind, name, rest=""):
    return f"---\n{HEAD}kind: {kind}\nmetadata: {{name: {name}}}\n{rest}\n"


def queue(rest="", quota=QUOTA, name="q"):
    return obj("ClusterQueue", name, f"spec:\n  namespaceSelector: {{}}\n{quota}{rest}")


def spec(kind, text, name="x"):
    return obj(kind, name, f"spec: {text}")


def older(text):
    return text.replace("v1beta2", "v1beta1")


def policy(kind, text, target="{kind: ClusterQueue, name: q}"):
    """`text` is the rest of the spec, and may end with a mark."""
    fields, _, mark = text.partition(" #!")
    written = spec(kind, f"{{target: {target}, {fields}}}{mark and ' #!'}{mark}")
    return written.replace(HEAD, "apiVersion: policy.usher/v1\n")


WINDOW = "start: '2099-01-05T09:00:00+01:00', duration: 1w"
FLAVOR = obj("ResourceFlavor", "f")
PROVISIONING = "controllerName: kueue.x-k8s.io/provisioning-request"
CONFIG_REF = "apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig"


def request_config(rest, annotation=""):
    """Either argument may end with a mark."""
    metadata = f"metadata:\n  name: config\n  annotations:\n    {annotation}\n"
    fields = f"spec:\n  provisioningClassName: queued-provisioning.gke.io\n  {rest}\n"
    return f"---\n{HEAD}kind: ProvisioningRequestConfig\n{metadata}{fields}"


def device_object(kind, rest):
    return obj(kind, "x", rest).replace(HEAD, "apiVersion: resource.k8s.io/v1\n")


def claim_template(request):
    requests = f"spec:\n  spec:\n    devices:\n      requests:\n      - {request}"
    return device_object("ResourceClaimTemplate", requests)


def selectors(expression):
    return f"selectors: [{{cel: {{expression: {json.dumps(expression)}}}}}]"


# Each marks the line to blame with "#!" and a part of the message.
REFUSED = [
    older(queue("  cohortName: lab #! cohortName: unknown field")),
    older(queue("        lendingLimit: 5 #! less than or equal to\n  cohort: lab")),
    queue("  queingStrategy: StrictFIFO #! did you mean queueingStrategy?"),
    queue("  queueingStrategy: strictfifo #! did you mean StrictFIFO?"),
    queue("  cohort: lab #! did you mean cohortName?"),
    queue("  withinClusterQueue: Never #! did you mean preemption.withinClusterQueue?"),
    queue("  cohortName: Lab_1 #! lower case"),
    queue("  cohortName: 7 #! put it in quotes"),
    queue("  preemption: [Never] #! must be a map"),
    queue("  fairSharing: {weight: 0.5} #! write a fraction in quotes"),
    queue("        lendingLimit: 1 #! without spec.cohortName"),
    queue("        borrowingLimit: 1 #! without spec.cohortName"),
    queue("        lendingLimit: 5 #! less than or equal\n  cohortName: lab"),
    queue("  preemption: {borrowWithinCohort: {policy: LowerPriority}} #! other than Never"),
    queue("  flavorFungibility: {preference: PreemptionOverBorrowing} #! TryNextFlavor"),
    queue(quota=GROUPS + "      - name: cpu #! nominalQuota: is required"),
    queue(quota=GROUPS + "      - {name: cpu, nominalQuota: 8GB} #! must be a quantity"),
    queue(quota=GROUPS + "      - {name: cpu, nominalQuota: -1} #! greater than or equal to 0"),
    queue(quota=GROUPS + "      - {name: memory, nominalQuota: 1Gi} #! coveredResources[0]"),
    queue("    - {name: f, resources: [{name: cpu, nominalQuota: 1}]} #! is already on line"),
    obj("Cohort", "x, annotations: {usher/min-runtime: soon}").replace("}}", "}} #! a duration"),
    obj("Cohort", "x, label: {a: b}").replace("}}", "}} #! did you mean labels?"),
    obj("Cohort", "X").replace("}", "} #! lower case"),
    policy("QueuePolicy", "perUsr: {running: 1} #! did you mean perUser?"),
    policy("QueuePolicy", "running: 1 #! did you mean perUser.running?"),
    policy("QueuePolicy", "perUser: {} #! must set perUser"),
    policy("QueuePolicy", "aging: {add: 1, every: 500ms} #! at least 1s"),
    policy("QueuePolicy", "priority: {max: 1} #! ClusterQueue or Cohort", "{kind: User, name: a}"),
    policy("Budget", "hours: {cpu: 1} #! only a LocalQueue", "{kind: User, name: a, namespace: b}"),
    policy("Budget", "hours: {cpu: 1}, period: month #! did you mean Month?"),
    policy("Budget", "hours: {cpu: 5h} #! must be a quantity"),
    policy("Budget", "hours: {cpu: -0.5} #! greater than or equal to 0"),
    policy("Reservation", "start: '2099-01-05T09:00:00', duration: 1h #! with its offset"),
    policy("Reservation", f"{WINDOW}, resources: {{cpu: 0}} #! greater than 0"),
    policy("Reservation", f"{WINDOW}, resources: {{}} #! at least 1"),
    policy("Reservation", f"{WINDOW}, reason: {'a' * 257} #! at most 256"),
    request_config("", "usher/provisioning-timeout: soon #! a duration above 0"),
    request_config("", "usher/provisioning-timeout: 0s #! such as 30m"),
    request_config("parameters: {maxRunDurationSeconds: 600} #! must be a string"),
    older(request_config("backoffLimitCount: 1 #! did you mean retryStrategy.backoffLimitCount?")),
    spec("ProvisioningRequestConfig", "{} #! provisioningClassName: is required"),
    obj("WorkloadPriorityClass", "x", "value: '10' #! without quotes"),
    spec("ResourceFlavor", "{nodeLabels: {gpu: true}} #! put it in quotes"),
    spec("ResourceFlavor", "{topologyName: t} #! nodeLabels"),
    spec("ResourceFlavor", "{tolerations: [{value: a}]} #! must be Exists"),
    spec("ResourceFlavor", "{tolerations: [{operator: Exists, value: a}]} #! does not go with"),
    spec("ResourceFlavor", "{tolerations: [{key: a, tolerationSeconds: 1}]} #! NoExecute"),
    spec("Topology", "{levels: []} #! at least 1"),
    spec("Topology", "{levels: [{nodeLabel: a}, {nodeLabel: a}]} #! already a level"),
    spec("Topology", "{levels: [{nodeLabel: kubernetes.io/hostname}, {nodeLabel: a}]} #! last"),
]

JOB = """---
apiVersion: batch/v1
kind: Job
metadata:
  name: j
  labels:
    kueue.x-k8s.io/queue-name: """
NAMESPACE = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: a}}\n"

USELESS = [
    older(queue("  admissionChecks:\n  - absent #! absent")),
    obj("ClusterQueue", "q", "spec: #! admits nothing\n" + QUOTA),
    obj("ClusterQueue", "q", "spec: {namespaceSelector: {}} #! lists no flavor"),
    queue().replace("name: f", "name: gone #! have no ResourceFlavor"),
    queue().replace("cpu]", "cpus]").replace("name: cpu", "name: cpus #! did you mean cpu?"),
    queue().replace("cpu", "memory").replace(": 4", ": 4 #! is in bytes"),
    queue("  admissionChecksStrategy: {admissionChecks: [{name: c}]} #! have no AdmissionCheck"),
    queue("  preemption: {reclaimWithinCohort: Any} #! without a cohortName"),
    queue("  preemption: {borrowWithinCohort: {maxPriorityThreshold: 1}} #! policy is Never"),
    queue("  flavorFungibility: {whenCanPreempt: MayStopSearch} #! two flavors"),
    queue("  fairSharing: {weight: 2} #! in no cohort"),
    queue("        borrowingLimit: 1 #! nobody else\n  cohortName: lab"),
    queue("  cohortName: resarch #! did you mean research?") + obj("Cohort", "research"),
    queue(name="main") + spec("LocalQueue", "{clusterQueue: mian} #! did you mean main?"),
    spec("LocalQueue", "{} #! leads nowhere"),
    queue().replace("{}", "{matchLabels: {team: b}}")
    + NAMESPACE
    + spec("LocalQueue", "{clusterQueue: q} #! leaves out namespace a", "x, namespace: a"),
    queue() + spec("LocalQueue", "{clusterQueue: q}") + JOB + "other #! have no LocalQueue",
    spec("ResourceFlavor", "{topologyName: t, nodeLabels: {a: b}} #! have no Topology"),
    spec("Cohort", "{parentName: b} #! a -> b -> a", "a")
    + spec("Cohort", "{parentName: a}", "under")
    + spec("Cohort", "{parentName: a} #! b -> a -> b", "b"),
    obj("Cohort", "x, annotations: {usher/backfill: 'true'}").replace("}}", "}} #! ClusterQueue"),
    obj("Cohort", "x, annotations: {usher/min-runtme: 1m}").replace("}}", "}} #! did you mean"),
    policy("Budget", 'hours: {cpu: 0.5} #! these files have no ClusterQueue "q"'),
    queue() + policy("Budget", "hours: {cpus: 1} #! did you mean cpu?"),
    queue() + policy("Reservation", f"{WINDOW}, resources: {{cpu: 5}} #! quota of 4"),
    queue()
    + policy("Reservation", "start: 2001-01-01T00:00Z, duration: 2d #! ended at 2001-01-03"),
    spec("AdmissionCheck", f"{{{PROVISIONING}}} #! never turns active"),
    request_config("")
    + spec(
        "AdmissionCheck",
        f"{{{PROVISIONING}, parameters: {{{CONFIG_REF}, name: confg}}}} #! did you mean config?",
    ),
    spec("AdmissionCheck", "{controllerName: kueue.x-k8s.io/multikueue}")
    + queue("  admissionChecksStrategy: {admissionChecks: [{name: x}]} #! the queue inactive"),
    request_config("managedResources: [gpu] #! did you mean nvidia.com/gpu?"),
    request_config("", "usher/provisioning-timout: 1h #! did you mean usher/provisioning-timeout?"),
    obj("Cohort", "x, annotations: {usher/provisioning-timeout: 1h}").replace(
        "}}", "}} #! only on a ProvisioningRequestConfig"
    ),
    claim_template("{name: a, exactly: {deviceClassName: c, adminAccess: true}} #! be charged"),
    claim_template("{name: a, exactly: {deviceClassName: c}}")
    + JOB
    + """main
spec:
  template:
    spec:
      resourceClaims:
      - {name: a, resourceClaimTemplateName: x}
      - {name: b, resourceClaimTemplateName: other} #! have no ResourceClaimTemplate
      - {name: c, resourceClaimName: shared} #! use resourceClaimTemplateName
""",
    FLAVOR.replace("}", "} #! also defined at"),
    """---
apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    kueue.x-k8s.io/podset-required-topology: rack #! in spec.template.metadata.annotations
    usher/colour: red #! means nothing to Usher
""",
    """---
apiVersion: v1
kind: Pod
metadata:
  labels:
    kueue.x-k8s.io/queue: main #! did you mean kueue.x-k8s.io/queue-name?
""",
]


def run(binary, *args, stdin=b""):
    result = subprocess.run([binary, *args], input=stdin, capture_output=True, check=False)
    out, err = result.stdout.decode(), result.stderr.decode()
    assert "Sanitizer" not in err
    assert not CONTROLS.search(out + err)
    return result.returncode, out, err


def expect_findings(binary, text, severity, *flags):
    status, out, _ = run(binary, "check", "-f", "-", "-ojson", *flags, stdin=text.encode())
    found = [each for each in json.loads(out)["findings"] if each["severity"] == severity]
    marks = {
        number: line.split("#! ")[1]
        for number, line in enumerate(text.splitlines(), 1)
        if "#!" in line
    }
    assert status == (severity != "note")
    assert {each["line"] for each in found} == set(marks), out
    for number, part in marks.items():
        assert any(part in f"{f['field']}: {f['message']}" for f in found if f["line"] == number), (
            out
        )


def mark_of(text):
    return text.split("#! ")[1].splitlines()[0]


@pytest.mark.parametrize("text", REFUSED, ids=mark_of)
def test_an_error_has_its_line(binary, text):
    expect_findings(binary, text + "\n" + FLAVOR, "error")


@pytest.mark.parametrize("text", USELESS, ids=mark_of)
def test_a_warning_has_its_line(binary, text):
    expect_findings(binary, FLAVOR + text, "warning")


BAD_SELECTOR = selectors("device.driver ==")
REFUSED_DEVICES = [
    device_object("DeviceClass", f"spec: {{{BAD_SELECTOR}}} #! is not a valid selector"),
    claim_template(
        f"{{name: a, firstAvailable: [{{name: b, deviceClassName: c, {BAD_SELECTOR}}}]}}"
        " #! firstAvailable[0].selectors[0]"
    ),
    claim_template("{name: a, deviceClassName: c} #! either exactly or firstAvailable"),
]
DEVICE_MAPPINGS = ROOT / "config/examples/devices/config.yaml"


@pytest.mark.parametrize("text", REFUSED_DEVICES, ids=mark_of)
def test_an_error_in_a_request_for_devices_has_its_line(binary, text):
    expect_findings(binary, text, "error")


def test_a_selector_outside_the_subset_is_a_note(binary):
    unknown = selectors("device.driver.split('.').map(part, part.size()).sum() > 3")
    text = device_object("DeviceClass", f"spec: {{{unknown}}} #! it charges the most")
    expect_findings(binary, text + device_object("ResourceSlice", "spec: {}"), "note")


def test_classes_and_quota_are_compared_with_the_device_class_mappings(binary, tmp_path):
    clean = "Checked 6 objects and a Configuration: nothing to mend.\n"
    assert run(binary, "check", "-f", DEVICE_MAPPINGS.parent) == (0, clean, "")

    misspelt = "{name: a, exactly: {deviceClassName: gpu.exmple.com}} #! did you mean gpu.example"
    expect_findings(binary, claim_template(misspelt), "warning", "-f", DEVICE_MAPPINGS)

    uncovered = (queue() + FLAVOR).encode()
    status, out, _ = run(binary, "check", "-f", "-", "-f", DEVICE_MAPPINGS, stdin=uncovered)
    assert status == 1
    assert f"{DEVICE_MAPPINGS}:7: warning: Configuration: resources.deviceClassMappings[0]" in out

    # Without the mapping, this name would be taken for a mistake.
    (tmp_path / "config.yaml").write_text(
        DEVICE_MAPPINGS.read_text().replace("example.com/gpu", "gpu")
    )
    short = (queue().replace("cpu", "gpu") + FLAVOR).encode()
    assert run(binary, "check", "-f", "-", "-f", tmp_path / "config.yaml", stdin=short)[0] == 0


def test_a_real_server_refuses_the_errors_and_accepts_the_warnings(api, usher):
    def accepts(each):
        namespace = "default" if each["kind"] in ("LocalQueue", "ResourceClaimTemplate") else None
        each["metadata"]["namespace"] = namespace
        path = Kind(each["apiVersion"], each["kind"]).path(namespace)
        try:
            api.call("POST", f"{path}?dryRun=All&fieldValidation=Strict", each)
        except ApiError as error:
            assert error.status in (400, 403, 422), error
            return False
        return True

    refused = REFUSED + (REFUSED_DEVICES if HAS_DRA else [])
    assert [text for text in refused if accepts(yaml.safe_load(text))] == []
    legal = [each for text in USELESS for each in yaml.safe_load_all(text)]
    legal = [each for each in legal if each["apiVersion"].startswith(("kueue", "policy"))]
    assert [each for each in legal if not accepts(each)] == []


def test_every_file_in_config_is_clean(binary):
    paths = [*(ROOT / "config").rglob("*.yaml"), ROOT / "config/examples/lab"]
    assert len(paths) > 5
    policies = ROOT / "config/examples/simulate/policies.yaml"  # For the queues beside it.
    for path in [each.parent if each == policies else each for each in paths]:
        status, out, _ = run(binary, "check", "-f", path)
        assert (status, out.count("\n")) == (0, 1), out


def test_no_value_of_a_wrong_shape_stops_the_check(binary):
    def damaged(value):
        """Each way to replace one part of `value`."""
        yield from (None, [], {}, "", 1e300, [None], {"name": 1})
        if isinstance(value, dict):
            yield from (value | {key: new} for key in value for new in damaged(value[key]))
        elif isinstance(value, list) and value:
            yield from ([new, *value[1:]] for new in damaged(value[0]))

    examples = [
        ROOT / "config/examples" / name
        for name in (
            "topology.yaml",
            "backfill.yaml",
            "policies.yaml",
            "provisioning.yaml",
            "devices/job.yaml",
        )
    ]
    objects = [each for path in examples for each in yaml.safe_load_all(path.read_text())]
    text = json.dumps([new for each in objects for new in damaged(each)])
    status, out, err = run(binary, "check", "-f", "-", stdin=text.encode())
    assert (status, err) == (1, "")
    assert out.splitlines()[-1].startswith("Checked ")


def test_files_and_lists_are_checked_together(binary, tmp_path):
    queues, rest = tmp_path / "queues.yaml", tmp_path / "more" / "rest.json"
    queues.write_bytes(b"\xef\xbb\xbf" + queue().replace("\n", "\r\n").encode())
    items = list(yaml.safe_load_all(FLAVOR + spec("LocalQueue", "{clusterQueue: q}")))
    rest.parent.mkdir()
    rest.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))

    status, out, _ = run(binary, "check", "-f", queues)
    assert status == 1
    assert f"{queues}:10: warning: ClusterQueue q: spec.resourceGroups[0].flavors[0].name" in out
    assert run(binary, "check", "--partial", "-f", queues)[0] == 0
    clean = (0, "Checked 3 objects: nothing to mend.\n", "")
    assert run(binary, "check", "-f", queues, "-f", rest) == clean
    assert run(binary, "check", "-R", "-f", tmp_path) == clean


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a: b\n\tc: d", ":2: error: "),
        ("# Nothing.", "has no objects"),
        ("- 1", ":1: error: expected a Kubernetes object"),
        (obj("ClusterQeue", "q"), "did you mean ClusterQueue?"),
        (NAMESPACE.replace("Namespace", "namespace"), "did you mean Namespace?"),
        (obj("WorkloadPriorityClass", "x", "value: 3000000000"), "at most 2147483647"),
        (FLAVOR.replace("v1beta2", "v2"), ":2: error: "),
        (JOB + "Not_A_Name", ":7: error: Job j: metadata.labels[kueue.x-k8s.io/queue-name]"),
        (obj("Cohort", '"\\e[2J\\u009b"', '"\\e[H": 1'), r"\u001b[2J\u009b"),
        ("apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\nhelth: {}", ":3: error"),
    ],
)
def test_a_bad_file_is_a_finding(binary, tmp_path, text, expected):
    (tmp_path / "f.yaml").write_text(text)
    status, out, _ = run(binary, "check", "-f", tmp_path / "f.yaml")
    assert status == 1
    assert expected in out


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (["pendng"], "did you mean pending?"),
        (["pending", "--contxt=a"], "did you mean --context?"),
        (["pending", "-o", "xml"], "wide|name|json|yaml"),
        (["pending", "-n"], "a value must follow"),
        (["pending", "extra"], "unexpected argument"),
        (["explain"], "missing the argument"),
        (["explain", "a", "b"], "unexpected argument"),
        (["usage", "--since", "week"], "like 36h or 7d"),
        (["check"], "-f"),
    ],
)
def test_a_wrong_command_line_is_refused_before_any_request(binary, args, expected):
    status, out, err = run(binary, *args)
    assert (status, out) == (2, "")
    assert expected in err


@pytest.mark.parametrize(
    ("line", "expected"),
    [("usher ex", "explain export"), ("usher pending --output=y", "yaml"), ("usher check -f ", "")],
)
def test_the_bash_script_completes(binary, line, expected):
    script = """source <("$0" completion bash); COMP_LINE=$1 COMP_POINT=${#1}
                _usher "$0"; echo "${COMPREPLY[*]}" """
    assert run("bash", "-c", script, binary, line)[1] == expected + "\n"
