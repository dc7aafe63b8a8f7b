"""A Team whose nodes do not exist until the stand-in autoscaler adds them."""

from dataclasses import replace

from tests.cluster.api import Watch, condition
from tests.cluster.autoscaler import QUICK, Autoscaler, NodeGroup
from tests.cluster.autoscaler.check import provisioning_check
from tests.cluster.autoscaler.times import HOUR, MINUTE
from tests.cluster.kinds import PodTemplate, ProvisioningRequest
from tests.cluster.wait import wait_for, wait_for_value

from .team import GPU, group
from .training import BLOCK, RACK, TrainingTeam

POOL = "example.com/pool"
RESERVED = "holding quota"

# Nothing comes or expires until the test lets this much time pass.
REGISTRATION, READINESS, BOOKING, EXPIRY = 20 * MINUTE, 20 * MINUTE, HOUR, 2 * HOUR
LONG_TIMES = {"booking": BOOKING, "expiry": EXPIRY, "unneeded": 9 * HOUR}
PROMPT_NODES = replace(QUICK, **LONG_TIMES)
LATE_NODES = replace(PROMPT_NODES, registration=REGISTRATION, readiness=READINESS)


class CloudTeam(TrainingTeam):
    """Its autoscaler runs from the start.  Nodes are LATE_NODES unless a test changes the times."""

    def __init__(self, api, nodes, **options):
        super().__init__(api, nodes, **options)
        self.groups = []
        self.made = []  # The name of each request that was created, in order.
        self.most_at_once = 0  # Of requests.
        self._requests = set()
        self._watch = Watch(api, ProvisioningRequest, self._on_request, self.name)
        self.autoscaler = Autoscaler(api, nodes, self.groups, LATE_NODES, self.name)
        self.autoscaler.start()

    def close(self):
        self._watch.close()
        super().close()
        self.autoscaler.close()

    def _on_request(self, event, request):
        uid = request["metadata"]["uid"]
        if event == "DELETED":
            self._requests.discard(uid)
        elif uid not in self._requests:
            self._requests.add(uid)
            self.made.append(request["metadata"]["name"])
            self.most_at_once = max(self.most_at_once, len(self._requests))

    # Setting up.

    def cloud_flavor(self, name, topology=True, **options):
        """A flavor and its node group, of 4 GPUs a node and two nodes a rack."""
        labels = {POOL: self.unique(name)}

        def location(number):
            return {BLOCK: "b", RACK: f"r{(number + 1) // 2}"}

        self.groups.append(
            NodeGroup(self.unique(name), {GPU: "4"}, labels, location=location, **options)
        )
        if topology:
            return self.topology_flavor(name, pool=name)
        return self.flavor(name, nodeLabels=labels)

    def provisioning(self, name="check", **spec):
        for each in provisioning_check(self.unique(name), **spec):
            self.create(each)
        return self.unique(name)

    def cloud_queue_spec(self, flavors, quota=None, checks=None):
        """`checks` are entries of admissionChecksStrategy.  By default one covers all flavors."""
        return {
            "resourceGroups": [group(dict.fromkeys(flavors, quota or {GPU: 8}))],
            "admissionChecksStrategy": {
                "admissionChecks": checks or [{"name": self.provisioning()}]
            },
        }

    def cloud_queue(self, *flavors, quota=None, checks=None, **spec):
        return self.queue(**self.cloud_queue_spec(flavors, quota, checks), **spec)

    # Looking and waiting.

    def requests(self):
        return self.api.items(ProvisioningRequest, self.name)

    def request_name(self, job, attempt=1, check="check"):
        return f"{self.workload(job)['metadata']['name']}-{self.unique(check)}-{attempt}"

    def check_state(self, job):
        return (self.workload(job).get("status", {}).get("admissionChecks") or [{}])[0]

    def expect_check(self, job, state):
        wait_for_value(lambda: self.check_state(job).get("state"), state)

    def expect_answer(self, name, reason):
        """Waits until the request's condition Provisioned has `reason`, and returns the request."""

        def probe():
            request = self.api.find(ProvisioningRequest(name, self.name))
            return request if condition(request, "Provisioned").get("reason") == reason else None

        return wait_for(probe, f"{reason} on {name}")

    def expect_made(self, *names):
        """Waits until just these requests have been made, one at a time."""
        wait_for_value(lambda: self.made, list(names))
        assert self.most_at_once == 1

    def expect_nothing_left(self):
        def probe():
            left = self.requests() + self.api.items(PodTemplate, self.name)
            return [each["metadata"]["name"] for each in left]

        wait_for_value(probe, [])

    def deliver_nodes(self):
        self.autoscaler.loop(ahead=REGISTRATION + READINESS)
