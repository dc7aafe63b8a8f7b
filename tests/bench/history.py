"""What job history costs: for each job, and with a full store in the API server."""

import json
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from tests.cluster import job_log
from tests.cluster.api import Object
from tests.cluster.kinds import ConfigMap
from tests.cluster.usher import NAMESPACE, VISIBILITY

from . import counters, past_jobs
from .daemon import FEW_JOBS, JobCosts, job_costs
from .load import in_parallel
from .report import Figures, Row
from .restart import time_readiness
from .testbed import NO_REQUEST_LIMIT, ManagerMaker, Testbed, testbed

# In this order a drift of the machine's speed cancels out.
ROUNDS = (False, True, True, False)
SEGMENT_RECORDS = 256
N_TRIES = 5


def config_map_writes(bench: Testbed) -> int:
    counts = counters.writes(bench.plane.api)
    return sum(count for (resource, _), count in counts.items() if resource == "configmaps")


def warm_costs(bench: Testbed, jobs: int) -> tuple[JobCosts, float]:
    """Also returns the writes of ConfigMaps for one job."""
    job_costs(bench, FEW_JOBS)
    before = config_map_writes(bench)
    costs = job_costs(bench, jobs)
    return costs, (config_map_writes(bench) - before) / jobs


def costs(make: ManagerMaker, jobs: int) -> Figures:
    rounds: dict[bool, list[tuple[JobCosts, float]]] = {False: [], True: []}
    for enabled in ROUNDS:
        with testbed(make, settings={"jobHistory": {"enable": enabled}}) as bench:
            rounds[enabled].append(warm_costs(bench, jobs))
    writes = {on: statistics.mean(each.writes for each, _ in rounds[on]) for on in rounds}
    cpu = {on: statistics.mean(each.cpu_ms for each, _ in rounds[on]) for on in rounds}
    for on, state in ((False, "off"), (True, "on")):
        yield Row(f"API writes per job, history {state}", "writes"), writes[on]
        yield Row(f"CPU per job with children, history {state}", "ms"), cpu[on]
    yield Row("More writes per job with history", "writes"), writes[True] - writes[False]
    stored = statistics.mean(each for _, each in rounds[True])
    yield Row("Writes of its ConfigMaps per job", "writes"), stored
    yield Row("More CPU per job with history", "%"), 100 * (cpu[True] / cpu[False] - 1)


def segments(lines: list[str]) -> Iterator[Object]:
    for number, start in enumerate(range(0, len(lines), SEGMENT_RECORDS), 1):
        yield job_log.full_segment(number, lines[start : start + SEGMENT_RECORDS])


def restart(bench: Testbed) -> float:
    """The seconds until it is ready."""
    bench.manager.stop()
    with ThreadPoolExecutor() as pool:
        readiness = pool.submit(time_readiness, bench.manager.ports["health"])
        bench.manager.start(NO_REQUEST_LIMIT)
    return readiness.result()


def queries(oldest: job_log.PastJob) -> dict[str, str]:
    year, rare_user = "since=8760h", past_jobs.user_name(past_jobs.N_USERS - 1)
    return {
        "The latest 100 jobs": "jobhistory",
        "The latest 10,000 jobs": "jobhistory?limit=10000",
        "The jobs of a user who has few": f"jobhistory?user={rare_user}",
        "A namespace's failed jobs": f"jobhistory?namespace={oldest.owner[1]}&result=Failed",
        "The oldest job, by name": f"jobhistory?name={oldest.workload}",
        "Usage of the last week": "usage",
        "Usage by user and flavor, per month": f"usage?{year}&by=user,flavor&per=month",
        "Usage by ClusterQueue, per day": f"usage?{year}&by=clusterQueue&per=day",
        "Usage by user, per day": f"usage?{year}&by=user&per=day",
    }


def time_query(bench: Testbed, query: str) -> float:
    """The median, through the API server and with curl."""
    waits = []
    for _ in range(N_TRIES):
        began = time.monotonic()
        text = bench.plane.curl(f"{VISIBILITY}/v1beta2/views/{query}")
        waits.append(time.monotonic() - began)
    answer = json.loads(text)
    assert answer["items"] and not answer["problems"], f"{query}: {answer}"
    return 1000 * statistics.median(waits)


def full_store(make: ManagerMaker, jobs: int, n_records: int) -> Figures:
    lines, full = past_jobs.lines(n_records), f"{n_records:,} records"
    with testbed(make) as bench:
        api = bench.plane.api
        yield Row("Restart to ready, no records", "s"), restart(bench)
        counters.writes_once_quiet(api)
        empty = counters.megabytes(bench.pid)

        bench.manager.stop()
        in_parallel(api.create, segments(lines))
        yield Row(f"Restart to ready, {full}", "s"), restart(bench)
        counters.writes_once_quiet(api)
        config_maps = api.items(ConfigMap, NAMESPACE)
        kept = [text for each in config_maps for text in job_log.records_of(each)]
        stored = sum(len(job_log.packed_text(each)) for each in config_maps)
        yield Row(f"Kept within the limit of size, of {full}", "records"), len(kept)
        yield Row(f"Stored, {full}", "MB"), stored / 2**20
        yield Row(f"More resident memory, {full}", "MB"), counters.megabytes(bench.pid) - empty
        peak = counters.megabytes(bench.pid, "VmHWM") - empty
        yield Row(f"More resident memory at the peak of the restart, {full}", "MB"), peak
        for label, query in queries(job_log.past_job(kept[0])).items():
            yield Row(f"{label}, {full}", "ms"), time_query(bench, query)
        with_trimming, stored_writes = warm_costs(bench, jobs)
        yield Row(f"CPU per job with children, {full}", "ms"), with_trimming.cpu_ms
        yield Row(f"Writes of ConfigMaps per job, {full}", "writes"), stored_writes
