"""A stand-in for the LeaderWorkerSet operator.  Its StatefulSets are real, and so are their pods.

Like the real one, it rolls out by lowering the partition of the leaders' StatefulSet as replicas
turn ready, makes each leader's workers from that leader's revision, and by default deletes a leader
in the foreground when one of its workers is being deleted.  It knows `startupPolicy`, and rollout
settings that are numbers, but neither exclusive placement nor restarts of containers.  The labels
that the real one's webhook gives a pod as it is created are patched in just afterwards.
"""

import hashlib
import http.client
import json
import sys
import threading

from .api import Api, ApiError, Object, Watch, is_true
from .kinds import LeaderWorkerSet, Pod, StatefulSet
from .usher import merged

L = "leaderworkerset.sigs.k8s.io/"
SET_NAME, GROUP_INDEX, WORKER_INDEX = L + "name", L + "group-index", L + "worker-index"
REVISION, LEADER_NAME = L + "template-revision-hash", L + "leader-name"
SIZE = L + "size"
RECREATE = "RecreateGroupOnPodRestart"
RETRY_SECONDS = 0.1


def _by_name(objects: list[Object]) -> dict[str, Object]:
    return {each["metadata"]["name"]: each for each in objects}


def _is_deleted(obj: Object) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def _is_leader(pod: Object) -> bool:
    return LEADER_NAME not in pod["metadata"].get("annotations", {})


def _controls(owner: Object, obj: Object) -> bool:
    owners = obj["metadata"].get("ownerReferences", [])
    return any(each["uid"] == owner["metadata"]["uid"] for each in owners)


def _revision(obj: Object) -> str:
    revision: str = obj["metadata"]["labels"][REVISION]
    return revision


def _is_ready(lws: Object, leader: Object, sets: dict[str, Object]) -> bool:
    """Whether all pods of the leader's replica are."""
    workers = sets.get(leader["metadata"]["name"], {}).get("status", {}).get("availableReplicas", 0)
    size: int = lws["spec"]["leaderWorkerTemplate"].get("size", 1)
    return is_true(leader, "Ready") and workers >= size - 1


def _rollout_setting(lws: Object, key: str, default: int) -> int:
    settings = lws["spec"].get("rolloutStrategy", {}).get("rollingUpdateConfiguration", {})
    return int(settings.get(key, default))


def _roll(
    lws: Object, stored: Object, revision: str, ready: list[bool], updated: list[bool]
) -> tuple[int, int]:
    """The next size and partition of the leaders' StatefulSet.  The lists are by replica."""
    replicas, count = lws["spec"].get("replicas", 1), len(ready)
    surge = min(_rollout_setting(lws, "maxSurge", 0), replicas)
    spare = _rollout_setting(lws, "maxUnavailable", 1)
    partition = stored["spec"]["updateStrategy"]["rollingUpdate"]["partition"]
    is_new = _revision(stored) != revision
    if is_new:
        partition = min(replicas, count)
    if count < replicas or (count == replicas and not partition):
        return replicas, partition

    to_do = [index for index in range(count) if not (ready[index] and updated[index])]
    if not is_new:
        # Replicas go from the last to the first.  One that is down may go without harm.
        lowest = max((to_do[-1] + 1 if to_do else 0) - spare - (count - replicas), 0)
        goal = lowest + ready[:lowest].count(False)
        if goal < count and (updated[goal] or not ready[goal]):
            while goal > lowest and (updated[goal - 1] or not ready[goal - 1]):
                goal -= 1
        partition = min(partition, goal)

    # Towards the end, only the extra replicas that maxUnavailable calls for are kept.
    left = sum(index < replicas for index in to_do)
    return replicas + (surge if left > surge else max(left - spare, 0)), partition


def _without_containers(stateful_set: Object) -> Object:
    """The API server fills those in, and the revision label stands for them."""
    rest: Object = merged(stateful_set, {"spec": {"template": {"spec": None}}})
    return rest


def _ordinal(pod: Object) -> str:
    name: str = pod["metadata"]["name"]
    return name.rpartition("-")[2]


def _stateful_set(lws: Object, owner: Object, template: Object, marks: Object) -> Object:
    """It has its owner's name, and the labels and annotations of the LeaderWorkerSet."""
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    metadata = {
        "labels": lws["metadata"].get("labels", {}) | marks["labels"],
        "annotations": lws["metadata"].get("annotations", {}),
        "ownerReferences": [reference | {"controller": True, "blockOwnerDeletion": True}],
    }
    spec = {
        "serviceName": lws["metadata"]["name"],
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": {k: v for k, v in marks["labels"].items() if k != REVISION}},
        "template": merged(template, {"metadata": marks}),
    }
    return StatefulSet(
        reference["name"], lws["metadata"]["namespace"], metadata=metadata, spec=spec
    )


class LeaderWorkerSetOperator:
    """Runs those of one namespace until close().  The CRD must be installed."""

    def __init__(self, api: Api, namespace: str) -> None:
        self._api, self._namespace = api, namespace
        self._revisions: dict[str, Object] = {}
        self._changed, self._closed = threading.Event(), False
        self._watches = [
            Watch(api, kind, lambda *_: self._changed.set(), namespace)
            for kind in (LeaderWorkerSet, StatefulSet, Pod)
        ]
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        for watch in self._watches:
            watch.close()
        self._closed = True
        self._changed.set()
        self._thread.join()

    def _run(self) -> None:
        retrying = False
        while not self._closed:
            self._changed.wait(RETRY_SECONDS if retrying else None)
            self._changed.clear()
            try:
                for lws in self._api.items(LeaderWorkerSet, self._namespace):
                    self._reconcile(lws)
                retrying = False
            except (OSError, http.client.HTTPException, ApiError) as error:
                if not isinstance(error, ApiError) or error.status not in (404, 409):
                    print(f"LeaderWorkerSet operator: {error}", file=sys.stderr)
                retrying = True

    def _reconcile(self, lws: Object) -> None:
        name = lws["metadata"]["name"]
        selector = f"{SET_NAME}={name}"
        pods = _by_name(self._api.items(Pod, self._namespace, labelSelector=selector))
        sets = _by_name(self._api.items(StatefulSet, self._namespace, labelSelector=selector))
        leaders = [pod for pod in pods.values() if _is_leader(pod)]
        for pod in pods.values():
            key = GROUP_INDEX if _is_leader(pod) else WORKER_INDEX
            if key not in pod["metadata"]["labels"]:
                self._api.patch(pod, {"metadata": {"labels": {key: _ordinal(pod)}}})
        if not _is_deleted(lws) and not (name in sets and _is_deleted(sets[name])):
            self._keep_leaders(lws, sets, pods)
            status = {
                "replicas": sets.get(name, {}).get("status", {}).get("replicas", 0),
                "readyReplicas": sum(_is_ready(lws, leader, sets) for leader in leaders),
            }
            if any(lws.get("status", {}).get(key, 0) != n for key, n in status.items()):
                self._api.patch(lws, {"status": status}, "status")
        for leader in leaders:
            if not _is_deleted(leader):
                self._keep_group(lws, leader, sets.get(leader["metadata"]["name"]), pods)

    def _keep_leaders(self, lws: Object, sets: dict[str, Object], pods: dict[str, Object]) -> None:
        name, group = lws["metadata"]["name"], lws["spec"]["leaderWorkerTemplate"]
        revision = hashlib.sha256(json.dumps(group, sort_keys=True).encode()).hexdigest()[:10]
        self._revisions[revision] = group
        marks = {
            "labels": {SET_NAME: name, WORKER_INDEX: "0", REVISION: revision},
            "annotations": {SIZE: str(group.get("size", 1))},
        }
        template = group.get("leaderTemplate", group["workerTemplate"])
        wanted = _stateful_set(lws, lws, template, marks)
        del wanted["metadata"]["labels"][WORKER_INDEX]

        stored = sets.get(name)
        count, partition = lws["spec"].get("replicas", 1), 0
        if stored:
            leaders = [pods.get(f"{name}-{index}") for index in range(stored["spec"]["replicas"])]
            ready = [each is not None and _is_ready(lws, each, sets) for each in leaders]
            updated = [each is not None and _revision(each) == revision for each in leaders]
            count, partition = _roll(lws, stored, revision, ready, updated)
        rolling = {"partition": max(partition, _rollout_setting(lws, "partition", 0))}
        wanted["spec"] |= {"replicas": count, "updateStrategy": {"rollingUpdate": rolling}}
        if not stored:
            self._api.create(wanted)
        elif merged(stored, _without_containers(wanted)) != stored:
            wanted["metadata"]["resourceVersion"] = stored["metadata"]["resourceVersion"]
            self._api.patch(stored, wanted)

    def _keep_group(
        self, lws: Object, leader: Object, workers: Object | None, pods: dict[str, Object]
    ) -> None:
        spec = lws["spec"]
        if not workers:
            if spec.get("startupPolicy") != "LeaderReady" or is_true(leader, "Ready"):
                self._create_workers(lws, leader)
        elif (
            spec["leaderWorkerTemplate"].get("restartPolicy", RECREATE) == RECREATE
            and _controls(leader, workers)
            and any(_is_deleted(pod) and _controls(workers, pod) for pod in pods.values())
        ):
            only_it = {"uid": leader["metadata"]["uid"]}
            self._api.delete(leader, propagationPolicy="Foreground", preconditions=only_it)

    def _create_workers(self, lws: Object, leader: Object) -> None:
        group = self._revisions[_revision(leader)]
        marks = {
            "labels": {
                SET_NAME: lws["metadata"]["name"],
                GROUP_INDEX: _ordinal(leader),
                REVISION: _revision(leader),
            },
            "annotations": {
                LEADER_NAME: leader["metadata"]["name"],
                SIZE: str(group.get("size", 1)),
            },
        }
        workers = _stateful_set(lws, leader, group["workerTemplate"], marks)
        workers["spec"] |= {"replicas": group.get("size", 1) - 1, "ordinals": {"start": 1}}
        if workers["spec"]["replicas"]:
            self._api.create(workers)
