"""What the pods of a namespace hold on nodes.  Quota is judged by this, not by Usher's books."""

import collections
import threading

from tests.cluster.api import Watch
from tests.cluster.kinds import Pod
from tests.cluster.wait import wait_for

from .team import amount


def holds_node(pod):
    return "nodeName" in pod["spec"] and pod["status"]["phase"] not in ("Succeeded", "Failed")


def requests(pod):
    total = collections.Counter()
    lists = [each.get("resources", {}).get("requests", {}) for each in pod["spec"]["containers"]]
    for each in [*lists, pod["spec"].get("overhead", {})]:
        total.update({name: amount(quantity) for name, quantity in each.items()})
    return total


class Tally:
    """Sums `cost` over the objects of a kind, at every change from now until close(), so that no
    peak is missed.  `resource` is the one that now() and peak() give by default."""

    def __init__(self, api, kind, namespace, cost, resource):
        self._list = lambda: api.items(kind, namespace)
        self._cost_of, self._resource = cost, resource
        self._lock = threading.Lock()
        self._costs, self._versions = {}, {}
        self._now, self._peak = collections.Counter(), collections.Counter()
        self._watch = Watch(api, kind, self._on_change, namespace)

    def close(self):
        self._watch.close()

    def now(self, resource=None):
        self._catch_up()
        return self._now[resource or self._resource]

    def peak(self, resource=None):
        self._catch_up()
        return self._peak[resource or self._resource]

    def _catch_up(self):
        def versions(obj):
            return obj["metadata"]["uid"], int(obj["metadata"]["resourceVersion"])

        def probe():
            listed = dict(map(versions, self._list()))
            with self._lock:
                seen = all(self._versions.get(uid, 0) >= listed[uid] for uid in listed)
                return seen and self._costs.keys() <= listed.keys()

        wait_for(probe, "the watch to catch up")

    def _on_change(self, event, obj):
        uid = obj["metadata"]["uid"]
        with self._lock:
            self._versions[uid] = int(obj["metadata"]["resourceVersion"])
            self._now -= self._costs.pop(uid, collections.Counter())
            if event != "DELETED" and (cost := self._cost_of(obj)):
                self._costs[uid] = cost
                self._now += cost
                self._peak |= self._now


class Held(Tally):
    def __init__(self, api, namespace):
        super().__init__(api, Pod, namespace, lambda pod: holds_node(pod) and requests(pod), "cpu")
