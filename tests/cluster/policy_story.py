"""Two teams under limits per user, a Budget that runs out, and a maintenance window."""

import itertools
from datetime import UTC, datetime, timedelta

from .api import Api, Object, is_true
from .busy import GPU, MODEL, NODE_GPUS, K, gpu_job, quota, resources
from .kinds import (
    Budget,
    ClusterQueue,
    Job,
    LocalQueue,
    Namespace,
    QueuePolicy,
    Reservation,
    ResourceFlavor,
)
from .nodes import Nodes

TIME_LIMIT = K + "max-exec-time-seconds"
FLAVOR, TEAM_GPUS = "h100", 24

# Who submits short jobs.  The long ones are dara's, so that her limit is never why they wait.
PEOPLE = {"vision": ("ana", "bo", "chen"), "speech": ("emil",)}

RUNNING_PER_USER, GPUS_PER_USER = 3, 8
SWEEP_JOBS = 12

# vision holds 14 GPUs, so this lasts about 40 s.
BUDGET_HOURS = "0.15"

NOTICE_SECONDS, MAINTENANCE_SECONDS = 75, 20
SHORT_SECONDS, LONG_SECONDS = 20, 240  # Time limits.  A job runs for three quarters of its own.


def introduction(dashboard: str) -> str:
    return f"""
The teams vision and speech share {len(PEOPLE) * TEAM_GPUS} GPUs, under these policies:

  - Each person may run {RUNNING_PER_USER} jobs at once, on {GPUS_PER_USER} GPUs.
  - vision has a Budget of {BUDGET_HOURS} GPU-hours, which lasts less than a minute.
  - A maintenance begins in {NOTICE_SECONDS} s, and takes {MAINTENANCE_SECONDS} s.

Open these now, and watch for two minutes:

  The Budget as it runs out, and each person against their limit
    {dashboard}#/policies
  Short jobs that end before the maintenance, and long ones that wait for its end
    {dashboard}#/timeline"""


class PolicyStory:
    def __init__(self, api: Api, nodes: Nodes) -> None:
        self._api = api
        self._serial = itertools.count(1)
        api.create(ResourceFlavor(FLAVOR, spec={"nodeLabels": {MODEL: FLAVOR}}))
        for n in range(len(PEOPLE) * TEAM_GPUS // NODE_GPUS):
            nodes.add(f"gpu-{n + 1}", resources(NODE_GPUS), {MODEL: FLAVOR})
        for team in PEOPLE:
            spec = {
                "cohortName": "research",
                "namespaceSelector": {},
                "resourceGroups": quota({FLAVOR: TEAM_GPUS}),
            }
            api.create(Namespace(team))
            api.create(ClusterQueue(team, spec=spec))
            api.create(LocalQueue("main", team, spec={"clusterQueue": team}))

    def add_policies(self) -> None:
        per_user = {"running": RUNNING_PER_USER, "pending": 50, "resources": {GPU: GPUS_PER_USER}}
        limits = {"target": _target("Cohort", "research"), "perUser": per_user}
        trial = {"target": _target("ClusterQueue", "vision"), "hours": {GPU: BUDGET_HOURS}}
        weekly = {"target": _target("ClusterQueue", "speech"), "hours": {GPU: 2000}}
        start = datetime.now(UTC) + timedelta(seconds=NOTICE_SECONDS)
        maintenance = {
            "target": _target("Cohort", "research"),
            "start": start.isoformat(timespec="seconds"),
            "duration": f"{MAINTENANCE_SECONDS}s",
            "reason": "Firmware upgrade",
        }
        self._api.create(QueuePolicy("research", spec=limits | {"fairBetweenUsers": True}))
        self._api.create(Budget("vision", spec=trial | {"period": "None"}))
        self._api.create(Budget("speech", spec=weekly | {"period": "Week"}))
        self._api.create(Reservation("maintenance", spec=maintenance))

    def submit(self) -> None:
        for _ in range(SWEEP_JOBS):
            self._submit("vision", "ana", "lr-scan", 2, SHORT_SECONDS, sweep=True)
        for name in ("pretrain", "finetune"):
            self._submit("speech", "dara", name, 4, LONG_SECONDS)
        self.top_up()

    def top_up(self) -> None:
        """Keeps two short jobs of each of PEOPLE unfinished."""
        short = self._api.items(Job, labelSelector=f"{TIME_LIMIT}={SHORT_SECONDS}")
        unfinished = [
            job["metadata"]["annotations"]["usher/user"]
            for job in short
            if not is_true(job, "Complete") and not job["status"].get("succeeded")
        ]
        for team, people in PEOPLE.items():
            for user in people:
                for _ in range(2 - unfinished.count(user)):
                    self._submit(team, user, "evaluate", 2, SHORT_SECONDS)

    def _submit(
        self, team: str, user: str, name: str, gpus: int, limit: int, sweep: bool = False
    ) -> None:
        asked = resources(gpus, cores_each=4)
        job = gpu_job(f"{name}-{next(self._serial)}", team, user, 1, asked, limit * 3 // 4)
        job["metadata"]["labels"][TIME_LIMIT] = str(limit)
        if sweep:
            job["metadata"]["annotations"]["usher/sweep"] = name
        self._api.create(job)


def _target(kind: str, name: str) -> Object:
    return {"kind": kind, "name": name}


def is_short(workload: Object) -> bool:
    return bool(workload["spec"].get("maximumExecutionTimeSeconds") == SHORT_SECONDS)
