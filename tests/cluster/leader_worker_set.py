"""A stand-in for the LeaderWorkerSet operator.  Its StatefulSets are real, and so are their pods.

It knows `replicas`, `size`, the two templates and a `maxSurge` that is a number.  The labels that
the real one's webhook gives a pod as it is created are patched in just afterwards.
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
RETRY_SECONDS = 0.1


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
        pods = self._api.items(Pod, self._namespace, labelSelector=selector)
        found = self._api.items(StatefulSet, self._namespace, labelSelector=selector)
        sets = {each["metadata"]["name"]: each for each in found}
        leaders = [pod for pod in pods if LEADER_NAME not in pod["metadata"].get("annotations", {})]
        self._keep_leaders(lws, sets.get(name), leaders)
        for pod in pods:
            key = GROUP_INDEX if pod in leaders else WORKER_INDEX
            if key not in pod["metadata"]["labels"]:
                self._api.patch(pod, {"metadata": {"labels": {key: _ordinal(pod)}}})
        for leader in leaders:
            metadata = leader["metadata"]
            if metadata["name"] not in sets and "deletionTimestamp" not in metadata:
                self._create_workers(lws, leader)

        status = {
            "replicas": sets.get(name, {}).get("status", {}).get("replicas", 0),
            "readyReplicas": sum(is_true(leader, "Ready") for leader in leaders),
        }
        if any(lws.get("status", {}).get(key, 0) != n for key, n in status.items()):
            self._api.patch(lws, {"status": status}, "status")

    def _keep_leaders(self, lws: Object, stored: Object | None, leaders: list[Object]) -> None:
        spec = lws["spec"]
        group = spec["leaderWorkerTemplate"]
        revision = hashlib.sha256(json.dumps(group, sort_keys=True).encode()).hexdigest()[:10]
        self._revisions[revision] = group
        labels = {SET_NAME: lws["metadata"]["name"], WORKER_INDEX: "0", REVISION: revision}
        template = group.get("leaderTemplate", group["workerTemplate"])
        wanted = _stateful_set(lws, lws, template, {"labels": labels})

        replicas = spec.get("replicas", 1)
        if any(leader["metadata"]["labels"][REVISION] != revision for leader in leaders):
            strategy = spec.get("rolloutStrategy", {}).get("rollingUpdateConfiguration", {})
            replicas += strategy.get("maxSurge", 0)
        wanted["spec"]["replicas"] = replicas
        if not stored:
            self._api.create(wanted)
        elif (stored["spec"]["replicas"], stored["metadata"]["labels"][REVISION]) != (
            replicas,
            revision,
        ):
            self._api.patch(stored, wanted)

    def _create_workers(self, lws: Object, leader: Object) -> None:
        revision = leader["metadata"]["labels"][REVISION]
        group = self._revisions[revision]
        marks = {
            "labels": {
                SET_NAME: lws["metadata"]["name"],
                GROUP_INDEX: _ordinal(leader),
                REVISION: revision,
            },
            "annotations": {LEADER_NAME: leader["metadata"]["name"]},
        }
        workers = _stateful_set(lws, leader, group["workerTemplate"], marks)
        workers["spec"] |= {"replicas": group.get("size", 1) - 1, "ordinals": {"start": 1}}
        if workers["spec"]["replicas"]:
            self._api.create(workers)
