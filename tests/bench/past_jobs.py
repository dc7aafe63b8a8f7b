"""Makes up the records of a lab's last months, as lines of job history."""

import itertools
import json
import random
import string
import time
import uuid
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

from tests.cluster.job_log import DAY, line

T = TypeVar("T")

N_USERS, N_TEAMS, N_NODES = 1000, 100, 2000
DAYS = 90
GPU, GPU_FLAVORS = "nvidia.com/gpu", ("a100", "h100", "l4")
TASKS = ("train", "finetune", "eval", "sweep", "preprocess", "embed", "distill", "ablation")
MODELS = ("llama-8b", "resnet50", "vit-large", "whisper", "bert-base", "diffusion", "moe-30b")
KINDS = {"Job": 70, "PyTorchJob": 12, "Pod": 8, "JobSet": 6, "RayJob": 4}
RESULTS = {"Succeeded": 76, "Failed": 12, "Deleted": 9, "TimeLimit": 3}
N_RUNS = {0: 3, 1: 82, 2: 10, 3: 4, 6: 1}


class Size(NamedTuple):
    pods: int
    flavor: str
    requests: dict[str, int]  # Of one pod.

    def pod_sets(self) -> str:
        requests = {name: str(amount) for name, amount in self.requests.items()}
        requests["memory"] = f"{self.requests['memory'] >> 30}Gi"
        spec = {"containers": [{"resources": {"requests": requests}}]}
        pod_set = {"name": "main", "count": self.pods, "template": {"spec": spec}}
        return json.dumps([pod_set], separators=(",", ":"))


def user_name(index: int) -> str:
    letters = random.Random(index).choices(string.ascii_lowercase, k=6 + index % 7)
    return f"{''.join(letters)}@example.org"


def team_name(user: int) -> str:
    return f"team-{user % N_TEAMS}"


def _draw(rng: random.Random, weights: dict[T, int]) -> T:
    return rng.choices(list(weights), list(weights.values()))[0]


def _name(rng: random.Random) -> str:
    suffix = "".join(rng.choices(string.ascii_lowercase + string.digits, k=5))
    return f"{rng.choice(TASKS)}-{rng.choice(MODELS)}-{suffix}"


def _uid(rng: random.Random) -> str:
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


def _size(rng: random.Random) -> Size:
    pods = rng.choice([1, 1, 1, 1, 1, 2, 2, 4, 8, 16])
    requests = {"cpu": 2 ** rng.randrange(7), "memory": rng.randint(1, 64) * 4 << 30}
    if rng.random() < 0.4:
        return Size(pods, "standard", requests)
    return Size(pods, rng.choice(GPU_FLAVORS), requests | {GPU: 2 ** rng.randrange(4)})


def _run(
    rng: random.Random, start: int, end: int, team: str, size: Size, is_last: bool
) -> Iterator[object]:
    yield from (start, start, end, team)
    if GPU in size.requests and size.pods > 1:
        nodes = (f"gpu-node-{each}" for each in rng.sample(range(N_NODES), size.pods))
        yield from ("kubernetes.io/hostname", size.pods, ",".join(nodes))
    else:
        yield from (None, 0, None)
    if is_last:
        yield from [None] * 6
    else:
        rival = team_name(rng.randrange(N_USERS))
        yield from ("Preempted", "InCohortReclamation", rival, "Job", _name(rng), rival)
    yield from (0, 0, len(size.requests))
    for resource, amount in size.requests.items():
        yield from (size.flavor, resource, amount * size.pods)


def _record(rng: random.Random, ended: float, user: int) -> str:
    name, kind, team, size = _name(rng), _draw(rng, KINDS), team_name(user), _size(rng)
    runs: list[object] = []
    n_runs, moment = _draw(rng, N_RUNS), int(ended)
    for i in range(n_runs):
        start = moment - int(min(rng.lognormvariate(7, 1.8), 3 * DAY))
        runs[:0] = _run(rng, start, moment, team, size, is_last=not i)
        moment = start - int(rng.lognormvariate(4, 2))
    result = _draw(rng, RESULTS) if n_runs else "Deleted"
    workload = f"{kind.lower()}-{name}-{rng.getrandbits(20):05x}"
    totals = [(resource, amount * size.pods) for resource, amount in size.requests.items()]
    return line(
        *(int(ended * 1e6), result, None, team, kind, name, _uid(rng), workload, _uid(rng)),
        *(user_name(user), "main", team, rng.choice([0, 0, 100, 1000])),
        *(moment * 10**6 - rng.randrange(10**6), 0, rng.choice([0, 0, 3600, DAY]), 0),
        *(size.pods, size.pod_sets(), len(totals), *itertools.chain(*totals), n_runs, *runs),
    )


def lines(count: int) -> list[str]:
    """Oldest first.  The first users submit the most."""
    rng, now = random.Random(1), time.time()
    ends = sorted(now - rng.uniform(60, DAYS * DAY) for _ in range(count))
    users = rng.choices(range(N_USERS), [1 / (20 + i) for i in range(N_USERS)], k=count)
    return [_record(rng, ended, user) for ended, user in zip(ends, users, strict=True)]
