"""How long each page of the dashboard takes to draw while many workloads wait in one queue.

    /usr/bin/python3 -m tests.bench.dashboard [COUNT]

A time runs until the frame after the content is drawn: from following a link, or from the start
of a load, for which nothing is cached.
"""

import base64
import contextlib
import json
import statistics
import sys
import urllib.request
import uuid

from tests.cluster import cluster
from tests.cluster.api import Object, condition
from tests.cluster.browser import Browser
from tests.cluster.control_plane import ControlPlane
from tests.cluster.dashboard import dashboard
from tests.cluster.kinds import Workload
from tests.cluster.usher import ROOT, Usher
from tests.cluster.wait import wait_for, wait_for_value

TRIES = 3
PUTS_PER_TRANSACTION = 128
NAMESPACE = "ai-team-a"

STOPWATCH = """
    window.whenDrawn = (began) => new Promise((resolve) => {
        const read = () => resolve(performance.now() - began);
        const observer = new MutationObserver(() => {
            if (!document.querySelector("main:not([aria-busy]) h1")) return;
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(read));
        });
        observer.observe(document, { childList: true, subtree: true });
    });
    window.loaded = whenDrawn(0);
"""
FOLLOW = "location.hash = arguments[0]; return whenDrawn(performance.now())"


def submit(plane: ControlPlane, name: str) -> Object:
    """Returns a new Workload that needs the lab's whole quota, once Usher has judged it."""
    container = {"name": "main", "image": "busybox", "resources": {"requests": {"cpu": "4"}}}
    pod_set = {"name": "main", "count": 1, "template": {"spec": {"containers": [container]}}}
    spec = {"queueName": "team-a-queue", "podSets": [pod_set], "maximumExecutionTimeSeconds": 3600}
    workload = plane.api.create(Workload(name, NAMESPACE, spec=spec))
    wait_for(lambda: condition(plane.api.get(workload), "QuotaReserved"), f"a verdict on {name}")
    return plane.api.get(workload)


def multiply(plane: ControlPlane, workload: Object, count: int) -> None:
    """Stores copies straight in the cluster's etcd, which takes seconds instead of minutes."""
    del workload["metadata"]["resourceVersion"], workload["metadata"]["managedFields"]

    def put(n: int) -> Object:
        workload["metadata"] |= {"name": f"waits-{n:06}", "uid": str(uuid.uuid4())}
        key = f"/registry/kueue.x-k8s.io/workloads/{NAMESPACE}/waits-{n:06}"
        pair = {"key": key, "value": json.dumps(workload)}
        return {"requestPut": {k: base64.b64encode(v.encode()).decode() for k, v in pair.items()}}

    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for first in range(1, count, PUTS_PER_TRANSACTION):
        puts = [put(n) for n in range(first, min(first + PUTS_PER_TRANSACTION, count))]
        direct.open(f"{plane.etcd}/v3/kv/txn", json.dumps({"success": puts}).encode()).close()


def measure(browser: Browser, url: str, count: int) -> None:
    queue = "queue/shared-cluster-queue"
    pages = ["", queue, f"{queue}?pending={count - 50}", "jobs", "timeline", "usage", "topology"]
    pages.append(f"workload/{NAMESPACE}/waits-{count - 1:06}")
    browser.devtools("Page.addScriptToEvaluateOnNewDocument", source=STOPWATCH)
    browser.driver.get(url)
    wait_for_value(lambda: browser.texts(".figures dd")[:2], ["1", f"{count:,}"])
    print(f"{count:,} waiting.  Milliseconds, as median and worst of {TRIES}.")
    print(f"{'by link':>11} {'fresh load':>11}")
    for page in pages:
        followed, loaded = [], []
        for _ in range(TRIES):
            browser.run(FOLLOW, "#/none")
            followed.append(browser.run(FOLLOW, f"#/{page}"))
            browser.driver.refresh()
            loaded.append(browser.run("return loaded"))
            assert not browser.texts(".problem"), browser.texts(".problem")
        cells = [f"{statistics.median(each):5.0f} {max(each):5.0f}" for each in (followed, loaded)]
        print(*cells, f" #/{page}", flush=True)


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 50_000
    cluster.interrupt_on_signals()
    with (
        cluster.control_plane(bare=True) as plane,
        cluster.running(Usher(plane, ROOT / "build/usher")) as usher,
        dashboard(usher.binary, plane.kubeconfig) as url,
        contextlib.closing(Browser()) as browser,
    ):
        plane.kubectl("apply", "-f", ROOT / "config/examples/lab/queues.yaml")
        submit(plane, "runs")
        waiting = submit(plane, "waits-000000")
        usher.stop()
        print(f"Storing {count:,} Workloads.", flush=True)
        multiply(plane, waiting, count)
        print("Starting Usher on them.", flush=True)
        usher.start()
        measure(browser, url, count)


if __name__ == "__main__":
    main()
