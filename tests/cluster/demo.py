"""Plays config/examples/lab, busy teams or policies, and leaves the cluster up to try."""

import contextlib
import os
import shlex
import sys
import time
from collections.abc import Callable
from pathlib import Path

from . import busy, cluster, policy_story
from .api import Object, condition, is_true
from .control_plane import ControlPlane
from .dashboard import dashboard
from .kinds import Workload
from .nodes import Nodes
from .postgres import SETTINGS, Postgres, postgres
from .usher import ROOT, VISIBILITY, Usher, merged
from .wait import wait_for

LAB = Path("config/examples/lab")
SLEEP_SECONDS = 5

# What to say once the Workload of a Job has a condition.
TURNS = [
    ("lab-job-1-low", "Admitted", "The first Job takes all 4 CPUs, and the others wait."),
    ("lab-job-3-high", "Admitted", "Job 1 has ended.  Job 3 came last, but has the high priority."),
    ("lab-job-2-low", "Admitted", "Job 3 has ended, and it is the turn of Job 2."),
    ("lab-job-2-low", "Finished", "All three have run."),
]

LAB_COMMANDS = f"""\
    kubectl replace --force -f {shlex.quote(str(ROOT / LAB / "jobs.yaml"))}
    kubectl get workloads -A --watch
    kubectl describe workloads -n ai-team-b
    kubectl describe clusterqueue shared-cluster-queue
"""
BUSY_COMMANDS = """\
    kubectl get workloads -A
    kubectl describe clusterqueue vision
    kubectl cordon gpu-1a1
"""
POLICY_COMMANDS = """\
    kubectl usher policies -A
    kubectl usher pending -n vision
    kubectl get queuepolicies,budgets,reservations
    kubectl patch budget vision --type=merge -p '{"spec": {"hours": {"nvidia.com/gpu": 1}}}'
"""
COMMANDS = {"lab": LAB_COMMANDS, "busy": BUSY_COMMANDS, "policies": POLICY_COMMANDS}


def demo(binary: Path, story: str, has_postgres: bool) -> None:
    """`story` is a key of COMMANDS."""
    print("Starting etcd, the Kubernetes control plane, a simulated node and Usher.", flush=True)
    settings = merged(busy.SETTINGS if story == "busy" else {}, SETTINGS if has_postgres else {})
    with (
        postgres() if has_postgres else contextlib.nullcontext() as database,
        cluster.control_plane() as plane,
        cluster.running(Usher(plane, binary), settings) as usher,
        cluster.workers(plane) as nodes,
        dashboard(usher.binary, plane.kubeconfig) as address,
    ):
        print(f"The dashboard is at {address}", flush=True)
        (plane.directory / "bin/kubectl-usher").symlink_to(usher.binary.resolve())
        commands = COMMANDS[story]
        if database:
            plane.api.create(database.secret())
            commands += f"    psql {database.uri} -c 'TABLE usher_daily_usage'\n"
        top_up: Callable[[], None] | None = None
        if story == "busy":
            top_up = _fill(plane, nodes).top_up
        elif story == "policies":
            top_up = _play_policies(plane, nodes, usher, address).top_up
        else:
            _play(plane)
            if database:
                _show_rows(database)
        if sys.stdin.isatty() and sys.stdout.isatty():
            with contextlib.suppress(KeyboardInterrupt):
                _invite(plane, usher, address, commands)
                while True:
                    time.sleep(1)
                    usher.check()
                    if top_up:
                        top_up()
    print("\nThe cluster is gone.")


def _show(plane: ControlPlane, command: str, stdin: str = "") -> None:
    print(f"$ kubectl {command}", flush=True)
    result = plane.kubectl(*command.split(), stdin=stdin)
    print(result.stderr + result.stdout, end="", flush=True)


def _play(plane: ControlPlane) -> None:
    os.chdir(ROOT)
    print("\nTwo teams share a quota of 4 CPUs.")
    _show(plane, f"apply -f {LAB}/queues.yaml")
    print(f"\nThey submit {LAB}/jobs.yaml: three Jobs of 4 CPUs, here of {SLEEP_SECONDS} s each.")
    jobs = (LAB / "jobs.yaml").read_text().replace('"60"', f'"{SLEEP_SECONDS}"')
    _show(plane, "create -f -", stdin=jobs)

    for job, kind, story in TURNS:
        workloads = _await_turn(plane, job, kind)
        print(f"\n{story}")
        _show(plane, "get workloads -A")
        for name, workload in workloads.items():
            if not is_true(workload, "QuotaReserved"):
                print(f"{name} waits: {condition(workload, 'QuotaReserved')['message']}")


def _show_rows(database: Postgres) -> None:
    columns = "namespace, name, user_name, result, wait_seconds, run_seconds"
    query = f"SELECT {columns} FROM usher_jobs ORDER BY ended"
    wait_for(lambda: len(database.query(query)) == 3, "the records in PostgreSQL")
    print(f"\nUsher has copied their records to PostgreSQL.\n$ psql -c '{query}'")
    print(database.table(query), end="", flush=True)


def _fill(plane: ControlPlane, nodes: Nodes) -> busy.BusyCluster:
    print("\nFive teams in two departments share 96 GPUs in six racks, and keep submitting.")
    print(
        f"Every {busy.URGENT_PERIOD_SECONDS} s one submits a job with a deadline, which preempts."
    )
    teams = busy.BusyCluster(plane.api, nodes)
    teams.fill()
    _show(plane, "get workloads -A")
    return teams


def _play_policies(
    plane: ControlPlane, nodes: Nodes, usher: Usher, address: str
) -> policy_story.PolicyStory:
    api, story = plane.api, policy_story.PolicyStory(plane.api, nodes)

    def tell(has_happened: Callable[[], bool], text: str, *commands: str) -> None:
        def probe() -> bool:
            usher.check()
            story.top_up()
            time.sleep(1)
            return has_happened()

        wait_for(probe, f"this to happen: {text}", timeout=2 * policy_story.NOTICE_SECONDS)
        print(f"\n{text}")
        for command in commands:
            _show(plane, f"usher {command}")

    def listed(kind: str) -> list[Object]:
        return list(api.call("GET", f"{VISIBILITY}/v1beta2/views/policies?active=true")[kind])

    def is_stopped_by_budget() -> bool:
        (spending,) = listed("budgets")[0]["resources"]
        return "spentAt" in spending and not spending["rate"]

    def long_jobs(kind: str) -> list[Object]:
        found = [each for each in api.items(Workload) if not policy_story.is_short(each)]
        return [condition(each, kind) for each in found]

    print(policy_story.introduction(address), flush=True)
    story.add_policies()
    kinds = ("queuePolicies", "budgets", "reservations")
    wait_for(lambda: all(map(listed, kinds)), "the policies to be in force")
    story.submit()
    tell(
        lambda: [bool(each) for each in long_jobs("QuotaReserved")] == [True, True],
        "ana's sweep is at her limit.  Short jobs run, and the two long ones are held back.",
        "policies -A",
        "pending -n speech",
    )
    tell(
        is_stopped_by_budget,
        "vision's Budget is spent.  The jobs that ran then have finished, and no more start.",
        "policies vision -A",
        "pending -n vision",
    )
    tell(
        lambda: all(each["phase"] == "Begun" for each in listed("reservations")),
        "The maintenance has begun, and no job had to be stopped for it.",
        "policies maintenance -A",
    )
    tell(
        lambda: all(each.get("status") == "True" for each in long_jobs("Admitted")),
        "The maintenance is over, and the long jobs run.  vision waits until its Budget is raised.",
        "jobs -n speech",
    )
    return story


def _await_turn(plane: ControlPlane, job: str, kind: str) -> dict[str, Object]:
    """Returns the Workloads by Job, once each has a verdict and that of `job` has `kind`."""

    def probe() -> dict[str, Object] | None:
        items = plane.api.items(Workload)
        workloads = {each["metadata"]["ownerReferences"][0]["name"]: each for each in items}
        judged = all(condition(workloads.get(name), "QuotaReserved") for name, _, _ in TURNS)
        return workloads if judged and is_true(workloads[job], kind) else None

    return wait_for(probe, f"{job} to be {kind.lower()}")


def _invite(plane: ControlPlane, usher: Usher, address: str, commands: str) -> None:
    script = plane.directory / "env"
    variables = plane.variables().items()
    script.write_text("".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables))
    assert usher.process
    print(f"""
The cluster stays up until you press Ctrl-C.  To try it, in another terminal:

    . {shlex.quote(str(script))}
{commands}
Pods run no container here: each lasts as long as its `sleep` says.
Usher's log is {usher.process.log}
The dashboard is at {address}""")
