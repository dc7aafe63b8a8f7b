"""Ray, Kubeflow, AppWrapper, and the kind that docs/kinds.md adds, with the test as operator.

With $PEER_CRDS, the projects' published CRDs take the place of schemaless ones.
"""

import contextlib
import json
import os
import re
import subprocess

import pytest
import yaml

from tests.cluster import cluster, crds
from tests.cluster.api import MERGE_PATCH, ApiError, Kind, collection_path, is_true, object_path
from tests.cluster.kinds import (
    AdmissionCheck,
    ClusterQueue,
    Job,
    JobSet,
    Node,
    Pod,
    PriorityClass,
    RayCluster,
    Topology,
    Workload,
)
from tests.cluster.nodes import timestamp
from tests.cluster.usher import ROOT, Usher, merged
from tests.cluster.wait import wait_for, wait_for_value

from .operators import EXAMPLES, OPERATORS, conditions
from .team import QUEUE, K, Team, amount, group, verdict
from .test_offline_check import run
from .training import GATE, HOST, NOBODY

BY_EXAMPLE = {operator.example: operator for operator in OPERATORS}
TrainJob = Kind("trainer.kubeflow.org/v1alpha1", "TrainJob")
STRICT = "?fieldValidation=Strict"


def dig(obj, path):
    for key in path.split("."):
        obj = obj.get(key, {})
    return obj


def find_all(value, key):
    """The values of `key`, at any depth."""
    if isinstance(value, dict):
        yield from [value[key]] if key in value else []
        value = list(value.values())
    for part in value if isinstance(value, list) else []:
        yield from find_all(part, key)


@pytest.fixture(scope="module")
def overlay(tmp_path_factory):
    """The three files of the manual, as they stand there."""
    directory = tmp_path_factory.mktemp("overlay")
    page = (ROOT / "docs/kinds.md").read_text()
    for name, text in re.findall(r"^`(\w+\.yaml)` .*?```yaml\n(.*?)```", page, re.M | re.S):
        (directory / name).write_text(text.replace("../usher", os.path.relpath(ROOT, directory)))
    return directory


@pytest.fixture(scope="module")
def manager(spare_plane, binary, overlay):
    """JobSet is off."""
    kinds = [Kind.of(operator.manifest()) for operator in OPERATORS]
    crds.install(spare_plane.api, [*kinds, TrainJob, JobSet])
    names = [f"{kind.api_version.split('/')[0]}/{kind.name.lower()}" for kind in kinds]
    settings = {"integrations": {"frameworks": ["batch/job", *names]}}
    with cluster.running(Usher(spare_plane, binary, overlay=overlay), settings) as usher:
        yield usher
        usher.check()


@pytest.fixture
def bare(spare_plane, manager):
    return Team(spare_plane.api, nodes=None)


def example(team, name, **spec):
    patch = {"metadata": {"namespace": team.name}, "spec": spec}
    return merged(BY_EXAMPLE[name].manifest(), patch)


def child_of(team, owner, kind):
    """Operators copy their job's labels, the queue's among them."""
    metadata = owner["metadata"]
    name = f"{metadata['name']}-{kind.name.lower()}"
    child = team.manifest(name) if kind == Job else example(team, "raycluster")
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    reference |= {key: metadata[key] for key in ("name", "uid")}
    own = {"name": name, "namespace": metadata["namespace"], "ownerReferences": [reference]}
    return merged(child, {"metadata": own})


class Play:
    """One job of every kind, side by side."""

    def __init__(self, team):
        self.team, self.api, self.children = team, team.api, []
        self.jobs = {}
        for operator in OPERATORS:
            job = operator.manifest()
            self.jobs[operator.example] = self.api.call("POST", collection_path(job) + STRICT, job)

    def workloads(self):
        """By example."""
        found = self.api.items(Workload, "frameworks")
        return {each["metadata"]["name"].split("-")[0]: each for each in found}

    def state(self, name, workload):
        spec = self.api.get(self.jobs[name])["spec"]
        status = (workload or {}).get("status", {})
        return {
            "suspended": dig(spec, BY_EXAMPLE[name].suspend),
            "placed": sum("kubernetes.io/os" in each for each in find_all(spec, "nodeSelector")),
            "quota": "admission" in status and not is_true(workload, "Finished"),
        }

    def expect(self, running, holding):
        """Waits until all jobs are `running` or none is, and just those in `holding` have quota.

        These jobs have no pods, so they lose their flavor's selector as they lose their quota.
        """
        wanted = {
            each.example: {
                "suspended": not running,
                "placed": len(each.pod_sets) if each.example in holding else 0,
                "quota": each.example in holding,
            }
            for each in OPERATORS
        }

        def probe():
            workloads = self.workloads()
            return {name: self.state(name, workloads.get(name)) for name in self.jobs}

        wait_for_value(probe, wanted)

    def expect_verdicts(self, kind, status, reason, names=BY_EXAMPLE):
        def probe():
            workloads = self.workloads()
            return {name: verdict(workloads.get(name), kind) for name in names}

        wait_for_value(probe, dict.fromkeys(names, (status, reason)))

    def report(self, phase):
        for name, job in self.jobs.items():
            if status := getattr(BY_EXAMPLE[name], phase):
                path = object_path(job, "status") + STRICT
                self.api.call("PATCH", path, {"status": status}, MERGE_PATCH)

    def create_children(self):
        for name, job in self.jobs.items():
            for kind in BY_EXAMPLE[name].children:
                self.children.append(self.api.create(child_of(self.team, job, kind)))
                assert not self.children[-1]["spec"].get("suspend")
                if kind == RayCluster:
                    running = {"status": BY_EXAMPLE["raycluster"].running}
                    self.api.patch(self.children[-1], running, "status")

    def delete_children(self):
        while self.children:
            self.api.delete(self.children.pop())


def test_every_kind_queues_starts_is_evicted_outlives_a_restart_and_finishes(
    spare_plane, manager, bare, binary
):
    api, queue, everyone = bare.api, ClusterQueue("frameworks"), set(BY_EXAMPLE)
    spare_plane.kubectl("apply", "-f", EXAMPLES / "queues.yaml")
    api.patch(queue, {"spec": {"stopPolicy": "Hold"}})
    bare.expect_verdict(queue, "Active", "False", "Stopped")

    def plugin(*args):
        command = [binary, *args, "-n", "frameworks"]
        env = os.environ | spare_plane.variables()
        return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout

    play = Play(bare)
    assert all(dig(play.jobs[each.example]["spec"], each.suspend) is True for each in OPERATORS)
    play.expect_verdicts("QuotaReserved", "False", "Inadmissible")
    play.expect(running=False, holding=())
    for name, workload in play.workloads().items():
        counts = [(each["name"], each["count"]) for each in workload["spec"]["podSets"]]
        assert counts == list(BY_EXAMPLE[name].pod_sets.items())
    assert "ClusterQueue frameworks" in plugin("explain", "rayjob/tune")

    api.patch(queue, {"spec": {"stopPolicy": "None"}})
    play.expect(running=True, holding=everyone)
    for name, workload in play.workloads().items():
        usages = find_all(workload["status"]["admission"], "resourceUsage")
        assert sum(amount(each["cpu"]) for each in usages) == BY_EXAMPLE[name].cpus, name
    play.expect_verdicts("PodsReady", "False", "WaitForStart")
    play.create_children()
    play.report("running")

    urgent = bare.manifest("urgent", {"cpu": 64}, priority=1)
    urgent = api.create(merged(urgent, {"metadata": {"namespace": "frameworks"}}))
    play.expect(running=False, holding=everyone)
    play.expect_verdicts("Evicted", "True", "Preempted")
    manager.kill()
    manager.start(manager.settings)
    bare.settle()
    play.expect(running=False, holding=everyone)
    assert len(api.items(Workload, "frameworks")) == len(OPERATORS) + 1

    play.report("stopped")
    parents = {each.example for each in OPERATORS if each.children}
    play.expect(running=False, holding=parents)
    assert api.get(urgent)["spec"]["suspend"]
    play.delete_children()
    play.expect(running=False, holding=())
    wait_for(lambda: not api.get(urgent)["spec"]["suspend"], "the urgent Job to start")

    plugin("hold", "simulation/weather")
    assert api.get(play.jobs["simulation"])["metadata"]["annotations"]["usher/hold"] == "true"
    plugin("resume", "simulation/weather")

    api.delete(urgent)
    play.expect(running=True, holding=everyone)
    play.report("running")
    play.report("done")
    play.expect_verdicts("Finished", "True", "Succeeded", everyone - {"raycluster"})
    wait_for_value(lambda: bare.usage(queue).get("cpu"), BY_EXAMPLE["raycluster"].cpus)
    api.delete(play.jobs["raycluster"])
    wait_for_value(lambda: bare.usage(queue), {})


def test_every_kind_takes_a_checks_updates_and_loses_them_when_it_is_evicted(bare):
    api, consume = bare.api, "autoscaling.x-k8s.io/consume-provisioning-request"
    check = api.create(AdmissionCheck(bare.name, spec={"controllerName": NOBODY}))
    api.patch(check, {"status": conditions(Active=True)}, "status")
    strategy = {"admissionChecks": [{"name": bare.name}]}
    bare.queue({"cpu": 999, "memory": "999Gi"}, admissionChecksStrategy=strategy)
    jobs = {name: api.create(example(bare, name)) for name in BY_EXAMPLE}

    def say(state):
        for job in jobs.values():
            workload = bare.workload(job["metadata"]["name"])
            bare.expect_verdict(workload, "QuotaReserved", "True", "QuotaReserved")
            update = {"annotations": {consume: "request"}, "nodeSelector": {"booking": "b"}}
            updates = [update | {"name": each["name"]} for each in workload["spec"]["podSets"]]
            entry = {"name": bare.name, "state": state, "message": "", "podSetUpdates": updates}
            entry |= {"lastTransitionTime": timestamp(), "requeueAfterSeconds": 3600}
            api.patch(
                Workload(workload["metadata"]["name"], bare.name),
                {"status": {"admissionChecks": [entry]}},
                "status",
            )

    def report(phase):
        for name, job in jobs.items():
            if status := getattr(BY_EXAMPLE[name], phase):
                api.patch(job, {"status": status}, "status")

    def marks():
        specs = {name: api.get(job)["spec"] for name, job in jobs.items()}
        return {
            name: [len(list(find_all(spec, key))) for key in (consume, "booking")]
            for name, spec in specs.items()
        }

    say("Ready")
    wait_for_value(marks, {name: [len(each.pod_sets)] * 2 for name, each in BY_EXAMPLE.items()})
    report("running")
    say("Retry")
    for name, job in jobs.items():
        wait_for_value(lambda n=name, j=job: dig(api.get(j)["spec"], BY_EXAMPLE[n].suspend), True)
    report("stopped")
    wait_for_value(marks, {name: [0, 0] for name in BY_EXAMPLE})


def test_a_child_that_is_created_running_while_its_owner_waits_is_suspended(bare):
    bare.queue({"cpu": 0, "memory": 0})
    owner = bare.api.create(example(bare, "mpijob"))
    bare.workload("mpi")
    child = bare.api.create(child_of(bare, owner, Job))
    assert not child["spec"]["suspend"]
    wait_for(lambda: bare.api.get(child)["spec"]["suspend"], "the child to be suspended")
    assert "mpi-job" in bare.expect_event(owner, "Stopped")["message"]


def test_kubeflows_own_priority_class_counts(bare):
    urgent = bare.create(PriorityClass(bare.unique("urgent"), value=7))["metadata"]["name"]
    bare.api.create(
        example(bare, "jaxjob", runPolicy={"schedulingPolicy": {"priorityClass": urgent}})
    )
    assert bare.workload("jax")["spec"]["priority"] == 7


@pytest.mark.parametrize(
    ("name", "spec", "pod_set", "ranks"),
    [
        (
            "raycluster",
            {},
            "workers",
            [
                {"ray.io/worker-group-replica-index": str(r), "ray.io/replica-host-index": str(h)}
                for r in (0, 1)
                for h in (0, 1)
            ],
        ),
        (
            "mpijob",
            {"runLauncherAsWorker": True},
            "worker",
            [{"training.kubeflow.org/replica-index": str(rank)} for rank in (1, 2)],
        ),
        ("simulation", {}, "ocean", [{"example.com/rank": str(rank)} for rank in range(3)]),
    ],
)
def test_pods_take_their_nodes_in_the_order_of_their_ranks(bare, name, spec, pod_set, ranks):
    api, pool = bare.api, {"pool": bare.name}
    room = {"cpu": "2", "memory": "2Gi", "pods": "1"}
    for i in range(5):
        labels = pool | {HOST: bare.unique(f"n{i}")}
        status = {"capacity": room, "allocatable": room} | conditions(Ready=True)
        api.create(Node(labels[HOST], metadata={"labels": labels}, status=status))
    api.create(Topology(bare.name, spec={"levels": [{"nodeLabel": HOST}]}))
    flavor = bare.flavor(topologyName=bare.name, nodeLabels=pool)
    bare.queue(resourceGroups=[group({flavor: {"cpu": 99, "memory": "99Gi"}})])
    job = api.create(example(bare, name, **spec))

    def started():
        templates = find_all(api.get(job)["spec"], "template")
        marked = (t for t in templates if dig(t, "metadata.labels").get(K + "podset") == pod_set)
        return next(marked, None)

    template = wait_for(started, "the start")
    assert template["spec"]["schedulingGates"] == [GATE]

    # Names and ages run against the ranks.
    pods = [
        api.create(
            merged(Pod(f"p{i}", bare.name), merged(template, {"metadata": {"labels": rank}}))
        )
        for i, rank in enumerate(reversed(ranks))
    ]
    wait_for(lambda: not any(api.get(p)["spec"].get("schedulingGates") for p in pods), "no gates")
    hosts = [api.get(pod)["spec"]["nodeSelector"][HOST] for pod in reversed(pods)]
    assert hosts == sorted(set(hosts))


def test_what_would_run_outside_quota_is_refused(bare):
    def refusal(obj):
        with pytest.raises(ApiError) as caught:
            bare.api.create(obj)
        return str(caught.value)

    labelled = {"labels": {QUEUE: "main"}}
    assert "does not queue the kind TrainJob" in refusal(
        TrainJob("t", bare.name, metadata=labelled)
    )
    assert "lacks jobset.x-k8s.io/jobset" in refusal(JobSet("s", bare.name, metadata=labelled))
    assert "MultiKueue" in refusal(bare.manifest("job", managedBy=K + "multikueue"))
    assert "autoscale" in refusal(example(bare, "raycluster", enableInTreeAutoscaling=True))

    unlabelled = bare.api.create(TrainJob("t", bare.name))
    with pytest.raises(ApiError, match="does not queue the kind TrainJob"):
        bare.api.patch(unlabelled, {"metadata": labelled})


def test_a_workload_that_kueue_made_for_a_kind_that_usher_lacks_waits_and_says_why(bare):
    bare.queue()
    owner = {"apiVersion": TrainJob.api_version, "kind": TrainJob.name, "controller": True}
    metadata = {"ownerReferences": [owner | {"name": "train", "uid": "1"}]}
    spec = {"queueName": "main", "podSets": [{"template": bare.manifest("j")["spec"]["template"]}]}
    workload = bare.api.create(Workload("left", bare.name, metadata=metadata, spec=spec))
    message = bare.expect_verdict(workload, "QuotaReserved", "False", "Inadmissible")
    assert message == "Usher does not queue the kind TrainJob here"


def test_a_ray_job_on_an_existing_cluster_is_left_alone(bare):
    selector = {"ray.io/cluster": "shared"}
    job = bare.api.create(example(bare, "rayjob", rayClusterSpec=None, clusterSelector=selector))
    bare.settle()
    assert not bare.api.get(job)["spec"].get("suspend")
    assert bare.workloads() == {}


def test_a_check_that_only_kueue_could_answer_holds_no_quota_and_says_why(bare):
    def check(controller):
        made = bare.api.create(AdmissionCheck(bare.name, spec={"controllerName": controller}))
        return bare.api.patch(made, {"status": conditions(Active=True)}, "status")

    answered = check(NOBODY)
    queue = bare.queue(admissionChecksStrategy={"admissionChecks": [{"name": bare.name}]})
    bare.submit("job")
    bare.expect(job="holding quota")

    # The same state as a takeover finds: a reservation that waits for a controller of Kueue's.
    bare.api.delete(answered)
    with contextlib.suppress(ApiError):  # It is gone already if it had no finalizer yet.
        bare.api.patch(answered, {"metadata": {"finalizers": None}})
    bare.expect_gone(answered)
    check(K + "multikueue")
    cause = f"{K}multikueue, which Usher does not implement"
    assert cause in bare.expect_verdict(queue, "Active", "False", "AdmissionCheckInactive")
    bare.expect_reason("job", cause)


@pytest.mark.offline
def test_the_offline_check_knows_a_configured_kind(binary, overlay, tmp_path):
    job = BY_EXAMPLE["simulation"].manifest()
    job["spec"]["pools"][0]["size"] = "three"
    path = tmp_path / "job.json"
    path.write_text(json.dumps(job))
    assert run(binary, "check", "-f", path)[0] == 0
    status, out, _ = run(binary, "check", "-f", path, "-f", overlay / "config.yaml")
    assert (status, "spec.pools[0].size" in out) == (1, True), out


def row_paths(row):
    """Every path in a row, from the top of the job."""
    yield from (row[key] for key in ("suspend", "message", "endTime") if key in row)
    yield from (row[key] for key in ("priorityClass", "deadlineSeconds") if key in row)
    tests = {key: value for key, value in row.items() if key != "podSets"}
    yield from (*find_all(tests, "path"), *find_all(tests, "field"))
    yield from ("status.conditions.*.type" for _ in find_all(tests, "condition"))
    for entry in row["podSets"]:
        item = entry["forEach"] + ".*." if "forEach" in entry else ""
        yield item + entry["template"] + ".spec.containers"
        yield from (item + path for path in entry.get("count", {}).values())
        yield from [item + entry["nameFrom"]] if "nameFrom" in entry else []


# The paths that are read or written by code.
CODED = {
    "RayCluster": ["spec.workerGroupSpecs.*.suspend"],
    "RayJob": [
        *(f"spec.{key}" for key in ("submissionMode", "jobId", "managedBy")),
        "spec.submitterPodTemplate.spec",
        "spec.rayClusterSpec.workerGroupSpecs.*.suspend",
    ],
    "MPIJob": ["spec.runLauncherAsWorker", "spec.runPolicy.managedBy"],
    "AppWrapper": [
        "spec.suspend",
        "status.phase",
        "status.conditions.*.type",
        *(f"spec.components.*.podSets.*.{key}" for key in ("path", "replicas", "annotations")),
        *(
            f"spec.components.*.podSetInfos.*.{key}"
            for key in ("labels", "annotations", "nodeSelector", "tolerations", "schedulingGates")
        ),
    ],
}


@pytest.mark.skipif(not os.environ.get("PEER_CRDS"), reason="needs the published CRDs")
@pytest.mark.parametrize("name", sorted(set(BY_EXAMPLE) - {"simulation"}))
def test_every_path_is_in_the_published_crd(name):
    kind = Kind.of(BY_EXAMPLE[name].manifest())
    rows = yaml.safe_load((ROOT / "src/jobs/kinds.yaml").read_text())["integrations"]["kinds"]
    paths = [path for row in rows if row["kind"] == kind.name for path in row_paths(row)]
    paths += CODED.get(kind.name, [])
    versions = {each["name"]: each for each in crds.published_crd(kind)["spec"]["versions"]}

    def is_known(path):
        schema = versions[kind.api_version.split("/")[1]]["schema"]["openAPIV3Schema"]
        for key in path.split("."):
            each = schema.get("items") or schema.get("additionalProperties")
            if not (schema := each if key == "*" else schema.get("properties", {}).get(key)):
                return False
        return True

    assert paths
    assert [path for path in paths if not is_known(path)] == []
