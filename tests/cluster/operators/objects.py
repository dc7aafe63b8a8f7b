"""What the operators all do with objects."""

import copy
import time
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from ..api import Api, Kind, Object, condition, is_true, object_path
from ..kinds import Pod
from ..nodes import timestamp


def dig(obj: Object, *keys: str) -> Any:
    """The value under `keys`, or None."""
    value: Any = obj
    for key in keys:
        value = (value or {}).get(key)
    return value


def label(obj: Object, key: str) -> Any:
    return dig(obj, "metadata", "labels", key)


def is_deleted(obj: Object) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def phase(pod: Object) -> Any:
    return pod["status"]["phase"]


def job_has_ended(job: Object) -> bool:
    return is_true(job, "Complete") or is_true(job, "Failed")


def is_foreign(manager: str | None, own: str) -> bool:
    """Whether a job's managedBy names another controller."""
    return manager not in (None, own)


def seconds_until(start: str, seconds: float) -> float:
    return datetime.fromisoformat(start).timestamp() + seconds - time.time()


def controller_of(obj: Object) -> Object | None:
    owners = obj["metadata"].get("ownerReferences", [])
    return next((each for each in owners if each.get("controller")), None)


def controlled_by(owner: Object, obj: Object) -> Object:
    """Puts `obj` in the namespace and under the control of `owner`."""
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    reference |= {"controller": True, "blockOwnerDeletion": True}
    obj["metadata"] |= {"namespace": owner["metadata"]["namespace"], "ownerReferences": [reference]}
    return obj


def labelled(api: Api, kind: Kind, job: Object, key: str) -> list[Object]:
    """The objects whose label `key` has the name of `job`."""
    metadata = job["metadata"]
    return api.items(kind, metadata["namespace"], labelSelector=f"{key}={metadata['name']}")


def children(api: Api, kind: Kind, job: Object, key: str) -> list[Object]:
    """Those of labelled() that `job` controls."""
    uid = job["metadata"]["uid"]
    found = labelled(api, kind, job, key)
    return [each for each in found if (controller_of(each) or {}).get("uid") == uid]


def with_labels(template: Object, labels: Object) -> Object:
    """A copy of a pod template, with more labels."""
    metadata = copy.deepcopy(template.get("metadata") or {})
    metadata["labels"] = metadata.get("labels", {}) | labels
    return {"metadata": metadata, "spec": copy.deepcopy(template["spec"])}


def create_pod(api: Api, owner: Object, template: Object, **naming: str) -> Object:
    """`naming` is name or generateName."""
    metadata = {key: template["metadata"].get(key, {}) for key in ("labels", "annotations")}
    pod = Pod("", metadata=metadata | naming, spec=template["spec"])
    return api.create(controlled_by(owner, pod))


def delete_all(api: Api, objects: Iterable[Object], **options: str) -> None:
    for obj in objects:
        if not is_deleted(obj):
            api.delete(obj, **options)


def update(api: Api, obj: Object, subresource: str = "") -> None:
    """Stores `obj` unless it has changed since it was read, and takes its new version."""
    stored = api.call("PUT", object_path(obj, subresource), obj)
    obj["metadata"] = stored["metadata"]


def set_suspend(api: Api, job: Object, suspend: bool) -> None:
    """Stores a batch Job, whose template is frozen for as long as it has a start time."""
    if not suspend and job["status"].pop("startTime", None):
        update(api, job, "status")
    job["spec"]["suspend"] = suspend
    update(api, job)


def set_finalizer(api: Api, obj: Object, name: str, present: bool) -> None:
    finalizers = obj["metadata"].get("finalizers", [])
    if (name in finalizers) != present:
        others = [each for each in finalizers if each != name]
        obj["metadata"]["finalizers"] = [*others, name] if present else others
        update(api, obj)


def set_condition(job: Object, kind: str, holds: bool, reason: str = "") -> None:
    found = condition(job, kind)
    if not found:
        job["status"].setdefault("conditions", []).append(found)
    if found.get("status") != str(holds):
        found |= {"type": kind, "status": str(holds), "lastTransitionTime": timestamp()}
        found |= {"reason": reason or kind, "message": f"{kind} is {holds}"}
