"""usher simulate on the output of Slurm's sacct."""

import pytest

from tests.cluster.usher import ROOT

from .simulation import queues
from .team import GPU

pytestmark = pytest.mark.offline

LARGE = queues(quota={"cpu": 10_000, "memory": "100Ti", GPU: 100})
HOUR = "2026-03-02T09:00:00|01:00:00"
PLAIN = """\
JobID|JobName|User|Submit|Elapsed|State|AllocTRES
1|train|ana|2026-03-02T09:00:00|00:01:40|COMPLETED|billing=3,cpu=3,node=1
1.batch|batch||2026-03-02T09:00:00|00:01:40|COMPLETED|cpu=3,node=1
2|eval|ben|2026-03-02T09:00:10|00:01:40|CANCELLED by 1002|billing=2,cpu=2,node=2
"""


def at(minutes):
    return f"2026-03-02T{9 + minutes // 60:02}:{minutes % 60:02}:00"


def skipped(summary):
    return {entry["cause"]: entry["rows"] for entry in summary["skippedReasons"]}


def hours(summary):
    return {entry["resource"]: entry["hours"] for entry in summary["resources"] if entry["hours"]}


def runs(simulate):
    """Each job's name, its arrival in minutes after nine, and its length in minutes."""
    nine = 1772442000
    return [
        (j["name"], (float(j["submit"]) - nine) / 60, (float(j["end"]) - float(j["start"])) / 60)
        for j in simulate.jobs
    ]


def test_the_example_prints_what_the_manual_shows(simulate):
    example = ROOT / "config/examples/simulate"
    trace, objects = ((example / name).read_text() for name in ("sacct.txt", "queues.yaml"))
    done = simulate.run(trace, "--route-by=account", objects=objects)
    assert done.stdout.startswith("3 job(s) ran")
    assert done.stdout.split("\n\n")[-1] in (ROOT / "docs/simulate.md").read_text()
    assert "ignoring cpu, mem, which no ClusterQueue has quota for" in done.stderr


SAVED = {
    "trailing bars": PLAIN.replace("\n", "|\n"),
    "commas": PLAIN.replace("|", ",").replace("train", "a,b"),
    "long delimiter": PLAIN.replace("|", "^|^").replace("train", "a^|^b"),
    "UTF-16": PLAIN.replace("|", "\t").encode("utf-16"),
    "Windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "prompt": "March\n[root@head ~]# sacct -P -o JobID,JobName,User,Submit,Elapsed\n" + PLAIN,
    "spreadsheet": "".join('"' + row.replace("|", '","') + '"\n' for row in PLAIN.splitlines()),
    "bars in names": PLAIN.replace("train", "cat x | sort|1").replace("eval", "\"it's"),
    "line break in a name": PLAIN.replace("train", "one\ntwo\nthree"),
    "seconds": PLAIN.replace(at(0), "1772442000").replace("2026-03-02T09:00:10", "1772442010"),
    "other time": PLAIN.replace(at(0), "Mon Mar  2 09:00:00 2026").replace("02T09", "02 09"),
    "other fields": "NCPUS|End|Constraints|Start|JobIDRaw|Submit\n"
    "3|2026-03-02T10:01:40|a100|h100|2026-03-02T10:00:00|1|2026-03-02T09:00:00\n"
    "3|2026-03-02T10:01:40||2026-03-02T10:00:00|1.0|2026-03-02T10:00:00\n"
    "2|2026-03-02T11:01:40||2026-03-02T11:00:00|2|2026-03-02T09:00:10",
    "no JobID": "".join(row.split("|", 1)[1] + "\n" for row in PLAIN.splitlines()),
}


@pytest.mark.parametrize("trace", SAVED.values(), ids=SAVED)
def test_it_reads_the_same_however_it_was_saved(simulate, trace):
    summary = simulate(trace)
    assert simulate.column("wait") == [0, 90]
    assert simulate.column("submit") == [1772442000, 1772442010]
    assert (summary["durationSeconds"], skipped(summary)) == (200, {"Step": 1})
    assert summary["resources"][0]["utilisation"] == 500 / 800


def test_line_ends_may_fall_anywhere_in_a_long_file(simulate):
    rows = [f"{i}|{'x' * (i % 7)}|{HOUR}|1" for i in range(1, 7000)]
    rows[3000] = f"3001|{'x' * 200_000}|{HOUR}|1"
    trace = "\r\n".join(["JobID|JobName|Submit|Elapsed|NCPUS", *rows])
    assert simulate(trace, objects=LARGE)["skippedRows"] == 0
    assert simulate.column("line") == list(range(2, 7001))


@pytest.mark.parametrize(
    ("fields", "cells", "cpus", "gib", "gpus"),
    [
        ("AllocTRES", "billing=9,cpu=8,gres/gpu:a100=2,gres/gpu=2,mem=64G,node=1", 8, 64, 2),
        ("AllocTRES", "gres/gpu:a100=2,gres/gpu:t4=1,gres/gpumem=80G,mem=1.50T", 0, 1536, 3),
        ("AllocTRES", "cpu=10,gres/gpu=5,mem=2048,node=3", 10, 2, 5),
        ("ReqTRES|AllocTRES", "cpu=1,mem=1G,node=1|cpu=2,node=1", 2, 1, 0),
        ("ReqCPUS|AllocCPUS|ReqMem", "1|4|512Mc", 4, 2, 0),
        ("ReqMem|NNodes|NCPUS|ReqGRES", "4Gn|2|6|gpu:v100:2", 6, 8, 4),
        ("ReqMem|NNodes|NCPUS|ReqGRES", "4G|2|6|PER_JOB:gpu:2", 6, 4, 2),
        ("ReqMem|NNodes|AllocGRES|ReqGRES", "0?|2|7696487:8|gpu", 0, 0, 8),
        ("NNodes|NCPUS|ReqMem", "1K|2K|1Gn", 2048, 1024, 0),
    ],
)
def test_a_job_holds_exactly_what_slurm_gave_it(simulate, fields, cells, cpus, gib, gpus):
    summary = simulate(f"JobID|Submit|Elapsed|{fields}\n1|{HOUR}|{cells}\n", objects=LARGE)
    expected = {"cpu": cpus, "memory": gib * 2**30, GPU: gpus}
    assert hours(summary) == {resource: n for resource, n in expected.items() if n}


def test_a_node_is_a_pod(simulate):
    trace = f"JobID|Submit|Elapsed|NNodes\n1|{HOUR}|3\n"
    assert hours(simulate(trace, objects=queues(quota={"pods": 4}))) == {"pods": 3}


def test_only_resources_with_quota_are_requested(simulate):
    trace = f"JobID|Submit|Elapsed|AllocTRES\n1|{HOUR}|cpu=8,gres/gpu=2\n2|{HOUR}|cpu=8\n"
    objects = queues(quota={"amd.com/gpu": 2})
    assert "ignoring cpu, gres/gpu, which no" in simulate.run(trace, objects=objects).stderr
    summary = simulate(trace, "--column=amd.com/gpu=gres/gpu", objects=objects)
    assert (hours(summary), skipped(summary)) == ({"amd.com/gpu": 2}, {"NoSize": 1})
    assert hours(simulate(trace, "--column=cpu=", objects=LARGE)) == {GPU: 2}


def test_durations_and_limits(simulate):
    cells = ["05:00|UNLIMITED", "04:59.600|Partition_Limit", "1-02:00:00|INVALID"]
    cells += ["2-00:00:30|2-00:00:00", "10:00:00|30:00", "INVALID|30:00"]
    rows = "".join(f"{i}|{at(0)}|{times}|1\n" for i, times in enumerate(cells, 1))
    summary = simulate("JobID|Submit|Elapsed|Timelimit|NCPUS\n" + rows)
    assert [run[2] for run in runs(simulate)] == [5, 5, 26 * 60, 48 * 60, 30]
    assert skipped(summary) == {"NoRunTime": 1}
    simulate(f"JobID|Submit|ElapsedRaw|TimelimitRaw|NCPUS\n1|{at(0)}|120|5|1\n2|{at(0)}|900|5|1\n")
    assert [run[2] for run in runs(simulate)] == [2, 5]


def test_a_job_arrives_when_it_became_eligible(simulate):
    trace = "JobID|Submit|Eligible|Elapsed|NCPUS\n"
    trace += f"1|{at(0)}|{at(30)}|01:00|1\n2|{at(5)}|Unknown|01:00|1\n"
    simulate(trace)
    assert runs(simulate) == [("2", 5, 1), ("1", 30, 1)]
    simulate(trace, "--column=submit=Submit")
    assert runs(simulate) == [("1", 0, 1), ("2", 5, 1)]


HEADER = "JobID|Submit|Start|End|State|NCPUS\n"


def row(job, submit, start, end, state="COMPLETED", cpus=1):
    times = (at(time) if isinstance(time, int) else time for time in (submit, start, end))
    return "|".join([str(job), *times, state, str(cpus)]) + "\n"


def test_only_jobs_that_ran_to_an_end_are_played(simulate):
    trace = HEADER + row("1_4", 0, 1, 3) + row("1_4.extern", 1, 1, 3) + row("1_5", 0, 2, 2)
    trace += row("1_[6-9%2]", 0, "Unknown", "Unknown", "PENDING")
    trace += row(2, 0, "None", 5, "CANCELLED by 0") + row(3, 0, 5, 5, "CANCELLED by 7")
    trace += row(4, 0, 5, "Unknown", "RUNNING") + row(5, 1, 5, 9, "CANCELLED by 7")
    summary = simulate(trace + "6|2026-03-02T09:0")
    assert runs(simulate) == [("1_4", 0, 2), ("1_5", 0, 0), ("5", 1, 4)]
    assert skipped(summary) == {"Step": 1, "NeverStarted": 3, "StillRunning": 1, "Unreadable": 1}
    assert [entry["firstLine"] for entry in summary["skippedReasons"]] == [3, 5, 8, 10]


def test_the_components_of_a_heterogeneous_job_start_together(simulate):
    trace = HEADER + row(1, 0, 0, 10, cpus=2) + row("2+0", 1, 1, 6) + row("2+1", 1, 1, 7, cpus=3)
    trace += "".join(row(f"30+{i}", 20, 20, 21, cpus=2) for i in range(20))
    summary = simulate(trace)
    assert simulate.column("wait")[:2] == [0, 9 * 60]
    assert [job["name"] for job in simulate.jobs] == ["1", "2", "30"]
    assert "request (40)" in summary["neverFitReasons"][0]["reason"]


def test_a_job_counts_once_across_files_and_requeues(simulate):
    first = row(1, 0, 0, 10) + row(2, 1, 1, "Unknown", "RUNNING") + row(3, 2, 2, 5, "REQUEUED")
    first += row(4, 3, 3, 60, "RUNNING") + row(5, 4, 4, 6, "NODE_FAIL") + row(6, 5, 5, 6)
    second = row(1, 0, 0, 10) + row(2, 1, 1, 71) + row(3, 5, 60, 80) + row(4, 3, 60, 63)
    second += row(5, 6, "None", 70, "CANCELLED") + row(6, 100, 100, 102)
    reordered = "".join(
        "|".join(reversed(line.split("|"))) + "|\n" for line in (HEADER + second).splitlines()
    )
    summary = simulate(HEADER + first + "\ufeff" + reordered, objects=LARGE)
    assert runs(simulate) == [
        ("1", 0, 10),
        ("2", 1, 70),
        ("3", 2, 20),
        ("4", 3, 60),
        ("5", 4, 2),
        ("6", 5, 1),
        ("6", 100, 2),
    ]
    assert skipped(summary) == {"Duplicate": 3, "Requeued": 1, "NeverStarted": 1}


def test_clusters_have_their_own_job_numbers(simulate):
    assert (
        simulate(f"Cluster|JobID|Submit|Elapsed|NCPUS\na|1|{HOUR}|1\nb|1|{HOUR}|1\n")["jobs"] == 2
    )


def test_a_row_that_splits_in_two_ways_is_not_guessed(simulate):
    header = "JobID|JobName|Account|Comment|Submit|Elapsed|NCPUS\n"
    summary = simulate(header + f"1|a|b|c|d|{HOUR}|1\n2|a|b|c|{HOUR}|1\n")
    assert (summary["jobs"], skipped(summary)) == (1, {"Unreadable": 1})


@pytest.mark.parametrize("field", ["user", "account", "partition", "qos"])
def test_jobs_are_routed_by_any_of_four_fields(simulate, field):
    trace = f"JobID|User|Account|Partition|QOS|Submit|Elapsed|NCPUS\n1|a|b|c|d|{HOUR}|1\n"
    simulate(trace, f"--route-by={field}", objects=queues("x", "a", "b", "c", "d"))
    expected = {"user": "a", "account": "b", "partition": "c", "qos": "d"}
    assert simulate.jobs[0]["namespace"] == expected[field]


def test_priority_comes_from_the_qos_and_not_from_slurms_number(simulate):
    high = {"kind": "WorkloadPriorityClass", "metadata": {"name": "high"}, "value": 10}
    trace = f"JobID|QOS|Priority|Submit|Elapsed|NCPUS\n1|normal|5|{HOUR}|4\n"
    trace += f"2|normal|4294901757|{HOUR}|4\n3|high|1|{HOUR}|4\n"
    simulate(trace, objects=[*queues(), high])
    assert simulate.column("wait") == [3600, 7200, 0]
    assert "ignoring Priority" in simulate.notes


def test_a_csv_with_some_of_the_same_names_stays_a_csv(simulate):
    simulate("JobID|State|Submit|Elapsed|Priority|cpu\n1.5|x|0|10|1|4\n1.5|x|0|10|2|4\n")
    assert simulate.column("wait") == [10, 0]


@pytest.mark.parametrize(
    ("trace", "message"),
    [
        (
            "JobID|JobName|Partition|Account|AllocCPUS|State|ExitCode\n1|a|p|c|1|FAILED|1:0\n",
            "trace:1: this output of sacct lacks Submit and Elapsed",
        ),
        (f"JobID|Submit|Elapsed|NNodes\n1|{HOUR}|1\n", "lacks AllocTRES"),
        (PLAIN.split("\n", 1)[1], "save it without --noheader"),
        (
            "JobID           JobName  AllocCPUS      State \n------------ ----------\n",
            "has spaces between its columns",
        ),
        (f"JobName|Submit|Elapsed|NCPUS\nbatch|{HOUR}|1\n", "has steps, and no JobID"),
    ],
)
def test_output_that_cannot_be_played_gets_the_right_command(simulate, trace, message):
    done = simulate.run(trace)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr
    command = done.stderr[done.stderr.index("sacct --allusers") :].strip()
    manual = (ROOT / "docs/simulate.md").read_text()
    assert command in manual.replace("\\\n  ", "")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (at(0), "Ystday 09:00", "trace:2: column 4: Submit: expected a time like"),
        (at(0), "09:00:00", "SLURM_TIME_FORMAT=standard"),
        (at(0), "03/02/26 09:00:00", "SLURM_TIME_FORMAT=standard"),
        (at(0), "2026-03-02", "SLURM_TIME_FORMAT=standard"),
        ("00:01:40", "1:2:3:4", "trace:2: column 5: Elapsed: expected a duration"),
        ("cpu=2", "cpu=-2", "trace:4: column 7: AllocTRES: expected a size"),
        ("node=2", "node=9G", "trace:4: column 7: AllocTRES: expected a size"),
        ("2|eval", "x|eval", "trace:4: column 1: JobID: expected a job like"),
    ],
)
def test_a_bad_value_is_refused_with_its_place(simulate, old, new, message):
    done = simulate.run(PLAIN.replace(old, new, 1))
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr
