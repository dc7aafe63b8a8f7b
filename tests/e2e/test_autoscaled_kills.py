"""A job's whole way through provisioning, with Usher killed at each of its writes."""

import contextlib
import json
import queue
import threading

import pytest

from tests.cluster.api import condition, is_true
from tests.cluster.fault_proxy import FaultProxy
from tests.cluster.wait import PATIENCE, wait_for

from .cloud import EXPIRY, PROMPT_NODES, CloudTeam
from .team import GPU, container, evictions
from .training import RACK, REQUIRED


class HeldWrite:
    """One that the proxy has received, and neither passed on nor refused."""

    def __init__(self, proxy, request):
        self._proxy, self.request = proxy, request
        self._decided, self._verdict = threading.Event(), 503

    def verdict(self):
        self._decided.wait()
        return self._verdict

    def drop(self):
        self._decided.set()

    def land(self):
        """Returns once the API server has answered."""
        self._verdict = None
        self._decided.set()
        relays = self._proxy.relays
        wait_for(lambda: all(r.current is not self.request for r in list(relays)), "the write")


class Killer:
    """Runs Usher behind a proxy that holds its writes to a team's jobs and requests."""

    def __init__(self, usher, team, proxy):
        self._usher, self._team, self._proxy = usher, team, proxy
        self._held = queue.SimpleQueue()
        self._late = None
        self.kills = []  # The write at which each came.

    def hold_writes(self):
        def rule(request):
            is_ours = request.is_write and f"/namespaces/{self._team.name}/" in request.path
            if not is_ours or "/events" in request.path or "/localqueues/" in request.path:
                return None
            write = HeldWrite(self._proxy, request)
            self._held.put(write)
            return write.verdict()

        self._proxy.rule = rule

    def close(self):
        self._proxy.rule = lambda request: None
        self._drop_all()
        if self._late:
            self._late.land()

    def next_write(self, timeout):
        with contextlib.suppress(queue.Empty):
            return self._held.get(timeout=timeout)
        return None

    def _drop_all(self):
        while write := self.next_write(0):
            write.drop()

    def meet(self, write, moment):
        """Kills Usher `before` or `after` the write is stored, and starts it again.

        In the first case the write is stored late, just ahead of the first of the next process.
        That is let through if it repeats the late one.
        """
        if late := self._late:
            late.land()
            self._late = None
            if (write.request.method, write.request.path) == (
                late.request.method,
                late.request.path,
            ):
                write.land()
                return
        self.kills.append(write.request)
        self._usher.kill()
        self._drop_all()
        for watch in self._proxy.watches():
            watch.cut()
        if moment == "after":
            write.land()
        else:
            self._late = write
        self._usher.launch(self._usher.settings)


@pytest.fixture
def team(new_team):
    return new_team(CloudTeam)


@pytest.fixture
def killer(usher, team, plane, tmp_path):
    with contextlib.closing(FaultProxy(team.api, tmp_path)) as proxy:
        config = json.loads((plane.directory / "usher.kubeconfig").read_text())
        config["clusters"][0]["cluster"] = proxy.cluster
        usher.kubeconfig = tmp_path / "kubeconfig"
        usher.kubeconfig.write_text(json.dumps(config))
        try:
            usher.restart(usher.settings)
            with contextlib.closing(Killer(usher, team, proxy)) as killer:
                yield killer
        finally:
            usher.kubeconfig = None
            usher.stop()


@pytest.mark.parametrize("moment", ["before", "after"])
def test_no_request_is_doubled_or_left_behind(team, killer, moment):
    team.autoscaler.times = PROMPT_NODES
    team.cloud_queue(team.cloud_flavor("spot", stock=0), team.cloud_flavor("dear"))
    killer.hold_writes()
    pod = {"containers": [container(limits={GPU: 4}, command="sleep 0")]}
    team.train("job", 1, {REQUIRED: RACK}, pod=pod)

    def take_a_step():
        """No write of Usher's lands between the reading of the requests and their expiry."""
        if write := killer.next_write(0.05):
            killer.meet(write, moment)
            return False
        requests, workload = team.requests(), team.workloads().get("job")
        if any(condition(each, "Provisioned").get("status") == "False" for each in requests):
            team.autoscaler.loop(ahead=EXPIRY)
        return is_true(workload, "Finished") and not requests

    wait_for(take_a_step, "the job to finish, and its request to go", 5 * PATIENCE)
    killer.close()
    team.expect_nothing_left()
    team.expect_made(team.request_name("job", 1), team.request_name("job", 2))
    assert evictions(team.workload("job")) == {"AdmissionCheck": 1}
    assert is_true(team.job("job"), "Complete")
    assert [pod["spec"]["nodeName"] for pod in team.pods("job")] == [team.unique("dear-1")]
    assert len(team.autoscaler.machines()) == 1
    met = {
        (each.method, each.path.split("?")[0].split(team.name)[1].split("/")[1])
        for each in killer.kills
    }
    for resource in ("podtemplates", "provisioningrequests"):
        assert ("POST", resource) in met
    assert ("DELETE", "provisioningrequests") in met
