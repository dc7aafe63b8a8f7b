"""Usher's main job, with the commands that an administrator types."""

import re

import pytest
import yaml

from tests.cluster import nodes as simulator
from tests.cluster.kinds import Pod, Workload
from tests.cluster.usher import ROOT
from tests.cluster.wait import wait_for, wait_for_value

from .team import RUNNING, WAITING

pytestmark = [pytest.mark.together, pytest.mark.main]

LAB = ROOT / "config/examples/lab"
JOBS = ("lab-job-1-low", "lab-job-2-low", "lab-job-3-high")


def table(text):
    """The rows of what `kubectl get` prints, as dictionaries."""
    header, *lines = text.splitlines() or [""]
    columns = list(re.finditer(r"\S+( \S+)*", header))
    ends = [column.start() for column in columns[1:]] + [None]
    spans = list(zip(columns, ends, strict=False))
    return [{c[0]: line[c.start() : end].strip() for c, end in spans} for line in lines]


@pytest.fixture
def lab(api, usher):
    yield
    for file in ("jobs.yaml", "queues.yaml"):
        objects = [
            o for o in yaml.safe_load_all((LAB / file).read_text()) if o["kind"] != "Namespace"
        ]
        for obj in objects:
            api.delete(obj)
        wait_for_value(lambda objects=objects: [o for o in objects if api.find(o)], [])
    for kind in (Workload, Pod):
        wait_for_value(lambda k=kind: api.items(k, "ai-team-a") + api.items(k, "ai-team-b"), [])


@pytest.mark.parametrize("program", ["kubectl", "oc"])
@pytest.mark.alone
def test_the_high_priority_job_that_came_last_runs_second(lab, plane, api, program):
    def run(*args):
        return plane.kubectl(*args, program=program).stdout

    def states():
        rows = table(run("get", "workloads", "-A"))
        return [row["STATE"] for job in JOBS for row in rows if job in row["NAME"]]

    def finish(job):
        """Ends `job`, which must be the only one that has a live pod."""

        def live():
            pods = api.items(Pod, "ai-team-a") + api.items(Pod, "ai-team-b")
            return [pod for pod in pods if pod["status"]["phase"] != "Succeeded"]

        (pod,) = wait_for(live, "a pod")
        assert pod["metadata"]["labels"]["job-name"] == job
        api.patch(pod, {"metadata": {"annotations": {simulator.EXIT: "0"}}})

    run("apply", "-f", LAB / "queues.yaml")
    run("create", "-f", LAB / "jobs.yaml")
    wait_for_value(states, ["Admitted", "Pending", "Pending"])
    wait_for(
        lambda: (
            "insufficient unused quota for cpu in flavor default-flavor, 4 more needed"
            in run("describe", "workloads", "-n", "ai-team-a")
        ),
        "the reason",
    )
    finish("lab-job-1-low")
    wait_for_value(states, ["Finished", "Pending", "Admitted"])
    finish("lab-job-3-high")
    wait_for_value(states, ["Finished", "Admitted", "Finished"])
    finish("lab-job-2-low")
    wait_for_value(states, ["Finished", "Finished", "Finished"])


def test_get_shows_kueues_columns_then_priority_and_state(plane, team):
    def get(*args):
        return table(plane.kubectl("get", "-n", team.name, *args).stdout)

    queue = team.queue(cohortName=team.unique("cohort"))["metadata"]["name"]
    team.submit("first", priority=7)
    team.expect(first=RUNNING)
    team.submit("second")
    team.expect(second=WAITING)

    first, second = get("workloads")
    columns = ["QUEUE", "RESERVED IN", "ADMITTED", "FINISHED", "AGE", "PRIORITY", "STATE"]
    assert list(first) == ["NAME", *columns]
    columns.remove("AGE")
    assert [first[column] for column in columns] == ["main", queue, "True", "", "7", "Admitted"]
    assert [second[column] for column in columns] == ["main", "", "", "", "0", "Pending"]

    counts = {"PENDING WORKLOADS": "1", "ADMITTED WORKLOADS": "1"}
    wait_for_value(lambda: get("lq"), [{"NAME": "main", "CLUSTERQUEUE": queue} | counts])
    wide = {"NAME": queue, "COHORT": team.unique("cohort"), "STRATEGY": "BestEffortFIFO"} | counts
    wait_for_value(lambda: get("cq", queue, "-o", "wide"), [wide])
    assert get("wpc", team.priority(7)) == [{"NAME": team.priority(7), "VALUE": "7"}]


def test_explain_describes_a_field(plane, usher_log):
    command = ("explain", "clusterqueue.spec.queueingStrategy")
    text = wait_for(lambda: plane.kubectl(*command, check=False).stdout, "the published schema")
    assert "StrictFIFO" in text.partition("DESCRIPTION:")[2]
