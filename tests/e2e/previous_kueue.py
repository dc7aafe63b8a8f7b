"""The Kueue that Usher takes over from: the real one, or a script of what that one stores.

KUEUE_BINARY and KUEUE_MANIFESTS choose the real one.  The script runs under Usher's CRDs, or under
those in the file KUEUE_CRDS.
"""

import hashlib
import os
from pathlib import Path

import yaml

from tests.cluster.api import Kind, condition, is_true, object_path
from tests.cluster.autoscaler import ATOMIC, CONSUME
from tests.cluster.kinds import Definition, Namespace, PodTemplate, ProvisioningRequest, Workload
from tests.cluster.manager import NAMESPACE, callers, merged
from tests.cluster.nodes import timestamp
from tests.cluster.operators.jobset import JOB_INDEX
from tests.cluster.operators.objects import controlled_by
from tests.cluster.peer import Peer
from tests.cluster.usher import ROOT
from tests.cluster.wait import wait_for, wait_for_value

from .sandboxes import LEASE
from .team import IN_USE, PRIORITY, QUEUE, RUNNING, WAITING, K, amount, evictions
from .training import GATE, HOST, INDEX, REQUIRED

APPLY = "application/apply-patch+yaml"
PROVISIONING_CLASS = "autoscaling.x-k8s.io/provisioning-class-name"
ADMISSION_FIELDS = ("admission", "schedulingStats")
# A standby then notices a free Lease sooner.
ELECTION = {"leaderElection": {"retryPeriod": "200ms"}}


def route_conversion(api, port):
    """Does a Service's part: the CRDs call whichever process is behind it now."""
    change = {"conversion": {"webhook": {"clientConfig": {"service": {"port": port}}}}}
    for definition in api.items(Definition):
        if callers(definition):
            api.patch(definition, {"spec": change})


def drop_webhooks(api):
    for verb in ("Mutating", "Validating"):
        kind = Kind("admissionregistration.k8s.io/v1", f"{verb}WebhookConfiguration")
        api.call("DELETE", kind.path())


def apply_status(api, workload, conditions, **fields):
    """Writes as Kueue does: all that its manager owns, so that a field of None is left out."""
    status = workload.get("status", {})
    by_type = {each["type"]: each for each in status.get("conditions", [])}
    by_type.pop("State", None)
    for kind, (holds, reason) in conditions.items():
        verdict = {"status": str(holds), "reason": reason, "message": reason}
        by_type[kind] = {"type": kind, "lastTransitionTime": timestamp()} | verdict
    kept = {key: status.get(key) for key in ADMISSION_FIELDS} | fields
    status = merged({}, kept | {"conditions": list(by_type.values())})
    body = Workload(workload["metadata"]["name"], workload["metadata"]["namespace"], status=status)
    path = f"{object_path(workload, 'status')}?fieldManager=kueue-admission&force=true"
    return api.call("PATCH", path, body, APPLY)


def mark_preempted(api, workload):
    """The first write of an eviction."""
    conditions = {"Evicted": (True, "Preempted"), "Preempted": (True, "InClusterQueue")}
    counted = {"evictions": [{"reason": "Preempted", "underlyingCause": "", "count": 1}]}
    return apply_status(api, workload, conditions, schedulingStats=counted)


def begin_stop(api, job):
    """The first of the three writes that stop a Job."""
    change = {"metadata": {"annotations": {K + "stopping": "true"}}, "spec": {"suspend": True}}
    api.patch(job, change)


def pod_sets(job):
    """The name, Job spec and number of Jobs of each."""
    if job["kind"] == "Job":
        return [("main", job["spec"], 1)]
    parts = job["spec"]["replicatedJobs"]
    return [(each["name"], each["template"]["spec"], each["replicas"]) for each in parts]


def describe_pod_set(job, name, spec, replicas):
    template = merged(spec["template"], {"metadata": {"labels": None}})
    request = {
        "podIndexLabel": INDEX,
        "required": template["metadata"].get("annotations", {}).get(REQUIRED),
    }
    if job["kind"] == "JobSet":
        request |= {"subGroupIndexLabel": JOB_INDEX, "subGroupCount": replicas}
    count = replicas * spec["parallelism"]
    return {
        "name": name,
        "count": count,
        "template": template,
        "topologyRequest": merged({}, request),
    }


def assign(pod_set, flavor):
    requests = pod_set["template"]["spec"]["containers"][0]["resources"]["requests"]
    return {
        "name": pod_set["name"],
        "count": pod_set["count"],
        "flavors": dict.fromkeys(requests, flavor["metadata"]["name"]),
        "resourceUsage": {k: str(amount(v) * pod_set["count"]) for k, v in requests.items()},
    }


class ScriptedKueue:
    """Each method brings one job to a state in which Kueue would leave it."""

    def __init__(self, plane, usher):
        self._api = plane.api
        path = os.environ.get("KUEUE_CRDS")
        own = None if path else plane.kubectl("kustomize", ROOT / "deploy/crds/all").stdout
        documents = list(yaml.load_all(own or Path(path).read_text(), yaml.CSafeLoader))
        for definition in documents[0].get("items", documents):
            for caller in callers(definition):
                caller["service"]["port"] = usher.ports["webhook"]
            self._api.apply(definition)
        plane.kubectl("wait", "--for=condition=Established", "crd", "--all")
        self._api.create(Namespace(NAMESPACE))

    def start(self):
        drop_webhooks(self._api)
        self._api.delete(LEASE)
        now = timestamp().replace("Z", ".000000Z")
        spec = {"holderIdentity": "kueue-0_5d1c", "leaseDurationSeconds": 3600, "renewTime": now}
        self._api.create(LEASE | {"spec": spec})

    def stand_by(self):
        pass

    def expect_leading(self):
        wait_for(lambda: not self._api.get(LEASE)["spec"].get("holderIdentity"), "a free Lease")
        self.start()

    def stop(self):
        if self._api.find(LEASE):
            self._api.patch(LEASE, {"spec": {"holderIdentity": "", "leaseDurationSeconds": 1}})

    def _workload(self, team, name):
        if name in team.workloads():
            return team.workload(name)
        job = team.job(name)
        kind, uid, labels = job["kind"], job["metadata"]["uid"], job["metadata"]["labels"]
        identity = "\n".join([kind, job["apiVersion"].split("/")[0], name, uid])
        suffix = hashlib.sha1(identity.encode()).hexdigest()[:5]
        owner = {"apiVersion": job["apiVersion"], "kind": kind, "name": name, "uid": uid}
        metadata = {
            "labels": {K + "job-uid": uid},
            "finalizers": [IN_USE],
            "ownerReferences": [owner | {"controller": True, "blockOwnerDeletion": True}],
        }
        spec = {"queueName": labels[QUEUE], "priority": 0}
        spec["podSets"] = [describe_pod_set(job, *each) for each in pod_sets(job)]
        if class_name := labels.get(PRIORITY):
            reference = {"group": K[:-1], "kind": "WorkloadPriorityClass", "name": class_name}
            spec |= {"priority": int(class_name.split("-p")[-1]), "priorityClassRef": reference}
        name = f"{kind.lower()}-{name}-{suffix}"
        return self._api.create(Workload(name, team.name, metadata=metadata, spec=spec))

    def park(self, team, name):
        waits = {"QuotaReserved": (False, "Pending"), "PodsReady": (False, "WaitForStart")}
        apply_status(self._api, self._workload(team, name), waits)

    def run(self, team, name, flavor, hosts=()):
        """`hosts` are the nodes of a job with a topology request, which get a pod each."""
        workload = self._workload(team, name)
        (pod_set,), queue = workload["spec"]["podSets"], workload["spec"]["queueName"]
        assignment = assign(pod_set, flavor)
        labels = {K + "podset": pod_set["name"], K + "local-queue-name": queue}
        added = {
            "metadata": {
                "labels": labels | {K + "cluster-queue-name": team.unique(queue)},
                "annotations": {K + "workload": workload["metadata"]["name"]},
            },
            "spec": {"nodeSelector": flavor["spec"]["nodeLabels"]},
        }
        if hosts:
            values = [{"individual": {"roots": list(map(team.unique, hosts))}}]
            run = {
                "domainCount": len(hosts),
                "valuesPerLevel": values,
                "podCounts": {"universal": 1},
            }
            assignment["topologyAssignment"] = {"levels": [HOST], "slices": [run]}
            added["spec"]["schedulingGates"] = [GATE]
        admission = {"clusterQueue": team.unique(queue), "podSetAssignments": [assignment]}
        holds = {kind: (True, kind) for kind in ("QuotaReserved", "Admitted")}
        apply_status(self._api, workload, holds, admission=admission)
        self._edit_template(team.job(name), lambda old: merged(old, added), suspend=False)

    def ask_for_nodes(self, team, name, flavor):
        """Reserves quota on a flavor with a topology, and makes a request for a CloudTeam's job."""
        workload = self._workload(team, name)
        (pod_set,), queue = workload["spec"]["podSets"], workload["spec"]["queueName"]
        assignment = assign(pod_set, flavor) | {"delayedTopologyRequest": "Pending"}
        admission = {"clusterQueue": team.unique(queue), "podSetAssignments": [assignment]}
        reserved = {"QuotaReserved": (True, "QuotaReserved")}
        apply_status(self._api, workload, reserved, admission=admission)
        self._set_check(team, name, state="Pending", message="")

        request_name = team.request_name(name)
        template_name = f"ppt-{request_name}-{pod_set['name']}"
        selector = {"spec": {"nodeSelector": flavor["spec"]["nodeLabels"]}}
        pods = {"podTemplateRef": {"name": template_name}, "count": pod_set["count"]}
        spec = {"provisioningClassName": ATOMIC, "parameters": {}, "podSets": [pods]}
        for each in (
            PodTemplate(template_name, template=merged(pod_set["template"], selector)),
            ProvisioningRequest(request_name, spec=spec),
        ):
            each["metadata"]["labels"] = {K + "managed": "true"}
            self._api.create(controlled_by(workload, each))

    def report_request(self, team, name, request):
        """Kueue leaves the PodTemplate to the Workload if the request is provisioned at once."""
        (pods,), message = request["spec"]["podSets"], condition(request, "Provisioned")["message"]
        if is_true(request, "Provisioned"):
            annotations = {CONSUME: request["metadata"]["name"], PROVISIONING_CLASS: ATOMIC}
            updates = [{"name": "main", "annotations": annotations}]
            self._set_check(team, name, state="Ready", message=message, podSetUpdates=updates)
        else:
            template = controlled_by(request, PodTemplate(pods["podTemplateRef"]["name"]))
            self._api.patch(template, {"metadata": template["metadata"]})
            self._set_check(team, name, state="Pending", message=message)

    def _set_check(self, team, name, **fields):
        entry = {"name": team.unique("check"), "lastTransitionTime": timestamp()} | fields
        status = {"admissionChecks": [entry]}
        body = Workload(team.workload(name)["metadata"]["name"], team.name, status=status)
        path = f"{object_path(body, 'status')}?fieldManager={K}provisioning-request&force=true"
        self._api.call("PATCH", path, body, APPLY)

    def preempt(self, team, victim, preemptor):
        """The victim is left stopped, but holding its quota."""
        self.park(team, preemptor)
        self._stop(team, victim, mark_preempted(self._api, team.workload(victim)))

    def evict(self, team, name):
        """For a Workload that was deactivated."""
        workload = apply_status(self._api, team.workload(name), {"Evicted": (True, "Deactivated")})
        self._stop(team, name, workload)
        self.release(team, name)

    def release(self, team, name):
        """The last write of an eviction."""
        released = {"QuotaReserved": (False, "Pending"), "Admitted": (False, "NoReservation")}
        apply_status(self._api, team.workload(name), released, admission=None)

    def _stop(self, team, name, workload):
        job = self._api.patch(team.job(name), {"spec": {"suspend": True}})
        if job["kind"] == "Job":
            # The Job controller may be writing the status too, and is given the last word.
            wait_for(
                lambda: "managedBy" in job["spec"] or is_true(team.job(name), "Suspended"), name
            )
            self._api.patch(job, {"status": {"startTime": None}}, "status")
        stored = workload["spec"]["podSets"][0]["template"]

        def restore(template):
            labels = template["metadata"].get("labels", {})
            labels = {key: value for key, value in labels.items() if not key.startswith(K)}
            annotations = stored.get("metadata", {}).get("annotations", {})
            return stored | {"metadata": {"labels": labels, "annotations": annotations}}

        self._edit_template(team.job(name), restore, suspend=True)

    def _edit_template(self, job, edit, suspend):
        ((_, spec, _),) = pod_sets(job)
        inner = "" if job["kind"] == "Job" else "/replicatedJobs/0/template/spec"
        steps = [
            {"op": "replace", "path": f"/spec{inner}/template", "value": edit(spec["template"])},
            {"op": "replace", "path": "/spec/suspend", "value": suspend},
        ]
        self._api.patch(job, steps, content_type="application/json-patch+json")


class RealKueue:
    """The same methods wait for Kueue to get there."""

    def __init__(self, plane):
        binary, manifests = (Path(os.environ[f"KUEUE_{n}"]) for n in ("BINARY", "MANIFESTS"))
        self._api, self.peer = plane.api, Peer(plane, binary, manifests)
        self.peer.install()

    def start(self):
        self.peer.install()
        self.peer.start(ELECTION)

    def stand_by(self):
        self.peer.install()
        self.peer.launch(ELECTION)

    def expect_leading(self):
        wait_for(lambda: "uccessfully acquired lease" in self.peer.process.output(), "its turn")

    def stop(self):
        self.peer.stop()

    def park(self, team, name):
        """Of several that are alike, it gives only the first a reason."""
        team.workload(name)

    def run(self, team, name, flavor, hosts=()):
        team.expect(**{name: RUNNING})
        if hosts:
            team.expect_bound(name, **dict.fromkeys(hosts, 1))

    def ask_for_nodes(self, team, name, flavor):
        team.workload(name)

    def report_request(self, team, name, request):
        message = condition(request, "Provisioned")["message"]
        wait_for_value(lambda: team.check_state(name).get("message"), message)

    def preempt(self, team, victim, preemptor):
        def is_stopped():
            return "nodeSelector" not in team.job(victim)["spec"]["template"]["spec"]

        wait_for(lambda: evictions(team.workload(victim)) and is_stopped(), "the preemption")

    def evict(self, team, name):
        team.expect(**{name: WAITING})

    release = evict


def previous_kueue(plane, usher):
    return RealKueue(plane) if "KUEUE_BINARY" in os.environ else ScriptedKueue(plane, usher)
