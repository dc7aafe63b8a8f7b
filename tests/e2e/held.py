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


class Held:
    """Follows every change of the pods from now until close(), so that no peak is missed."""

    def __init__(self, api, namespace):
        self._api, self._namespace = api, namespace
        self._lock = threading.Lock()
        self._pods, self._versions = {}, {}
        self._now, self._peak = collections.Counter(), collections.Counter()
        self._watch = Watch(api, Pod, self._on_pod, namespace)

    def close(self):
        self._watch.close()

    def now(self, resource="cpu"):
        self._catch_up()
        return self._now[resource]

    def peak(self, resource="cpu"):
        self._catch_up()
        return self._peak[resource]

    def _catch_up(self):
        def versions(pod):
            return pod["metadata"]["uid"], int(pod["metadata"]["resourceVersion"])

        def probe():
            listed = dict(map(versions, self._api.items(Pod, self._namespace)))
            with self._lock:
                seen = all(self._versions.get(uid, 0) >= listed[uid] for uid in listed)
                return seen and self._pods.keys() <= listed.keys()

        wait_for(probe, "the watch of pods to catch up")

    def _on_pod(self, event, pod):
        uid = pod["metadata"]["uid"]
        with self._lock:
            self._versions[uid] = int(pod["metadata"]["resourceVersion"])
            self._now -= self._pods.pop(uid, collections.Counter())
            if event != "DELETED" and holds_node(pod):
                self._pods[uid] = requests(pod)
                self._now += self._pods[uid]
                self._peak |= self._now
