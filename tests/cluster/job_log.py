"""Reads and writes the ConfigMaps of job history, as docs/job-history.md describes them."""

import base64
import gzip
import itertools
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import unquote

from .api import Object
from .kinds import ConfigMap
from .manager import NAMESPACE

DAY = 86400
KEY = "text.gz"
SEGMENT, PAGE = "usher-jobs", "usher-sums"

# Hours by day, user, namespace, LocalQueue, ClusterQueue, flavor and resource.
Sums = dict[tuple[str, ...], float]


class PastRun(NamedTuple):
    start: int
    end: int
    cluster_queue: str
    reason: str
    held: dict[tuple[str, str], float]  # By flavor and resource.


class PastJob(NamedTuple):
    workload_uid: str
    workload: str
    result: str
    owner: tuple[str, str, str]  # Its user, namespace and LocalQueue.
    runs: list[PastRun]


def map_name(kind: str, number: int) -> str:
    return f"{kind}-{number:08}"


def day_name(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).date().isoformat()


def _words(text: str) -> Iterator[str]:
    return ("" if word == "-" else unquote(word) for word in text.split(" "))


def _take(words: Iterator[str], count: int) -> list[str]:
    return list(itertools.islice(words, count))


def line(*values: object) -> str:
    """None is no value."""
    words = ("-" if each is None else str(each) for each in values)
    return " ".join(re.sub("[\0- %]", lambda c: f"%{ord(c[0]):02X}", each) for each in words)


def packed(text: str) -> Object:
    """The binaryData of a ConfigMap, compressed as Usher does it."""
    stream = zlib.compressobj(wbits=zlib.MAX_WBITS + 16, strategy=zlib.Z_FILTERED)
    return {KEY: base64.b64encode(stream.compress(text.encode()) + stream.flush()).decode()}


def full_segment(number: int, lines: list[str]) -> Object:
    text = "\n".join([line(SEGMENT, 1, number, "full"), *lines, ""])
    return ConfigMap(
        map_name(SEGMENT, number),
        NAMESPACE,
        metadata={"labels": {"usher/job-history": "jobs"}},
        binaryData=packed(text),
    )


def packed_text(config_map: Object) -> bytes:
    return base64.b64decode(config_map.get("binaryData", {}).get(KEY, ""))


def lines_of(config_map: Object) -> list[str]:
    """Empty unless the ConfigMap is the segment or the page that its name says."""
    lines = gzip.decompress(packed_text(config_map)).decode().splitlines()
    if not lines:
        return []
    kind, _, number = lines[0].split()[:3]
    return lines if map_name(kind, int(number)) == config_map["metadata"]["name"] else []


def records_of(config_map: Object) -> list[str]:
    is_segment = config_map["metadata"]["name"].startswith(SEGMENT)
    return lines_of(config_map)[1:] if is_segment else []


def _run(words: Iterator[str]) -> PastRun:
    start, _, end, cluster_queue, _, _, _, reason, *_ = _take(words, 15)
    held = [_take(words, 3) for _ in range(int(next(words)))]
    amounts = {(flavor, resource): float(amount) for flavor, resource, amount in held}
    return PastRun(int(start), int(end), cluster_queue, reason, amounts)


def past_job(text: str) -> PastJob:
    words = _words(text)
    _, result, _, namespace, _, _, _, workload, uid, user, local_queue, *_ = _take(words, 19)
    _take(words, 2 * int(next(words)))
    runs = [_run(words) for _ in range(int(next(words)))]
    return PastJob(uid, workload, result, (user or "(unknown)", namespace, local_queue), runs)


def summed_through(page: list[str]) -> int:
    return int(page[0].split()[3])


def sums_of_pages(pages: Iterable[list[str]]) -> Sums:
    sums: Sums = defaultdict(float)
    for words in (_words(text) for page in pages for text in page[1:]):
        (user, *keys), day = _take(words, 6), 0
        for step, hours in zip(words, words, strict=True):
            day += int(step)
            sums[day_name(day * DAY), user or "(unknown)", *keys] += float(hours)
    return sums


def sums_of_jobs(jobs: Iterable[PastJob]) -> Sums:
    sums: Sums = defaultdict(float)
    for job in jobs:
        for run in job.runs:
            for midnight in range(run.start - run.start % DAY, run.end, DAY):
                hours = (min(run.end, midnight + DAY) - max(run.start, midnight)) / 3600
                for pair, amount in run.held.items():
                    sums[day_name(midnight), *job.owner, run.cluster_queue, *pair] += amount * hours
    return sums
