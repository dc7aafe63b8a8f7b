"""What the observer remembers of each job, its Workloads and its pods.

Objects are paired by name, since Usher's own marks are under test.  A job is named by its kind and
six digits, and all that is made for it has that name up to the first hyphen.
"""

from collections import Counter, deque
from dataclasses import dataclass, field
from datetime import datetime

from tests.cluster.api import Object, condition, is_true
from tests.cluster.devices import allocation

from .limits import Usage, charge, quota_part, spell

K = "kueue.x-k8s.io/"
QUEUE, IN_USE = K + "queue-name", K + "resource-in-use"
# The kinds that are queued by a gate on each pod, where others have a suspend field.
GATED = ("pod", "podgroup", "deployment", "statefulset", "leaderworkerset")
OUTCOMES = {
    "Succeeded": ("Complete", "Completed", "Succeeded", "SuccessCriteriaMet"),
    "Failed": ("Failed", "FailureTarget"),
}
HISTORY_LINES = 80


def kind_of(job_name: str) -> str:
    return job_name[:-6]


def subject_of_workload(name: str) -> str:
    """What the Workload stands for: a job, a pod, or a replica of a LeaderWorkerSet."""
    return name.partition("-")[2].rpartition("-")[0] or name


def _subject_by_name(name: str) -> str:
    words = name.split("-")
    if kind_of(words[0]) == "deployment":
        return name
    return "-".join(words[: 2 if kind_of(words[0]) == "leaderworkerset" else 1])


def is_deleted(obj: Object | None) -> bool:
    return not obj or "deletionTimestamp" in obj["metadata"]


def annotation(obj: Object | None, key: str) -> str | None:
    return str(obj["metadata"].get("annotations", {}).get(key, "")) or None if obj else None


def timestamp(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def outcome(job: Object) -> str | None:
    status = job.get("status", {})
    states = {status.get("phase"), status.get("jobDeploymentStatus")}
    for name, signs in OUTCOMES.items():
        if any(each in states or is_true(job, each) for each in signs):
            return name
    return None


def has_ended(job: Object) -> bool:
    return bool(outcome(job))


def suspend_path(job: Object) -> tuple[str, ...]:
    is_kubeflow = job["apiVersion"].startswith("kubeflow.org/")
    return ("spec", "runPolicy", "suspend") if is_kubeflow else ("spec", "suspend")


def is_suspended(job: Object) -> bool:
    spec = job.get("spec", {})
    return bool(spec.get("runPolicy", spec).get("suspend"))


def is_gated(pod: Object) -> bool:
    return {"name": K + "admission"} in pod["spec"].get("schedulingGates", [])


def admission_of(workload: Object | None) -> Object | None:
    """The admission, for as long as it holds quota."""
    if not workload or is_true(workload, "Finished"):
        return None
    if is_deleted(workload) and IN_USE not in workload["metadata"].get("finalizers", []):
        return None
    return dict(workload.get("status", {}).get("admission") or {}) or None


def grants(admission: Object | None) -> object:
    """An admission without its nodes, which change when one fails."""
    return admission and [
        (admission["clusterQueue"], each["name"], each["count"], each["flavors"])
        for each in admission["podSetAssignments"]
    ]


def describe(obj: Object | None) -> str:
    """For a job's history: the fields that the laws turn on."""
    if not obj:
        return "gone"
    metadata, spec, status = obj["metadata"], obj.get("spec", {}), obj.get("status", {})
    words = [status[key] for key in ("phase", "state", "jobDeploymentStatus") if status.get(key)]
    if obj["kind"] == "Pod":
        words += [f"on {spec['nodeName']}"] if "nodeName" in spec else []
        words += [f"gate {each['name']}" for each in spec.get("schedulingGates", [])]
    else:
        true = [each for each in status.get("conditions") or [] if each["status"] == "True"]
        words += [f"{each['type']}={each.get('reason')}" for each in true]
        words += ["suspend"] * is_suspended(obj) + ["inactive"] * (spec.get("active") is False)
        words += [f"{key} {status[key]}" for key in ("active", "terminating") if status.get(key)]
        words += [f"check {each['state']}" for each in status.get("admissionChecks", [])]
        words += [f"{each['pool']}/{each['device']}" for each in allocation(obj)]
    if admission := admission_of(obj):
        words.append(f"holds {spell(charge(obj))} in {admission['clusterQueue']}")
    words += ["no owner"] * (not metadata.get("ownerReferences") and "-" in metadata["name"])
    if is_deleted(obj):
        words.append(f"deleted, due {metadata['deletionTimestamp'][11:19]}")
        words += metadata.get("finalizers", [])
    return ", ".join(words)


@dataclass
class PodRecord:
    pod: Object
    bound_at: int = 0  # The revision.
    n_devices: int = 0  # That kube-scheduler had allocated to it by then.
    written_off: bool = False  # It was past its grace period on a node that was not ready.

    @property
    def is_on_node(self) -> bool:
        has_ended = self.pod.get("status", {}).get("phase") in ("Succeeded", "Failed")
        return bool(self.bound_at) and not has_ended and not self.written_off

    def is_overdue(self, now: float) -> bool:
        due = self.pod["metadata"].get("deletionTimestamp")
        return bool(due) and timestamp(due) <= now


@dataclass
class Subject:
    """What one Workload at a time stands for."""

    name: str
    job: "JobRecord"
    workload: Object | None = None
    revision: int = 0  # Of the Workload.
    charge: Usage = field(default_factory=Counter)
    pods: dict[str, PodRecord] = field(default_factory=dict)
    had_workload: bool = False
    was_admitted: bool = False
    admitted_late: Counter[str] | None = None  # What its deposed leader had seen.
    started_late: int = 0  # The revision.
    ran_uncharged: bool = False  # A late start has left its pods with no admission.

    @property
    def admission(self) -> Object | None:
        return admission_of(self.workload)

    @property
    def quota(self) -> Usage:
        return quota_part(self.charge)

    @property
    def reserved_at(self) -> float:
        return timestamp(condition(self.workload, "QuotaReserved")["lastTransitionTime"])

    @property
    def is_whole_job(self) -> bool:
        return self.job.kind not in GATED and self.name == self.job.name


@dataclass
class JobRecord:
    """One job as its user submitted it, and all that was made for it."""

    name: str
    queue: str = ""
    objects: dict[tuple[str, str], Object] = field(default_factory=dict)  # By resource and name.
    subjects: dict[str, Subject] = field(default_factory=dict)
    action: str | None = None  # What its user has done to it.
    annotations: dict[str, str] = field(default_factory=dict)  # The last that the job had.
    outcome: str | None = None
    has_started: bool = False
    has_succeeded: bool = False  # A Workload of it has said so.
    has_place: bool = False  # Its Workload has had usher/place.
    history: deque[tuple[int, str]] = field(default_factory=lambda: deque(maxlen=HISTORY_LINES))

    @property
    def kind(self) -> str:
        return kind_of(self.name)

    @property
    def resource(self) -> str:
        return f"{self.kind}s"

    @property
    def obj(self) -> Object | None:
        """None once it is gone, and always for a group of pods."""
        return self.objects.get((self.resource, self.name))

    @property
    def is_over(self) -> bool:
        obj = self.obj
        return not obj or is_deleted(obj) or has_ended(obj)

    @property
    def may_make_pods(self) -> bool:
        """For a kind with a suspend field."""
        obj = self.obj
        return bool(obj and not self.is_over and not is_suspended(obj))

    def all_of(self, resource: str) -> list[Object]:
        return [obj for (its, _), obj in self.objects.copy().items() if its == resource]

    def n_devices_of(self, pod: Object) -> int:
        """How many kube-scheduler has allocated to the pod's resource claims."""
        names = [
            each["resourceClaimName"] for each in pod["status"].get("resourceClaimStatuses", [])
        ]
        return sum(len(allocation(self.objects.get(("resourceclaims", n), {}))) for n in names)

    def subject(self, name: str) -> Subject:
        return self.subjects.setdefault(name, Subject(name, self))

    def subject_of_pod(self, name: str, pod: Object | None) -> Subject:
        """An orphaned child that has a queue label becomes a job, and pays for its later pods."""
        for subject in self.subjects.values():
            if name in subject.pods:
                return subject
        owners = pod["metadata"].get("ownerReferences", []) if pod else []
        for owner in owners if self.kind not in GATED else []:
            if owner["name"] in self.subjects:
                return self.subjects[owner["name"]]
        return self.subject(_subject_by_name(name))
