"""For each cause of waiting, a change that `explain` offers is applied, and the job starts."""

import os
import subprocess

import pytest

from tests.cluster.usher import merged
from tests.cluster.wait import wait_for, wait_for_value

from .team import RUNNING
from .training import TrainingTeam
from .views import Viewer

TAINT = {"key": "example.com/special", "effect": "NoSchedule"}
FIFO = {"queueingStrategy": "StrictFIFO"}
PREEMPTS = {"preemption": {"withinClusterQueue": "LowerPriority"}}


class Asker(TrainingTeam):
    """Remembers what it submits, so that it can submit it again."""

    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self.submitted = {}

    def submit(self, name, *args, **options):
        self.submitted[name] = self.manifest(name, *args, **options)
        return self.api.create(self.submitted[name])

    def run(self, name, *args, **options):
        self.submit(name, *args, **options)
        self.expect(**{name: RUNNING})

    def explain(self, reason):
        viewer = Viewer(self.api, self.name)

        def probe():
            if viewer.status("workload", name="job") != 200:
                return None
            message = viewer("workload", name="job")["workload"].get("message", "")
            return reason if reason in message else message

        wait_for_value(probe, reason)

        def whole_answer():
            """The search has a time limit, and says so if a busy machine cut it short."""
            answer = viewer("explain", name="job")
            return answer if answer["complete"] else None

        return wait_for(whole_answer, "a complete search")["remedies"]

    def apply(self, plane, remedy):
        """Runs the commands as they are printed.  Returns the name of the Job that should start."""
        again = None
        for change in remedy["changes"]:
            if change["action"] == "resubmit":
                again = edited(again or self.submitted["job"], change)
                continue
            subprocess.run(
                change["command"], shell=True, check=True, env=os.environ | plane.variables()
            )
            if change["action"] == "create":
                self.own(change["object"])
        if not again:
            return "job"
        self.delete("job")
        self.api.create(merged(again, {"metadata": {"name": "again"}}))
        return "again"


def edited(job, change):
    pod = {
        "metadata": {"annotations": change.get("annotations", {})},
        "spec": change.get("spec", {}),
    }
    job = merged(job, {"spec": {"template": pod}})
    if "count" in change:
        job["spec"] |= {"parallelism": change["count"], "completions": change["count"]}
    if "container" in change:
        each = job["spec"]["template"]["spec"]["containers"][change["container"]]
        resources = {key: change.get(key, {}) for key in ("requests", "limits")}
        each["resources"] = merged(each["resources"], resources)
    return job


class Cases:
    """A case sets its cause up around a Job named "job", and returns part of the reason for it."""

    def __init__(self):
        self._cases = []

    def __call__(self, alone=(), **remedies):
        """Each keyword is a type of remedy to apply, with a part of its summary.

        The types in `alone` choose among all teams' queues, flavors or priority classes.
        """

        def register(setup):
            for kind, summary in remedies.items():
                marks = [pytest.mark.alone] if kind in alone else []
                name = f"{setup.__name__}-{kind}"
                self._cases.append(pytest.param(setup, kind, summary, id=name, marks=marks))

        return register

    def each(self, test):
        return pytest.mark.parametrize(("setup", "kind", "summary"), self._cases)(test)


def check(plane, team, setup, kind, summary):
    remedies = team.explain(setup(team))
    offered = [each for each in remedies if each["type"] == kind]
    assert offered, remedies
    assert summary in offered[0]["summary"]
    team.expect(**{team.apply(plane, offered[0]): RUNNING})
