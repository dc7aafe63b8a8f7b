"""The AppWrapper controller, as of v1.2, with no retries: a failed component fails the AppWrapper,
and so does having too few pods after the admission grace period.

Components exist only while it is resumed, and get `podSetInfos` as they are created.  It knows only
of the pod templates that a component declares or that _infer() finds, which leave out a RayJob's
submitter.  A suspension is reported once the components and those templates' pods have gone.
After success it ignores `suspend`, and keeps the components until their time to live is over.
"""

import copy
import re
from collections.abc import Iterator
from typing import Any

from ..api import Api, Object, condition, is_true
from ..kinds import AppWrapper, Job, Pod
from .objects import (
    controlled_by,
    delete_all,
    dig,
    is_deleted,
    is_foreign,
    labelled,
    phase,
    seconds_until,
    set_condition,
    set_finalizer,
)
from .runner import Operator

W = "workload.codeflare.dev/"
NAME, FINALIZER = W + "appwrapper", W + "finalizer"
SUCCESS_TTL, LONGEST_TTL = "workload.codeflare.dev.appwrapper/successTTLDuration", 7 * 24 * 3600
ADMISSION_GRACE = "workload.codeflare.dev.appwrapper/admissionGracePeriodDuration"
DEFAULT_ADMISSION_GRACE = 60
UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}

# Components may be of any kind, and those that are not watched are looked at this often.
POLL_SECONDS = 0.5

PodSet = tuple[Object, int]  # A template inside a component, and its count.


def _job_size(spec: Object) -> int:
    parallelism: int = spec.get("parallelism", 1)
    return min(parallelism, int(spec.get("completions", parallelism)))


def _infer(obj: Object) -> Iterator[PodSet]:
    kind, spec = obj["kind"], obj.get("spec", {})
    if kind == "Pod":
        yield obj, 1
    elif kind in ("Deployment", "StatefulSet"):
        yield spec["template"], spec.get("replicas", 1)
    elif kind == "Job":
        yield spec["template"], _job_size(spec)
    elif kind == "JobSet":
        for each in spec["replicatedJobs"]:
            job = each["template"]["spec"]
            yield job["template"], each.get("replicas", 1) * _job_size(job)
    elif kind == "PyTorchJob":
        roles = spec["pytorchReplicaSpecs"]
        for role in (roles[name] for name in ("Master", "Worker") if name in roles):
            yield role["template"], role.get("replicas", 1)
    elif kind in ("RayCluster", "RayJob"):
        spec = spec.get("rayClusterSpec", spec)
        for group in (spec["headGroupSpec"], *spec.get("workerGroupSpecs", [])):
            yield group["template"], group.get("replicas", 1)


def _pod_sets(component: Object) -> Iterator[PodSet]:
    for declared in component.get("podSets", []):
        value: Any = component
        for key in re.findall(r"[^.\[\]]+", declared["path"]):
            value = value[int(key)] if isinstance(value, list) else value[key]
        yield value, declared.get("replicas", 1)
    if not component.get("podSets"):
        yield from _infer(component["template"])


def _inject(template: Object, info: Object, name: str) -> None:
    metadata, spec = template.setdefault("metadata", {}), template["spec"]
    for part, key in ((metadata, "labels"), (metadata, "annotations"), (spec, "nodeSelector")):
        part[key] = info.get(key, {}) | part.get(key, {})
    for key in ("tolerations", "schedulingGates"):
        spec[key] = spec.get(key, []) + info.get(key, [])
    metadata["labels"][NAME] = name


def _components(wrapper: Object) -> Iterator[Object]:
    name = wrapper["metadata"]["name"]
    for component in copy.deepcopy(wrapper["spec"]["components"]):
        infos = iter(component.get("podSetInfos", []))
        for template, _ in _pod_sets(component):
            _inject(template, next(infos, {}), name)
        component["template"]["metadata"].setdefault("labels", {})[NAME] = name
        yield controlled_by(wrapper, component["template"])


def _enter(wrapper: Object, state: str, **conditions: bool) -> None:
    wrapper["status"]["phase"] = state
    for kind, holds in conditions.items():
        set_condition(wrapper, kind, holds, state)


def _undeploy(api: Api, wrapper: Object, state: str) -> float | None:
    """Enters `state` once nothing is left."""
    left = list(filter(None, map(api.find, _components(wrapper))))
    delete_all(api, left)
    if left:
        return POLL_SECONDS
    if not labelled(api, Pod, wrapper, NAME):
        _enter(wrapper, state, ResourcesDeployed=False, QuotaReserved=False, PodsReady=False)
    return None


def _time_left(wrapper: Object, annotation: str, default: float) -> float:
    """Of the period that an annotation gives, which began when the components were deployed."""
    parts = re.findall(
        r"(\d+)(ms|s|m|h)", dig(wrapper, "metadata", "annotations", annotation) or ""
    )
    period = min(sum(int(n) * UNITS[unit] for n, unit in parts) or default, LONGEST_TTL)
    since = dig(condition(wrapper, "ResourcesDeployed") or {}, "lastTransitionTime")
    return seconds_until(since, period)


def _judge(api: Api, wrapper: Object) -> float | None:
    found = list(map(api.find, _components(wrapper)))
    phases = list(map(phase, labelled(api, Pod, wrapper, NAME)))
    expected = sum(n for each in wrapper["spec"]["components"] for _, n in _pod_sets(each))
    grace = _time_left(wrapper, ADMISSION_GRACE, DEFAULT_ADMISSION_GRACE)
    lacks_pods = len(phases) < expected
    has_failed = any(not each or is_deleted(each) or is_true(each, "Failed") for each in found)
    if has_failed or (lacks_pods and grace <= 0):
        _enter(wrapper, "Failed", Unhealthy=True)
    elif len(phases) >= expected and set(phases) <= {"Succeeded"}:
        _enter(wrapper, "Succeeded", QuotaReserved=False, ResourcesDeployed=True)
    else:
        started = phases.count("Running") + phases.count("Succeeded")
        _enter(wrapper, "Running", PodsReady=started >= expected)
    return grace if lacks_pods and grace > 0 else None


def _expire(api: Api, wrapper: Object) -> float | None:
    wait = _time_left(wrapper, SUCCESS_TTL, LONGEST_TTL)
    return wait if wait > 0 else _undeploy(api, wrapper, "Succeeded")


class AppWrapperOperator(Operator):
    kind, makes, label = AppWrapper, (Pod, Job), NAME

    def reconcile(self, api: Api, job: Object) -> float | None:
        state, suspend = job["status"].get("phase"), job["spec"].get("suspend")
        deployed = is_true(job, "ResourcesDeployed")
        if is_foreign(dig(job, "spec", "managedBy"), W + "appwrapper-controller"):
            return None
        if is_deleted(job) and deployed:
            _enter(job, "Terminating")
            return _undeploy(api, job, "Terminating")
        if is_deleted(job):
            set_finalizer(api, job, FINALIZER, False)
        elif not state:
            _enter(job, "Suspended")
        elif state == "Suspended" and not suspend:
            set_finalizer(api, job, FINALIZER, True)
            _enter(job, "Resuming", QuotaReserved=True, ResourcesDeployed=True, PodsReady=False)
        elif state in ("Resuming", "Running") and suspend:
            _enter(job, "Suspending")
        elif state == "Resuming":
            for component in _components(job):
                if not api.find(component):
                    api.create(component)
            _enter(job, "Running")
        elif state == "Running":
            return _judge(api, job)
        elif state == "Suspending":
            return _undeploy(api, job, "Suspended")
        elif state == "Failed" and deployed:
            return _undeploy(api, job, "Failed")
        elif state == "Succeeded" and deployed:
            return _expire(api, job)
        return None
