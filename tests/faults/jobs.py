"""Jobs of every built-in kind.  They have at most three pods, and those run for seconds."""

import itertools
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from tests.cluster import kinds
from tests.cluster.api import Kind, Object
from tests.cluster.devices import pod_claims
from tests.cluster.nodes import TERMINATION
from tests.cluster.operators.app_wrapper import ADMISSION_GRACE

from .cloud_setup import PLAIN, RACKED
from .options import Options
from .policy_setup import AFTER, SWEEP, SWEEP_LIMIT, SWEEPS, USER, USERS
from .queue_setup import CALM, CLAIM_TEMPLATES, GPU, METERED, NAMESPACE, PRIORITIES, RACK, TEAMS
from .records import GATED, QUEUE, K, kind_of
from .slow_creation import SLOW

GRACE_SECONDS = 2
# How long a deleted pod takes to go.  A stuck one is far past its grace period by then.
TERMINATIONS = {"prompt": (0, 0), "slow": (0.5, GRACE_SECONDS), "stuck": (5, 8)}
USUAL_TERMINATIONS = ("prompt",) * 4 + ("slow",) * 5 + ("stuck",)

# Their pods run until their user deletes the job.
SERVERS = ("deployment", "statefulset", "leaderworkerset", "raycluster")


@dataclass(frozen=True)
class Submission:
    """A job to submit."""

    name: str
    queue: str
    priority: str = "low"
    size: int = 1  # Its pods, or as near to that as its kind allows.
    resource: str = "cpu"
    amount: int = 1  # For each pod.
    claim_template: str | None = None  # Each pod claims by it, in place of that resource.
    seconds: float = 0  # For which its work runs.
    fails: bool = False
    termination: float = 0
    slow_creation: bool = False
    topology: str | None = None  # "required" or "preferred".
    variant: bool = False  # Chooses between two forms of some kinds.
    annotations: dict[str, str] = field(default_factory=dict)
    asks_for_top: bool = False

    @property
    def kind(self) -> str:
        return kind_of(self.name)

    def objects(self) -> list[Object]:
        if self.kind == "podgroup":
            return [group_member(self, i) for i in range(self.size)]
        return [KINDS[self.kind](self)]

    def new(self, kind: Kind, spec: Object) -> Object:
        labels = {QUEUE: self.queue, K + "priority-class": self.priority}
        metadata = {"labels": labels, "annotations": dict(self.annotations)}
        return kind(self.name, NAMESPACE, metadata=metadata, spec=spec)

    def template(self, seconds: float | None = None) -> Object:
        """Of a pod that works for `seconds`, or else of one that runs until it is deleted."""
        amounts = {} if self.claim_template else {self.resource: self.amount}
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
        if self.claim_template:
            spec |= pod_claims(self.claim_template)
        return {"metadata": {"labels": labels, "annotations": annotations}, "spec": spec}


def _job_spec(submission: Submission, pods: int, seconds: float) -> Object:
    # After each failed pod the Job controller waits 10 s, and then twice as long.
    retries = 0 if submission.fails else 1
    template = submission.template(seconds)
    return {"parallelism": pods, "completions": pods, "backoffLimit": retries, "template": template}


def _job(submission: Submission) -> Object:
    spec = _job_spec(submission, submission.size, submission.seconds)
    # A variant runs in two waves, and the second leaves quota to give back.
    return submission.new(kinds.Job, spec | {"completions": submission.size + submission.variant})


def _jobset(submission: Submission) -> Object:
    first = _job_spec(submission, 1, submission.seconds / 2)
    second = _job_spec(submission, max(submission.size - 1, 1), submission.seconds)
    replicated = [
        {"name": name, "replicas": 1, "template": {"spec": spec}}
        for name, spec in (("first", first), ("second", second))
    ]
    return submission.new(kinds.JobSet, {"replicatedJobs": replicated})


def _pod(submission: Submission) -> Object:
    template = submission.template(submission.seconds)
    pod = submission.new(kinds.Pod, template["spec"])
    pod["metadata"]["annotations"] |= template["metadata"]["annotations"]
    return pod


def group_member(submission: Submission, index: int) -> Object:
    pod = _pod(replace(submission, seconds=submission.seconds / (1 + index % 2)))
    pod["metadata"]["name"] += f"-{index}"
    pod["metadata"]["labels"][K + "pod-group-name"] = submission.name
    pod["metadata"]["annotations"][K + "pod-group-total-count"] = str(submission.size)
    return pod


def _replicated(kind: Kind, **more: object) -> Callable[[Submission], Object]:
    def make(submission: Submission) -> Object:
        selector = {"matchLabels": {"app": submission.name}}
        spec = {
            "replicas": submission.size,
            "selector": selector,
            "template": submission.template(),
        }
        return submission.new(kind, spec | more)

    return make


def _leader_worker_set(submission: Submission) -> Object:
    group = {"size": 2, "workerTemplate": submission.template()}
    leader = {"leaderTemplate": submission.template()} if submission.variant else {}
    return submission.new(
        kinds.LeaderWorkerSet, {"replicas": 1, "leaderWorkerTemplate": group | leader}
    )


def ray_cluster_spec(submission: Submission, workers: int) -> Object:
    member = {"rayStartParams": {}, "template": submission.template()}
    group = member | {"groupName": "workers", "replicas": workers}
    return {"headGroupSpec": member, "workerGroupSpecs": [group] if workers else []}


def _ray_job(submission: Submission) -> Object:
    spec = {
        "entrypoint": "true",
        "shutdownAfterJobFinishes": True,
        "ttlSecondsAfterFinished": 2 * submission.variant,
        "submitterConfig": {"backoffLimit": 0},
        "submitterPodTemplate": submission.template(submission.seconds),
        "rayClusterSpec": ray_cluster_spec(submission, max(submission.size - 2, 0)),
    }
    return submission.new(kinds.RayJob, spec)


def _kubeflow(kind: Kind, key: str, leader: str | None) -> Callable[[Submission], Object]:
    """The leader's end is the job's, and workers run on after it unless they are cleaned up."""

    def make(submission: Submission) -> Object:
        def role(replicas: int, seconds: float | None) -> Object:
            return {"replicas": replicas, "restartPolicy": "Never"} | {
                "template": submission.template(seconds)
            }

        if leader:
            roles = {
                leader: role(1, submission.seconds),
                "Worker": role(max(submission.size - 1, 1), None),
            }
        else:
            roles = {"Worker": role(submission.size, submission.seconds)}
        policy = {"cleanPodPolicy": "None" if submission.variant else "Running", "backoffLimit": 0}
        return submission.new(kind, {key: roles, "runPolicy": policy})

    return make


def _app_wrapper(submission: Submission) -> Object:
    job = kinds.Job(
        f"{submission.name}-job", spec=_job_spec(submission, submission.size, submission.seconds)
    )
    wrapper = submission.new(kinds.AppWrapper, {"components": [{"template": job}]})
    # One that loses a pod that has succeeded can never succeed, and fails after this long.
    wrapper["metadata"]["annotations"] |= {ADMISSION_GRACE: "20s"}
    return wrapper


KINDS: dict[str, Callable[[Submission], Object]] = {
    "job": _job,
    "jobset": _jobset,
    "pod": _pod,
    "podgroup": _pod,
    "deployment": _replicated(kinds.Deployment),
    "statefulset": _replicated(kinds.StatefulSet, podManagementPolicy="Parallel"),
    "leaderworkerset": _leader_worker_set,
    "raycluster": lambda submission: submission.new(
        kinds.RayCluster, ray_cluster_spec(submission, submission.size - 1)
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


def _name(kind: str, rng: random.Random) -> str:
    """It tells nothing of the job's place in the queue."""
    return f"{kind}{rng.getrandbits(24):06x}"


def _busy_submission(kind: str, options: Options, rng: random.Random) -> Submission:
    size, with_gpus = rng.randint(1, 3), rng.random() < options.with_gpus
    termination = TERMINATIONS[rng.choice(options.terminations or USUAL_TERMINATIONS)]
    return Submission(
        _name(kind, rng),
        queue=rng.choice(list(TEAMS)),
        priority=rng.choice(list(PRIORITIES)),
        size=size,
        resource=GPU if with_gpus else "cpu",
        # With one more pod, each job still fits every team's limits.
        amount=rng.choice([1, 2]) if with_gpus or (size == 1 and kind in ("job", "pod")) else 1,
        seconds=round(rng.uniform(*options.seconds), 1),
        fails=rng.random() < 0.08,
        termination=rng.uniform(*termination),
        slow_creation=rng.random() < options.slow_creation and kind not in GATED,
        topology=rng.choice(["required", "preferred"]) if with_gpus else None,
        variant=rng.random() < 0.5,
    )


def _with_claims(submission: Submission, options: Options) -> Submission:
    rng = random.Random(f"claims {submission.name}")
    if submission.resource != GPU or rng.random() >= options.with_claims:
        return submission
    return replace(submission, claim_template=rng.choice(list(CLAIM_TEMPLATES)))


def _with_policies(submission: Submission) -> Submission:
    rng = random.Random(f"policies {submission.name}")
    annotations, is_whole = {USER: rng.choice(USERS)}, submission.kind not in GATED
    if is_whole and rng.random() < 0.3:
        sweep = rng.choice(list(SWEEPS))
        annotations |= {SWEEP: sweep, SWEEP_LIMIT: str(SWEEPS[sweep])}
    return replace(
        submission, annotations=annotations, asks_for_top=is_whole and rng.random() < 0.2
    )


def busy_submissions(options: Options) -> Iterator[Submission]:
    """Without end.  The first round has one job of each kind."""
    rng = random.Random(f"jobs {options.seed}")
    extra: tuple[str, ...] = ()
    while True:
        round_ = list(options.kinds or (*KINDS, *extra))
        rng.shuffle(round_)
        for kind in round_:
            submission = _with_claims(_busy_submission(kind, options, rng), options)
            yield _with_policies(submission) if options.policies else submission
        extra = COMMON_KINDS


def cloud_submissions(options: Options) -> Iterator[Submission]:
    """Without end, for the two queues in turn."""
    rng, with_gpus = random.Random(f"cloud {options.seed}"), replace(options, with_gpus=1)
    for queue in itertools.cycle((RACKED, PLAIN)):
        kind = rng.choice(options.kinds or (*KINDS, *COMMON_KINDS))
        submission = replace(_busy_submission(kind, with_gpus, rng), queue=queue, amount=1)
        yield submission if queue == RACKED else replace(submission, topology=None)


def lane_submission(lane: str, rng: random.Random) -> Submission:
    return Submission(_name("job", rng), lane)


def pipeline_submissions(rng: random.Random) -> list[Submission]:
    """One that never ends, one that waits for the last, and two more."""
    filler, dependent, plain, last = (
        Submission(_name("job", rng), METERED, amount=2) for _ in range(4)
    )
    fails = rng.random() < 0.3
    after = last.name + rng.choice([":ended", ":failed" if fails else ""])
    return [
        replace(filler, seconds=86400),
        replace(dependent, annotations={AFTER: after}),
        plain,
        replace(last, seconds=0.5, fails=fails),
    ]


def calm_submission(rng: random.Random) -> Submission:
    queue, priority = rng.choice(list(CALM)), rng.choice(list(PRIORITIES))
    return Submission(_name("job", rng), queue, priority, amount=rng.randint(1, 5), seconds=86400)
