"""A Team that runs Deployments, StatefulSets and LeaderWorkerSets."""

import hashlib
from collections import Counter

from tests.cluster.api import is_true
from tests.cluster.kinds import Deployment, LeaderWorkerSet, Pod, StatefulSet, Workload
from tests.cluster.leader_worker_set import LeaderWorkerSetOperator
from tests.cluster.usher import merged
from tests.cluster.wait import wait_for, wait_for_value

from .pods import PodTeam, state_of

APP = "example.com/app"


def workload_name(parent, replica=None):
    """As Kueue names it."""
    metadata, group = parent["metadata"], parent["apiVersion"].partition("/")[0]
    name = metadata["name"] if replica is None else f"{metadata['name']}-{replica}"
    identity = "\n".join([parent["kind"], group, name, metadata["uid"]])
    return f"{parent['kind'].lower()}-{name}-{hashlib.sha1(identity.encode()).hexdigest()[:5]}"


def with_image(template, image):
    return {"spec": {"containers": [template["spec"]["containers"][0] | {"image": image}]}}


class ServingTeam(PodTeam):
    """Methods take a Deployment, StatefulSet or LeaderWorkerSet as it was created."""

    _operator = None

    def close(self):
        if self._operator:
            self._operator.close()
        for kind in (LeaderWorkerSet, Deployment, StatefulSet):
            self.api.call("DELETE", kind.path(self.name), {"propagationPolicy": "Background"})
        super().close()

    def _parts(self, name, requests=None, *, pod=None, **options):
        """The metadata and a pod template.  The options are those of manifest()."""
        job = self.manifest(
            name, requests, pod={"restartPolicy": "Always"} | (pod or {}), **options
        )
        return job["metadata"], merged(
            job["spec"]["template"], {"metadata": {"labels": {APP: name}}}
        )

    def serve(self, kind, name, replicas, *args, spec=None, **options):
        """Creates a Deployment or a StatefulSet."""
        metadata, template = self._parts(name, *args, **options)
        own = {"replicas": replicas, "selector": {"matchLabels": {APP: name}}, "template": template}
        return self.api.create(kind(name, self.name, metadata=metadata, spec=own | (spec or {})))

    def serve_groups(self, name, replicas, size, *args, leader=None, spec=None, **options):
        """Creates a LeaderWorkerSet.  `leader` is the requests of a leader template."""
        self._operator = self._operator or LeaderWorkerSetOperator(self.api, self.name)
        metadata, template = self._parts(name, *args, **options)
        group = {"size": size, "workerTemplate": template}
        if leader:
            group["leaderTemplate"] = self._parts(name, leader, **options)[1]
        own = {"replicas": replicas, "leaderWorkerTemplate": group} | (spec or {})
        return self.api.create(LeaderWorkerSet(name, self.name, metadata=metadata, spec=own))

    def scale(self, parent, replicas, subresource=""):
        self.api.patch(parent, {"spec": {"replicas": replicas}}, subresource)

    def roll(self, parent, image):
        spec = parent["spec"]
        if group := spec.get("leaderWorkerTemplate"):
            templates = {
                k: with_image(v, image) for k, v in group.items() if k.endswith("Template")
            }
            self.api.patch(parent, {"spec": {"leaderWorkerTemplate": templates}})
        else:
            self.api.patch(parent, {"spec": {"template": with_image(spec["template"], image)}})

    def pods_of(self, parent):
        return self.api.items(Pod, self.name, labelSelector=f"{APP}={parent['metadata']['name']}")

    def expect_replicas(self, parent, image=None, **counts):
        """Waits until its pods are in these states, and all have the image if one is given."""

        def state(pod):
            stale = image not in (None, pod["spec"]["containers"][0]["image"])
            return "stale" if stale else state_of(pod)

        wait_for_value(lambda: Counter(map(state, self.pods_of(parent))), counts)

    def expect_ready(self, parent, replicas):
        wait_for_value(
            lambda: self.api.get(parent).get("status", {}).get("readyReplicas", 0), replicas
        )

    def group(self, parent, replica=None):
        stub = Workload(workload_name(parent, replica), self.name)
        return wait_for(lambda: self.api.find(stub), stub["metadata"]["name"])

    def expect_workloads(self, admitted=0, waiting=0):
        def probe():
            states = [is_true(each, "Admitted") for each in self.api.items(Workload, self.name)]
            return states.count(True), states.count(False)

        wait_for_value(probe, (admitted, waiting))

    def expect_usage(self, queue, **amounts):
        wait_for_value(lambda: self.usage(queue), amounts)
