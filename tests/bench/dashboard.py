"""How long each page of the dashboard takes to draw while many workloads wait in one queue.

    /usr/bin/python3 -m tests.bench.dashboard [COUNT]

A time runs until the frame after the content is drawn: from following a link, or from the start
of a load, for which nothing is cached.
"""

import contextlib
import statistics
import sys

from tests.cluster import cluster
from tests.cluster.browser import Browser
from tests.cluster.dashboard import dashboard
from tests.cluster.usher import ROOT, Usher
from tests.cluster.wait import wait_for_value

from . import backlog

TRIES = 3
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
        backlog.store(plane, usher, NAMESPACE, ["team-a-queue"], 4, count)
        measure(browser, url, count)


if __name__ == "__main__":
    main()
