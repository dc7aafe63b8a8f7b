"""Jobs of every built-in kind.  They have at most three pods, and those run for seconds."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from tests.cluster import kinds
from tests.cluster.api import Kind, Object
from tests.cluster.nodes import TERMINATION

from .options import Options
from .records import GATED, QUEUE, K, kind_of
from .slow_creation import SLOW
from .world import CALM, GPU, NAMESPACE, PRIORITIES, RACK, TEAMS

GRACE_SECONDS = 2
# How long a deleted pod takes to go.  A stuck one is far past its grace period by then.
TERMINATIONS = {"prompt": (0, 0), "slow": (0.5, GRACE_SECONDS), "stuck": (5, 8)}
USUAL_TERMINATIONS = ("prompt",) * 4 + ("slow",) * 5 + ("stuck",)

# Their pods run until their user deletes the job.
SERVERS = ("deployment", "statefulset", "leaderworkerset", "raycluster")


@dataclass(frozen=True)
class Order:
    """A job to submit."""

    name: str
    queue: str
    priority: str = "low"
    size: int = 1  # Its pods, or as near to that as its kind allows.
    resource: str = "cpu"
    amount: int = 1  # For each pod.
    seconds: float = 0  # For which its work runs.
    fails: bool = False
    termination: float = 0
    slow_creation: bool = False
    topology: str | None = None  # "required" or "preferred".
    variant: bool = False  # Chooses between two forms of some kinds.

    @property
    def kind(self) -> str:
        return kind_of(self.name)

    def objects(self) -> list[Object]:
        if self.kind == "podgroup":
            return [group_member(self, i) for i in range(self.size)]
        return [KINDS[self.kind](self)]

    def new(self, kind: Kind, spec: Object) -> Object:
        labels = {QUEUE: self.queue, K + "priority-class": self.priority}
        return kind(self.name, NAMESPACE, metadata={"labels": labels}, spec=spec)

    def template(self, seconds: float | None = None) -> Object:
        """Of a pod that works for `seconds`, or else of one that runs until it is deleted."""
        amounts = {self.resource: self.amount}
        script = "sleep infinity" if seconds is None else f"sleep {seconds}; exit {self.fails:d}"
        container = {
            "name": "main",
            "image": "none",
            "command": ["sh", "-c", script],
            "resources": {"requests": amounts, "limits": amounts},
        }
        labels = {"app": self.name} | ({SLOW: ""} if self.slow_creation else {})
        annotations = {TERMINATION: f"{self.termination:.1f}"}
        if self.topology:
            annotations[f"{K}podset-{self.topology}-topology"] = RACK
        spec = {
            "restartPolicy": "Always" if seconds is None else "Never",
            "terminationGracePeriodSeconds": GRACE_SECONDS,
            "containers": [container],
        }
        return {"metadata": {"labels": labels, "annotations": annotations}, "spec": spec}


def _job_spec(order: Order, pods: int, seconds: float) -> Object:
    # After each failed pod the Job controller waits 10 s, and then twice as long.
    retries = 0 if order.fails else 1
    template = order.template(seconds)
    return {"parallelism": pods, "completions": pods, "backoffLimit": retries, "template": template}


def _job(order: Order) -> Object:
    spec = _job_spec(order, order.size, order.seconds)
    # A variant runs in two waves, and the second leaves quota to give back.
    return order.new(kinds.Job, spec | {"completions": order.size + order.variant})


def _jobset(order: Order) -> Object:
    first = _job_spec(order, 1, order.seconds / 2)
    second = _job_spec(order, max(order.size - 1, 1), order.seconds)
    replicated = [
        {"name": name, "replicas": 1, "template": {"spec": spec}}
        for name, spec in (("first", first), ("second", second))
    ]
    return order.new(kinds.JobSet, {"replicatedJobs": replicated})


def _pod(order: Order) -> Object:
    template = order.template(order.seconds)
    pod = order.new(kinds.Pod, template["spec"])
    pod["metadata"]["annotations"] = template["metadata"]["annotations"]
    return pod


def group_member(order: Order, index: int) -> Object:
    pod = _pod(replace(order, seconds=order.seconds / (1 + index % 2)))
    pod["metadata"]["name"] += f"-{index}"
    pod["metadata"]["labels"][K + "pod-group-name"] = order.name
    pod["metadata"]["annotations"][K + "pod-group-total-count"] = str(order.size)
    return pod


def _replicated(kind: Kind, **more: object) -> Callable[[Order], Object]:
    def make(order: Order) -> Object:
        selector = {"matchLabels": {"app": order.name}}
        spec = {"replicas": order.size, "selector": selector, "template": order.template()}
        return order.new(kind, spec | more)

    return make


def _leader_worker_set(order: Order) -> Object:
    group = {"size": 2, "workerTemplate": order.template()}
    leader = {"leaderTemplate": order.template()} if order.variant else {}
    return order.new(kinds.LeaderWorkerSet, {"replicas": 1, "leaderWorkerTemplate": group | leader})


def ray_cluster_spec(order: Order, workers: int) -> Object:
    member = {"rayStartParams": {}, "template": order.template()}
    group = member | {"groupName": "workers", "replicas": workers}
    return {"headGroupSpec": member, "workerGroupSpecs": [group] if workers else []}


def _ray_job(order: Order) -> Object:
    spec = {
        "entrypoint": "true",
        "shutdownAfterJobFinishes": True,
        "ttlSecondsAfterFinished": 2 * order.variant,
        "submitterConfig": {"backoffLimit": 0},
        "submitterPodTemplate": order.template(order.seconds),
        "rayClusterSpec": ray_cluster_spec(order, max(order.size - 2, 0)),
    }
    return order.new(kinds.RayJob, spec)


def _kubeflow(kind: Kind, field: str, leader: str | None) -> Callable[[Order], Object]:
    """The leader's end is the job's, and workers run on after it unless they are cleaned up."""

    def make(order: Order) -> Object:
        def role(replicas: int, seconds: float | None) -> Object:
            return {"replicas": replicas, "restartPolicy": "Never"} | {
                "template": order.template(seconds)
            }

        if leader:
            roles = {leader: role(1, order.seconds), "Worker": role(max(order.size - 1, 1), None)}
        else:
            roles = {"Worker": role(order.size, order.seconds)}
        policy = {"cleanPodPolicy": "None" if order.variant else "Running", "backoffLimit": 0}
        return order.new(kind, {field: roles, "runPolicy": policy})

    return make


def _app_wrapper(order: Order) -> Object:
    job = kinds.Job(f"{order.name}-job", spec=_job_spec(order, order.size, order.seconds))
    return order.new(kinds.AppWrapper, {"components": [{"template": job}]})


KINDS: dict[str, Callable[[Order], Object]] = {
    "job": _job,
    "jobset": _jobset,
    "pod": _pod,
    "podgroup": _pod,
    "deployment": _replicated(kinds.Deployment),
    "statefulset": _replicated(kinds.StatefulSet, podManagementPolicy="Parallel"),
    "leaderworkerset": _leader_worker_set,
    "raycluster": lambda order: order.new(
        kinds.RayCluster, ray_cluster_spec(order, order.size - 1)
    ),
    "rayjob": _ray_job,
    "mpijob": _kubeflow(kinds.MPIJob, "mpiReplicaSpecs", "Launcher"),
    "pytorchjob": _kubeflow(kinds.PyTorchJob, "pytorchReplicaSpecs", "Master"),
    "tfjob": _kubeflow(kinds.TFJob, "tfReplicaSpecs", "Chief"),
    "xgboostjob": _kubeflow(kinds.XGBoostJob, "xgbReplicaSpecs", "Master"),
    "paddlejob": _kubeflow(kinds.PaddleJob, "paddleReplicaSpecs", None),
    "jaxjob": _kubeflow(kinds.JAXJob, "jaxReplicaSpecs", None),
    "appwrapper": _app_wrapper,
}
# In each round, beside one of every kind.
COMMON_KINDS = ("job",) * 6 + ("jobset",)


def _name(kind: str, dice: random.Random) -> str:
    """It tells nothing of the job's place in the queue."""
    return f"{kind}{dice.getrandbits(24):06x}"


def _busy_order(kind: str, options: Options, dice: random.Random) -> Order:
    size, with_gpus = dice.randint(1, 3), dice.random() < options.with_gpus
    termination = TERMINATIONS[dice.choice(options.terminations or USUAL_TERMINATIONS)]
    return Order(
        _name(kind, dice),
        queue=dice.choice(list(TEAMS)),
        priority=dice.choice(list(PRIORITIES)),
        size=size,
        resource=GPU if with_gpus else "cpu",
        # With one more pod, each job still fits every team's limits.
        amount=dice.choice([1, 2]) if with_gpus or (size == 1 and kind in ("job", "pod")) else 1,
        seconds=round(dice.uniform(*options.seconds), 1),
        fails=dice.random() < 0.08,
        termination=dice.uniform(*termination),
        slow_creation=dice.random() < options.slow_creation and kind not in GATED,
        topology=dice.choice(["required", "preferred"]) if with_gpus else None,
        variant=dice.random() < 0.5,
    )


def busy_orders(options: Options) -> Iterator[Order]:
    """Without end.  The first round has one job of each kind."""
    dice = random.Random(f"jobs {options.seed}")
    extra: tuple[str, ...] = ()
    while True:
        round_ = list(options.kinds or (*KINDS, *extra))
        dice.shuffle(round_)
        yield from (_busy_order(kind, options, dice) for kind in round_)
        extra = COMMON_KINDS


def lane_order(lane: str, dice: random.Random) -> Order:
    return Order(_name("job", dice), lane)


def calm_order(dice: random.Random) -> Order:
    queue, priority = dice.choice(list(CALM)), dice.choice(list(PRIORITIES))
    return Order(_name("job", dice), queue, priority, amount=dice.randint(1, 5), seconds=86400)
