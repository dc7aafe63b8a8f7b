"""Checks laws 1, 2, 4 and 7, policies and provisioning on each change, with no code of Usher's.

Only what no manager could know or prevent is excused:

- A Lease does not fence, so a write can be *late*: stored when its writer no longer held the Lease.
  The writer is the field manager, which the proxies set for each process.  A late admission counts
  against the limits only once a leader starts its job.  A job that was started late may run with
  no admission until a leader has seen that.  A late admission is never held to a Budget or a
  Reservation.  A late ProvisioningRequest may stand beside another.
- A write is not held to an edit of a quota or a policy, to a node's recovery, or to pods beyond
  their job's charge, unless its writer had seen them (see seen_changes.py).

Nothing else that a replica has not seen excuses freeing quota under a pod.
"""

import re
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from tests.cluster.api import Object, condition, is_true

from . import cloud_setup, policies
from .journal import Change
from .limits import NODE, Limits, Usage, charge, quota_part, requests, spell
from .policy_setup import AFTER, PLACE
from .preemptions import Preemptions
from .provisioning import REQUESTS, TEMPLATES, Requests, workload_of
from .queue_setup import DEVICES, LANES, METERED, NAMESPACE, POOL
from .records import (
    GATED,
    QUEUE,
    JobRecord,
    PodRecord,
    Subject,
    annotation,
    describe,
    grants,
    has_ended,
    is_deleted,
    is_gated,
    is_suspended,
    outcome,
    subject_of_workload,
    suspend_path,
    timestamp,
)
from .seen_changes import Seen, SeenChanges
from .spending import Spending

QUEUED_AT = "usher/queued-at"
# In the namespace, but of no job.
UNRELATED = ("events", "localqueues", "serviceaccounts", "resourceclaimtemplates")
# A user's actions that stop a job, and those of them that replace its Workload.
PAUSES = ("hold", "deactivate")
REQUEUES = ("delete the Workload", "resize")


class Violation(NamedTuple):
    heading: str
    jobs: list[str]
    history: list[str]


def _writer(obj: Object, *path: str) -> str | None:
    for entry in obj["metadata"].get("managedFields", []):
        fields = entry["fieldsV1"]
        for key in path:
            fields = fields.get(f"f:{key}") if fields else None
        if fields is not None:
            return str(entry["manager"])
    return None


class Observer:
    def __init__(self, seen_changes: SeenChanges) -> None:
        self.jobs: dict[str, JobRecord] = {}
        self.present: dict[str, JobRecord] = {}  # Those with an object left, in order of arrival.
        self.violations: list[Violation] = []
        self.counts: Counter[str] = Counter()
        self.kinds_bound: Counter[str] = Counter()  # Pods, by their job's kind.
        self.leader: str | None = None
        self._seen_changes = seen_changes
        self._deposed: set[str] = set()
        self._limits = Limits()
        self._policies = policies.Policies(self._limits, self.counts)
        self.spending = Spending()
        self._recovered: dict[str, int] = {}  # The revision at which each node last did.
        self._preemptions = Preemptions()
        self._requests: dict[str, Requests] = defaultdict(Requests)  # By subject.
        self._by_uid: dict[str, Subject] = {}  # Of the Workload.
        self._surroundings: deque[tuple[int, str]] = deque(maxlen=400)
        self._revision = 0

    def record(self, name: str) -> JobRecord:
        return self.jobs.setdefault(name, JobRecord(name))

    def note(self, text: str, job: JobRecord | None = None) -> None:
        """Adds a line to the history of `job`, or of all jobs."""
        line = f"{datetime.now(UTC).strftime('%H:%M:%S.%f')[:-4]} {self._revision} {text}"
        (job.history if job else self._surroundings).append((self._revision, line))

    def note_fault(self, text: str, path: str) -> None:
        """Adds a fault on a request to the history of the job that `path` names, if any."""
        target = path.partition("?")[0].partition(f"/{NAMESPACE}/")[2]
        for word in re.split("[/-]", target):
            if word in self.jobs:
                self.note(f"FAULT: {text} {target}", self.jobs[word])

    def history(self, *jobs: JobRecord) -> list[str]:
        own = sorted(line for job in jobs for line in job.history.copy())
        around = [each for each in self._surroundings.copy() if own and each >= own[0]]
        return [line for _, line in sorted(own + around[-30:])]

    def on_reconfiguration(self) -> None:
        self._preemptions = Preemptions()

    def on_change(self, change: Change) -> None:
        self._revision, obj = change.revision, change.obj
        namespace, _, name = change.name.partition("/")
        if namespace == NAMESPACE and name and change.resource not in UNRELATED:
            self._on_object(change.resource, name, obj)
        elif change.resource in policies.RESOURCES:
            self._on_policy(change)
        elif not obj:
            if change.resource == "nodes":
                self.note(f"node {change.name} is removed")
                self.counts["nodes removed"] += 1
                self._limits.nodes[change.name]["status"]["conditions"] = []
        elif change.resource == "budgets":
            self._on_budget(change.name, obj)
        elif change.resource == "leases" and change.name.endswith(".kueue.x-k8s.io"):
            self._on_lease(obj)
        elif change.resource == "nodes":
            self._on_node(change.name, obj)
        elif change.resource == "resourceslices":
            self._limits.n_devices[obj["spec"]["nodeName"]] = len(obj["spec"]["devices"])
        elif change.resource in ("clusterqueues", "cohorts"):
            self._on_member(change.resource, change.name, obj)

    def _require(
        self, holds: object, law: int | str, subject: Subject, otherwise: str, *others: JobRecord
    ) -> None:
        if not holds:
            rule = law if isinstance(law, str) else f"law {law}"
            heading = f"{rule}, revision {self._revision}: {subject.name} {otherwise}"
            jobs = subject.job, *others
            names = [each.name for each in jobs]
            self.violations.append(Violation(heading, names, self.history(*jobs)))

    # Queues, leaders and nodes.

    def _on_member(self, resource: str, name: str, member: Object) -> None:
        if self._limits.store(resource, self._revision, member):
            self.note(f"the spec of {resource}/{name} is stored")
            self._preemptions.on_outside_change(self._limits.root(name))

    def _on_policy(self, change: Change) -> None:
        if self._policies.store(change):
            self.note(
                f"{change.resource}/{change.name}: {change.obj['spec'] if change.obj else 'gone'}"
            )
            self._preemptions.on_outside_change("site")

    def _on_budget(self, name: str, budget: Object) -> None:
        status, hours = budget.get("status", {}), budget["spec"]["hours"]
        self.note(f"budgets/{name}: {status.get('spent')} of {hours} at {status.get('observedAt')}")
        self.counts["writes to Budgets"] += 1
        for fault in self.spending.on_budget(name, budget):
            heading = f"policy, revision {self._revision}: the spending of Budget {name} {fault}"
            lines = [line for _, line in self._surroundings.copy()]
            self.violations.append(Violation(heading, [], lines[-30:]))

    def _on_lease(self, lease: Object) -> None:
        held = lease["spec"].get("holderIdentity")
        leader = _writer(lease, "spec", "holderIdentity") if held else None
        if leader != self.leader:
            self.note(f"the leader is {leader}")
            if self.leader:
                self._deposed.add(self.leader)
                self.counts["changes of leader"] += 1
        self.leader = leader

    def _is_late(self, writer: str | None) -> bool:
        return writer in self._deposed and writer != self.leader

    def _on_node(self, name: str, node: Object) -> None:
        old = self._limits.nodes.get(name)
        if is_true(node, "Ready") != is_true(old, "Ready"):
            self.note(f"node {name} is Ready={condition(node, 'Ready')['status']}")
            if is_true(node, "Ready"):
                self._write_off_pods()
                self._recovered[name] = self._revision
        self._limits.nodes[name] = node

    def _write_off_pods(self, seen: Seen | None = None) -> None:
        """A deleted pod on a node that is not ready stops counting after its grace period."""
        lost = {name for name, node in self._limits.nodes.items() if not is_true(node, "Ready")}
        if seen is not None:
            lost |= {name for name, since in self._recovered.items() if since > seen["nodes"]}
        now = time.time()
        for subject in self._subjects() if lost else ():
            for name, each in subject.pods.items():
                if (
                    each.is_on_node
                    and each.pod["spec"]["nodeName"] in lost
                    and each.is_overdue(now)
                ):
                    each.written_off = True
                    self.counts["pods written off on a failed node"] += 1
                    self.note(f"pod {name} stops counting", subject.job)

    # Jobs.

    def _subjects(self) -> Iterator[Subject]:
        return (each for job in self.present.values() for each in job.subjects.values())

    def _on_object(self, resource: str, name: str, obj: Object | None) -> None:
        subject = subject_of_workload(name) if resource == "workloads" else name
        if resource in (REQUESTS, TEMPLATES):
            subject = subject_of_workload(workload_of(name))
        job = self.record(subject.partition("-")[0])
        old = job.objects.get((resource, name))
        if obj:
            job.objects[resource, name] = obj
            job.queue = job.queue or obj["metadata"].get("labels", {}).get(QUEUE, "")
            self.present[job.name] = job
        else:
            job.objects.pop((resource, name), None)
        self.counts["changes"] += 1
        if (state := describe(obj)) != describe(old):
            self.note(f"{resource}/{name}: {state}", job)
        if resource == "workloads":
            self._on_workload(job.subject(subject), obj)
        elif resource == REQUESTS:
            self._on_request(job.subject(subject), name, old, obj)
        elif resource == "pods":
            self._on_pod(job.subject_of_pod(name, obj), name, obj)
        elif (resource, name) == (job.resource, job.name) and job.kind not in GATED:
            self._on_job(job.subject(name), old, obj)
        if not job.objects:
            self.present.pop(job.name, None)

    def _on_job(self, subject: Subject, old: Object | None, job: Object | None) -> None:
        if not old or not job or is_deleted(job) != is_deleted(old):
            self._on_outside_change(subject)
        if not job:
            return
        subject.job.annotations = job["metadata"].get("annotations", {})
        subject.job.outcome = subject.job.outcome or outcome(job)
        if not old:
            self._require(is_suspended(job), 2, subject, "was created running")
        elif is_suspended(old) and not is_suspended(job):
            if self._on_start(subject, _writer(job, *suspend_path(job))):
                self._write_off_pods(self._seen_changes.of(self.leader).seen)
                left = [name for name, each in subject.pods.items() if each.is_on_node]
                self._require(not left, 1, subject, f"was resumed over its pods {', '.join(left)}")
        elif is_suspended(job) and not is_suspended(old):
            has_cause = (
                not subject.admission
                or is_true(subject.workload, "Evicted")
                or subject.job.action in (*PAUSES, *REQUEUES, "suspend")
                or subject.job.is_over
                or subject.started_late
            )
            self._require(has_cause, 7, subject, "was stopped for no reason")
        elif has_ended(job) and not has_ended(old):
            self._on_outside_change(subject)

    def _on_start(self, subject: Subject, writer: str | None) -> bool:
        """Returns False if the start is late."""
        subject.job.has_started = True
        if self._is_late(writer):
            self.counts["late starts"] += 1
            self.note("that start is late", subject.job)
            subject.started_late = self._revision
            subject.ran_uncharged |= not subject.admission
            return False
        is_admitted = subject.admission and is_true(subject.workload, "Admitted")
        self._require(is_admitted, 2, subject, "started with no stored admission")
        subject.started_late, subject.ran_uncharged = 0, False
        if (seen := subject.admitted_late) is not None:
            subject.admitted_late = None
            self._check_limits(subject, Counter(), seen, "started")
            breaches = list(
                self._policies.limit_breaches(subject, self._other_holders(subject), seen)
            )
            self._require(not breaches, "policy", subject, f"started, and {'; '.join(breaches)}")
        return True

    def _on_request(
        self, subject: Subject, name: str, old: Object | None, request: Object | None
    ) -> None:
        is_late = bool(request and self._is_late(_writer(request, "spec")))
        self.counts["provisioning requests"] += not old
        self.counts["provisioning requests made late"] += is_late and not old
        for fault in self._requests[subject.name].on_request(name, request, is_late):
            self._require(False, "provisioning", subject, fault)

    # Pods.

    def _on_pod(self, subject: Subject, name: str, pod: Object | None) -> None:
        if not pod:
            subject.pods.pop(name, None)
            return
        if name not in subject.pods and subject.job.kind in GATED:
            self._require(is_gated(pod), 2, subject, f"got the pod {name} with no gate")
        record = subject.pods.setdefault(name, PodRecord(pod))
        old, record.pod = record.pod, pod
        if is_gated(old) and not is_gated(pod):
            self._on_start(subject, _writer(pod, "spec", "nodeSelector"))
        if "nodeName" in pod["spec"] and not record.bound_at:
            record.bound_at, record.n_devices = self._revision, subject.job.n_devices_of(pod)
            self.counts["devices allocated"] += record.n_devices
            self._on_binding(subject, name)

    def _on_binding(self, subject: Subject, name: str) -> None:
        self.counts["pods bound"] += 1
        self.kinds_bound[subject.job.kind] += 1
        if subject.ran_uncharged:
            self.counts["pods bound after a late start, with no admission"] += 1
            return
        # A controller may replace a pod that is terminating.
        staying = [each for each in subject.pods.values() if not is_deleted(each.pod)]
        held = quota_part(self._held(subject, staying))
        self._require(
            held <= subject.quota,
            1,
            subject,
            f"got a node for {name}: its pods hold {spell(held)}, "
            f"and it is charged {spell(subject.quota)}",
        )
        overlaps = not quota_part(self._held(subject, subject.pods.values())) <= subject.quota
        self.counts["pods bound beside those that they replace"] += overlaps

    def _held(self, subject: Subject, pods: Iterable[PodRecord]) -> Usage:
        """A pod's flavor is that of its node.  LocalQueues are named as their ClusterQueues."""
        usage: Usage = Counter()
        for each in (each for each in pods if each.is_on_node):
            spec = each.pod["spec"]
            flavor = self._limits.nodes[spec["nodeName"]]["metadata"]["labels"][POOL]
            for resource, amount in (requests(spec) + Counter({DEVICES: each.n_devices})).items():
                usage[subject.job.queue, flavor, resource] += amount
                usage[NODE, spec["nodeName"], resource] += amount
        return usage

    def _held_as_seen(self, subject: Subject, seen: Seen) -> Usage:
        pods = subject.pods.values()
        return self._held(subject, (each for each in pods if each.bound_at <= seen["pods"]))

    # Workloads.

    def _on_workload(self, subject: Subject, workload: Object | None) -> None:
        old, was_admitted_as, was_charged = subject.workload, subject.admission, subject.charge
        attempts = self._seen_changes.take_attempts(subject.revision)
        seen = self._seen_changes.of(self.leader).seen
        for attempt in attempts:
            seen = seen & attempt.seen
        subject.workload, subject.revision = workload, self._revision
        subject.charge = charge(workload) if workload and subject.admission else Counter()

        subject.job.has_place |= bool(annotation(workload, PLACE))
        subject.job.has_succeeded |= condition(workload, "Finished").get("reason") == "Succeeded"

        if subject.is_whole_job:
            self._check_pairing(subject, old)
        if workload:
            self._by_uid[workload["metadata"]["uid"]] = subject
        if not old or not workload or is_true(workload, "Finished") != is_true(old, "Finished"):
            self._on_outside_change(subject)
        if subject.job.queue in (cloud_setup.PLAIN, cloud_setup.RACKED):
            for fault in self._requests[subject.name].on_workload(old, workload):
                self._require(False, "provisioning", subject, fault)
        if is_true(workload, "Evicted") and not is_true(old, "Evicted"):
            self._on_eviction(subject, condition(workload, "Evicted"), was_charged, seen)

        is_same = grants(was_admitted_as) == grants(subject.admission)
        self.spending.on_workload(subject, is_released=not is_same)
        if was_admitted_as and not is_same:
            self._on_release(subject, seen)
        elif not quota_part(was_charged) <= subject.quota:
            self._on_shrinking(subject, seen)
        if workload and subject.admission and not is_same:
            is_late = self._is_late(_writer(workload, "status", "admission"))
            self._on_admission(subject, seen, is_late)
        elif subject.admission and subject.admission != was_admitted_as:
            was_placed = was_charged != quota_part(was_charged)
            self.counts["moves to other nodes" if was_placed else "delayed placements"] += 1
            if any(self._is_late(each.writer) for each in attempts):
                subject.admitted_late = seen
            else:
                self._check_limits(subject, was_charged, seen, "was moved")

    def _check_pairing(self, subject: Subject, old: Object | None) -> None:
        job, workload = subject.job, subject.workload
        had_workload, subject.had_workload = subject.had_workload, True
        if job.is_over or not job.obj:
            return
        self._require(not is_true(workload, "Finished"), 7, subject, "was called finished")
        if job.action in REQUEUES:
            return
        self._require(workload, 7, subject, "lost its Workload")
        if workload:
            is_first = old["metadata"]["uid"] == workload["metadata"]["uid"] if old else None
            self._require(is_first or not had_workload, 7, subject, "got a second Workload")
            is_in_place = annotation(workload, QUEUED_AT) == annotation(job.obj, QUEUED_AT)
            self._require(is_in_place, 7, subject, "lost its place")

    def _on_outside_change(self, subject: Subject) -> None:
        self._preemptions.on_outside_change(self._limits.root(subject.job.queue))

    def _on_eviction(
        self, subject: Subject, evicted: Object, was_charged: Usage, seen: Seen
    ) -> None:
        """A job that has not started can lose its admission in the same write."""
        reason = evicted["reason"]
        self.counts[f"evictions: {reason}"] += 1
        causes = {
            "Preempted": True,
            "Deactivated": subject.job.action in PAUSES,
            "AdmissionCheck": self._requests[subject.name].attempt_has_failed,
            "AdmissionRevoked": subject.admitted_late is not None,
            "Reservation": self._policies.may_evict(
                subject, timestamp(evicted["lastTransitionTime"]), seen
            ),
            "NodeFailures": any(place == NODE for place, _, _ in was_charged),
        }
        self._require(causes.get(reason), 7, subject, f"was evicted as {reason}")
        named = re.search(r"\(UID: ([^,]+),", evicted["message"])
        if not (preemptor := named and self._by_uid.get(named[1])):
            self._on_outside_change(subject)
            return
        self.note(f"{preemptor.name} of {preemptor.job.queue} preempts it", subject.job)
        tree = self._limits.root(subject.job.queue)
        self.counts[f"preemptions under the cohort {tree}"] += 1
        changes = self._preemptions.on_preemption(tree, preemptor.name, subject.name)
        self.counts["preemptions of a former preemptor"] += changes is not None
        otherwise = f"and {preemptor.name} preempted each other, with no change in between"
        rivals = [each for each in self.present.values() if self._limits.root(each.queue) == tree]
        rivals = [each for each in rivals if each is not subject.job]
        self._require(changes != 0, 4, subject, otherwise, *rivals)

    def _on_release(self, subject: Subject, seen: Seen) -> None:
        self.counts["releases"] += 1
        subject.admitted_late = None
        if subject.started_late > seen[subject.job.resource] or subject.ran_uncharged:
            subject.ran_uncharged = True
            return
        if subject.job.kind not in GATED:
            has_stopped = not subject.job.may_make_pods
            self._require(has_stopped, 2, subject, "lost its admission before it had stopped")
        self._write_off_pods(seen)
        left = ", ".join(name for name, each in subject.pods.items() if each.is_on_node)
        self._require(not left, 1, subject, f"had its quota released under its pods {left}")

    def _on_shrinking(self, subject: Subject, seen: Seen) -> None:
        self.counts["partial releases"] += 1
        self._write_off_pods(seen)
        pods = subject.pods.values()
        if subject.job.may_make_pods:
            staying = self._held(subject, (each for each in pods if not is_deleted(each.pod)))
            held = quota_part(staying | self._held_as_seen(subject, seen))
        else:
            held = quota_part(self._held(subject, pods))
        self._require(
            held <= subject.quota or subject.ran_uncharged,
            1,
            subject,
            f"had its charge cut to {spell(subject.quota)}, under pods that hold {spell(held)}",
        )

    def _on_admission(self, subject: Subject, seen: Seen, is_late: bool) -> None:
        self.counts["admissions"] += 1
        self._requests[subject.name].on_reservation(subject.reserved_at)
        self.counts["placements"] += any(place == NODE for place, _, _ in subject.charge)
        if is_late:
            self.counts["late admissions"] += 1
            self.note("that admission is late", subject.job)
            subject.admitted_late = seen
        else:
            self._check_limits(subject, Counter(), seen, "was admitted")
            self._check_late_starts(seen)
        self._check_policies(subject, seen, is_late)
        if subject.job.queue in LANES:
            self.counts["turns in single file"] += 1
            passed = [each.name for each in self._ahead_of(subject.job) if not each.was_admitted]
            self._require(not passed, 7, subject, f"overtook {', '.join(passed)}")
        subject.was_admitted = True

    def _check_policies(self, subject: Subject, seen: Seen, is_late: bool) -> None:
        job = subject.job
        breaches = list(self.spending.on_admission(self._limits.root(job.queue), subject, is_late))
        if after := policies.unmet_dependency(job, self.jobs):
            breaches.append(f"it must wait for {after}")
        self.counts["admissions after a dependency"] += AFTER in job.annotations
        if not is_late:
            breaches += self._policies.breaches(subject, self._other_holders(subject), seen)
        if job.queue == METERED:
            self.counts["admissions after top"] += policies.is_put_first(job)
            breaches += [
                f"{each.name} was put first"
                for each in self.present.values()
                if each.queue == METERED
                and each is not job
                and policies.is_put_first(each)
                and not each.subject(each.name).was_admitted
            ]
        named = [
            each
            for each in self.present.values()
            if each is not job and any(each.name in breach for breach in breaches)
        ]
        self._require(
            not breaches, "policy", subject, f"was admitted, and {'; '.join(breaches)}", *named
        )

    def _other_holders(self, subject: Subject) -> list[Subject]:
        return [
            each
            for each in self._subjects()
            if each is not subject and each.admission and each.admitted_late is None
        ]

    def _ahead_of(self, job: JobRecord) -> Iterator[Subject]:
        for other in self.present.values():
            if other is job:
                return
            if other.queue == job.queue and not other.is_over:
                yield other.subject(other.name)

    def _check_late_starts(self, seen: Seen) -> None:
        """A leader that can admit a job can also try to stop one."""
        unanswered = self._seen_changes.of(self.leader).unanswered
        for each in self._subjects():
            job = each.job
            if each.ran_uncharged and job.kind not in GATED and not each.admission:
                is_known = each.started_late <= seen[job.resource]
                is_ignored = is_known and (job.resource, job.name) not in unanswered
                otherwise = "was left to run with no stored admission"
                self._require(not (job.may_make_pods and is_ignored), 2, each, otherwise)

    def _check_limits(self, subject: Subject, before: Usage, seen: Seen, deed: str) -> None:
        """Each other Workload counts with the larger of its charge and its pods on nodes."""
        self._write_off_pods(seen)
        others = before & subject.charge
        beyond_charge = []
        for each in self._other_holders(subject):
            held = Counter() if each.ran_uncharged else self._held_as_seen(each, seen)
            # The nodes of a job that is over are booked only by its pods.
            is_over = each.job.kind != "podgroup" and each.job.is_over
            booked = each.quota if is_over else each.charge
            others += booked | held
            if not quota_part(held) <= booked:
                beyond_charge.append(each.job)
        self.counts["admissions beside pods beyond a charge"] += bool(beyond_charge)
        if breaches := self._limits.breaches(others, subject.charge - before, seen):
            holders = [
                f"{each.name} has {spell(each.charge | self._held_as_seen(each, seen))} "
                f"in {each.job.queue}"
                for each in self._subjects()
                if each.admission
            ]
            beyond = ", ".join(each.name for each in beyond_charge) or "no job"
            otherwise = f"{deed}, and {'; '.join(breaches)}, with {beyond} beyond its charge"
            self._require(False, 1, subject, "\n    ".join([otherwise, *holders]), *beyond_charge)
