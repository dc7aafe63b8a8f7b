"""The cluster under the run: Kubernetes, the operators, the nodes and the autoscaler."""

import contextlib
import os
import sys
from pathlib import Path

from tests.cluster import operators
from tests.cluster.api import Api, is_true, object_path
from tests.cluster.autoscaler import Autoscaler
from tests.cluster.crds import schemaless_crd
from tests.cluster.devices import device
from tests.cluster.kinds import LeaderWorkerSet, Namespace, ProvisioningRequest, ServiceAccount
from tests.cluster.nodes import Nodes
from tests.cluster.postgres import postgres
from tests.cluster.process import Process
from tests.cluster.restartable import RestartablePlane
from tests.cluster.usher import NAMESPACE, ROOT, Usher, merged
from tests.cluster.wait import wait_for

from . import cloud_setup, queue_setup
from .slow_creation import SlowCreation

# Pods leave a failed node after this long, and not after five minutes.
TOLERATION_SECONDS = 1


class Environment:
    def __init__(self, stack: contextlib.ExitStack, binary: Path, with_database: bool) -> None:
        self.plane = stack.enter_context(contextlib.closing(RestartablePlane()))
        for state in ("not-ready", "unreachable"):
            self.plane.apiserver_flags[f"default-{state}-toleration-seconds"] = TOLERATION_SECONDS
        self.plane.start()
        self.api = self.plane.api
        # The published CRDs would cost the API server seconds at each restart.
        kinds = *operators.KINDS, LeaderWorkerSet, ProvisioningRequest
        crds = [self.api.create(schemaless_crd(each)) for each in kinds]
        self.install = Usher(self.plane, binary)
        self.install.install()
        wait_for(lambda: all(is_true(self.api.get(each), "Established") for each in crds), "CRDs")
        self.database = stack.enter_context(postgres()) if with_database else None
        if self.database:
            self.api.create(merged(self.database.secret(), {"metadata": {"namespace": NAMESPACE}}))
        self.api.create(Namespace(queue_setup.NAMESPACE))
        stack.enter_context(contextlib.closing(SlowCreation(self.plane)))

        self._start_controllers()
        stack.callback(lambda: self._operators.kill())
        self.nodes = stack.enter_context(contextlib.closing(Nodes(self.api)))
        for name, labels in queue_setup.NODES.items():
            gpus = (
                {queue_setup.GPU: str(queue_setup.GPUS_PER_NODE)}
                if queue_setup.RACK in labels
                else {}
            )
            self.nodes.add(name, gpus, labels)
            if gpus:
                own = [device(f"device{i}") for i in range(queue_setup.GPUS_PER_NODE)]
                self.nodes.publish(name, own)
        for each in queue_setup.device_objects():
            self.api.create(each)
        groups, times = cloud_setup.node_groups(), cloud_setup.TIMES
        autoscaler = Autoscaler(self.api, self.nodes, groups, times, queue_setup.NAMESPACE)
        stack.callback(autoscaler.stop)
        autoscaler.start()

    def ushers_token(self) -> str:
        account = ServiceAccount("kueue-controller-manager", NAMESPACE)
        request = {"spec": {"expirationSeconds": 86400}}
        return str(self.api.call("POST", object_path(account, "token"), request)["status"]["token"])

    def api_past_webhooks(self) -> Api:
        """Usher's webhooks skip the writes of its own account."""
        port, authority = self.plane.address
        return Api(port, authority.certificate, self.ushers_token())

    def restart(self) -> None:
        """Controllers restart with the API server, or their watches would back off for long."""
        self._operators.kill()
        self.plane.kill_controllers()
        self.plane.restart_apiserver({})
        self._start_controllers()

    def check(self) -> None:
        if self._operators.status is not None:
            raise self._operators.failure("for the operators has ended")

    def _start_controllers(self) -> None:
        self.plane.start_controllers()
        command = [sys.executable, "-m", "tests.faults.operators", str(self.plane.directory)]
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        self._operators = Process(command, self.plane.directory / "operators.log", environment)
