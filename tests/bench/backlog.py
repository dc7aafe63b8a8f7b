"""Stores a long backlog straight in a cluster's etcd, which takes seconds instead of minutes."""

import base64
import json
import time
import urllib.request
import uuid
from collections.abc import Sequence

from tests.cluster.api import Object, condition
from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import Workload
from tests.cluster.manager import Manager
from tests.cluster.wait import wait_for

from . import counters

PUTS_PER_TRANSACTION = 128
REST_SECONDS = 3


def _submit(plane: ControlPlane, namespace: str, queue: str, cpus: int, name: str) -> Object:
    """Returns a new Workload with a time limit of an hour, once Usher has judged it."""
    container = {"name": "main", "image": "busybox", "resources": {"requests": {"cpu": str(cpus)}}}
    pod_set = {"name": "main", "count": 1, "template": {"spec": {"containers": [container]}}}
    spec = {"queueName": queue, "podSets": [pod_set], "maximumExecutionTimeSeconds": 3600}
    workload = plane.api.create(Workload(name, namespace, spec=spec))
    wait_for(lambda: condition(plane.api.get(workload), "QuotaReserved"), f"a verdict on {name}")
    return plane.api.get(workload)


def _put(original: Object, name: str) -> Object:
    metadata = original["metadata"] | {"name": name, "uid": str(uuid.uuid4())}
    del metadata["resourceVersion"], metadata["managedFields"]
    pair = {
        "key": f"/registry/kueue.x-k8s.io/workloads/{metadata['namespace']}/{name}",
        "value": json.dumps(original | {"metadata": metadata}),
    }
    return {"requestPut": {k: base64.b64encode(v.encode()).decode() for k, v in pair.items()}}


def _await_rest(usher: Manager) -> None:
    """The API server goes on converting the new objects to v1beta1, which keeps both cores busy."""
    assert usher.process
    while True:
        before = counters.own_cpu_seconds(usher.process.pid)
        time.sleep(REST_SECONDS)
        if counters.own_cpu_seconds(usher.process.pid) - before < 0.02 * REST_SECONDS:
            return


def store(
    plane: ControlPlane,
    usher: Manager,
    namespace: str,
    queues: Sequence[str],
    cpus: int,
    count: int,
) -> Object:
    """Has one Workload run in each LocalQueue, whose whole quota is `cpus`, and `count` wait in
    all, named from waits-000000 on.  Restarts Usher, and returns the first that waits."""
    for queue in queues:
        _submit(plane, namespace, queue, cpus, f"runs-{queue}")
    firsts = [_submit(plane, namespace, q, cpus, f"waits-{n:06}") for n, q in enumerate(queues)]
    usher.stop()
    print(f"Storing {count:,} Workloads.", flush=True)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for first in range(len(queues), count, PUTS_PER_TRANSACTION):
        numbers = range(first, min(first + PUTS_PER_TRANSACTION, count))
        puts = [_put(firsts[n % len(firsts)], f"waits-{n:06}") for n in numbers]
        direct.open(f"{plane.etcd}/v3/kv/txn", json.dumps({"success": puts}).encode()).close()
    print("Starting Usher on them.", flush=True)
    usher.start(usher.settings)
    _await_rest(usher)
    return firsts[0]
