"""Checks job history against what the observer saw.  It reads the stored records from etcd."""

import math
from collections import defaultdict
from collections.abc import Iterator

from tests.cluster import job_log
from tests.cluster.api import Api, Object
from tests.cluster.job_log import PAGE, SEGMENT, PastJob, Sums
from tests.cluster.postgres import Postgres
from tests.cluster.usher import NAMESPACE, VISIBILITY

from .journal import Change
from .lives import Life, Lives
from .observer import Observer, Violation
from .records import OUTCOMES, subject_of_workload

# The result and the number of runs, by the Workload's UID.
Digest = dict[str, tuple[str, int]]

JOBS = """SELECT workload_uid, result, count(number)
FROM usher_jobs LEFT JOIN usher_runs USING (workload_uid) GROUP BY 1, 2"""
USAGE = """SELECT day, user_name, namespace, local_queue, cluster_queue, flavor, resource, hours
FROM usher_daily_usage"""
USAGE_KEYS = ("user", "namespace", "localQueue", "clusterQueue", "flavor")
# A Workload that is reactivated after one of these gets another record.
PROVISIONAL = ("Deactivated", "TimeLimit")


class History:
    def __init__(self, observer: Observer, lives: Lives) -> None:
        self._observer, self._lives = observer, lives
        self._segments: dict[int, list[str]] = {}  # Deleted ones too.  No first lines.
        self._pages: dict[int, list[str]] = {}
        self._records: dict[str, list[PastJob]] = defaultdict(list)  # By UID, as they came.

    def last_number(self, kind: str) -> int:
        return max((self._segments if kind == SEGMENT else self._pages).copy(), default=0)

    def _complain(self, text: str, workload: str | None = None) -> None:
        names = [subject_of_workload(workload).partition("-")[0]] if workload else []
        history = self._observer.history(*map(self._observer.record, names))
        self._observer.violations.append(Violation(f"job history: {text}", names, history))

    # On each change.

    def on_change(self, change: Change) -> None:
        self._lives.on_change(change)
        kind, _, number = change.name.removeprefix(f"{NAMESPACE}/").rpartition("-")
        if change.resource != "configmaps" or kind not in (SEGMENT, PAGE):
            return
        if not change.obj:
            self._on_deletion(kind, int(number))
        elif lines := job_log.lines_of(change.obj):
            (self._on_segment if kind == SEGMENT else self._on_page)(int(number), lines)

    def _on_segment(self, number: int, lines: list[str]) -> None:
        old = self._segments.get(number, [])
        self._segments[number] = new = lines[1:]
        if new[: len(old)] != old:
            self._complain(f"segment {number} has lost or changed a record")
        if new != old and number <= self._summed_through():
            self._complain(f"segment {number} got records after it had been summed")
        for job in map(job_log.past_job, new[len(old) :]):
            self._on_record(job)

    def _on_record(self, job: PastJob) -> None:
        self._observer.counts[f"records: {job.result}"] += 1
        earlier, life = self._records[job.workload_uid], self._lives.by_uid.get(job.workload_uid)
        if not life:
            self._complain(f"{job.workload} has a record, and never existed")
        elif earlier and (earlier[-1].result not in PROVISIONAL or earlier[-1] == job):
            self._complain(f"{job.workload} has a second record", job.workload)
        elif job.result in PROVISIONAL and len(earlier) >= life.n_deactivations + 1:
            self._complain(f"{job.workload} has more records than ends", job.workload)
        earlier.append(job)

    def _summed_through(self) -> int:
        return job_log.summed_through(self._pages[max(self._pages)]) if self._pages else 0

    def _on_page(self, number: int, lines: list[str]) -> None:
        self._pages[number] = lines
        through = self._summed_through()
        summed = (self._segments[each] for each in sorted(self._segments) if each <= through)
        jobs = {job.workload_uid: job for part in summed for job in map(job_log.past_job, part)}
        self._compare_sums(
            f"the sums through segment {through}",
            job_log.sums_of_pages(self._pages.values()),
            job_log.sums_of_jobs(jobs.values()),
        )

    def _on_deletion(self, kind: str, number: int) -> None:
        if kind == PAGE and number in self._pages:
            self._complain(f"page {number} of the sums was deleted")
        elif kind == SEGMENT and number in self._segments:
            self._observer.counts["segments trimmed"] += 1
            if number > self._summed_through():
                self._complain(f"segment {number} was deleted before it had been summed")

    def _compare_sums(self, source: str, found: Sums, expected: Sums) -> None:
        for keys in sorted(found.keys() | expected.keys()):
            has, wants = found.get(keys, 0), expected.get(keys, 0)
            if not math.isclose(has, wants, rel_tol=1e-5, abs_tol=1e-6):
                self._complain(f"{source} have {has} hours of {keys}, and the records {wants}")
                return

    # Once every job has gone.

    def _digest(self) -> Digest:
        return {uid: (jobs[-1].result, len(jobs[-1].runs)) for uid, jobs in self._records.items()}

    def _sums(self) -> Sums:
        return job_log.sums_of_jobs(jobs[-1] for jobs in self._records.values())

    def is_complete(self) -> bool:
        return not any(self._faults(uid, life) for uid, life in self._lives.by_uid.copy().items())

    def check_records(self) -> None:
        for uid, life in self._lives.by_uid.items():
            if uid in self._records and self._records[uid][-1].result == "Deleted":
                has_ended = bool(life.results & set(OUTCOMES))
                self._observer.counts["ended jobs that were recorded as Deleted"] += has_ended
            for fault in self._faults(uid, life):
                self._complain(f"{life.name} {fault}", life.name)

    def _faults(self, uid: str, life: Life) -> list[str]:
        jobs = self._records.get(uid)
        return list(_differences(jobs[-1], life)) if jobs else ["has no record"]

    def database_is_complete(self, database: Postgres) -> bool:
        return self._digest() == _digest_of(database)

    def check_database(self, database: Postgres) -> None:
        self._compare_digests("PostgreSQL", _digest_of(database), self._digest())
        sums = {tuple(row[:-1]): float(row[-1]) for row in database.query(USAGE)}
        self._compare_sums("the sums in PostgreSQL", sums, self._sums())

    def _compare_digests(self, source: str, found: Digest, expected: Digest) -> None:
        for uid in found.keys() | expected.keys():
            if found.get(uid) != expected.get(uid):
                name = self._records[uid][-1].workload if uid in self._records else None
                text = f"{source} has {found.get(uid)} for {name or uid}, not {expected.get(uid)}"
                self._complain(text, name)

    def check_views(self, api: Api, source: str, at_least: int) -> None:
        """What a process that has just started tells users.  It must have `at_least` records."""

        def view(name: str) -> list[Object]:
            answer = api.call("GET", f"{VISIBILITY}/v1beta2/views/{name}")
            if answer["source"] != source:
                self._complain(f"{name} comes from {answer['source']}: {answer['problems']}")
            return list(answer["items"])

        items, everything = view("jobhistory?limit=10000"), self._digest()
        found = {each["workloadUID"]: (each["result"], len(each["runs"])) for each in items}
        # A record that a later one has replaced still counts against maxRecords.
        at_least -= sum(len(jobs) - 1 for jobs in self._records.values())
        if len(found) < len(items) or len(found) < min(at_least, len(everything), 10000):
            self._complain(f"the view of {source} has {len(items)} records of {len(found)} jobs")
        expected = {uid: each for uid, each in everything.items() if uid in found}
        self._compare_digests(f"the view of {source}", found, expected)

        rows = view(f"usage?per=day&by={','.join(USAGE_KEYS)}")
        keys = ("period", *USAGE_KEYS, "resource")
        sums = {tuple(row[key] for key in keys): row["hours"] for row in rows}
        self._compare_sums(f"the sums in the view of {source}", sums, self._sums())


def _digest_of(database: Postgres) -> Digest:
    return {uid: (result, int(n_runs)) for uid, result, n_runs in database.query(JOBS)}


def _differences(job: PastJob, life: Life) -> Iterator[str]:
    if job.result not in life.results:
        yield f"has the result {job.result}, not {' or '.join(sorted(life.results))}"
    if len(job.runs) != len(life.admissions):
        yield f"has {len(job.runs)} runs, and was admitted {len(life.admissions)} times"
        return
    for run, admission in zip(job.runs, life.admissions, strict=True):
        held = {(run.cluster_queue, *pair): amount for pair, amount in run.held.items()}
        is_right = (
            run.start == admission.start
            and run.start <= run.end <= admission.released_by
            and held.keys() == admission.quota.keys()
            and all(amount <= admission.quota[cell] + 1e-9 for cell, amount in held.items())
            and (run.reason in admission.reasons or not admission.reasons)
        )
        if not is_right:
            yield f"has {run}, and the observer saw {admission}"
