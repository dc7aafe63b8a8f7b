"""usher simulate, which needs no cluster."""

import json
import os
import subprocess

import pytest
import yaml

from tests.cluster.autoscaler.check import provisioning_check
from tests.cluster.kinds import (
    ClusterQueue,
    LocalQueue,
    Node,
    ResourceFlavor,
    RuntimeClass,
    Topology,
)
from tests.cluster.usher import ROOT

from .simulation import queues
from .team import GPU, group

pytestmark = pytest.mark.offline

EXAMPLE = ROOT / "config/examples/simulate"
PLAIN = "submit,runtime,cpu\n0,100,3\n10,100,2\n20,50,1\n"


def swf(*jobs):
    """Each job is (submit, runtime, processors, limit, user, group)."""
    line = "{} {} -1 {} {} -1 -1 -1 {} -1 1 {} {} -1 -1 -1 -1 -1\n"
    return "; Version: 2.2\n" + "".join(line.format(i, *job) for i, job in enumerate(jobs, 1))


@pytest.mark.parametrize(
    ("strategy", "waits"), [("StrictFIFO", [0, 90, 80]), ("BestEffortFIFO", [0, 90, 0])]
)
def test_the_strategy_decides_the_waits(simulate, strategy, waits):
    summary = simulate(PLAIN, objects=queues(queueingStrategy=strategy))
    assert simulate.column("wait") == waits
    assert (summary["jobs"], summary["maxWaitSeconds"]) == (3, 90)
    assert summary["meanWaitSeconds"] == pytest.approx(sum(waits) / 3, abs=0.001)
    assert summary["resources"][0]["utilisation"] == 550 / 800


def test_queues_may_be_v1beta1(simulate):
    text = yaml.safe_dump_all(queues("a", "b", cohort="all")).replace("v1beta2", "v1beta1")
    simulate("submit,runtime,cpu,queue\n0,100,8,a\n", objects=text)
    assert simulate.column("wait") == [0]


def test_only_quota_limits_a_flavor_whose_nodes_are_provisioned(simulate):
    _, *objects = queues(admissionChecksStrategy={"admissionChecks": [{"name": "nodes"}]})
    objects += provisioning_check("nodes")
    objects.append(Topology("hosts", spec={"levels": [{"nodeLabel": "kubernetes.io/hostname"}]}))
    objects.append(ResourceFlavor("f", spec={"topologyName": "hosts", "nodeLabels": {"a": "b"}}))
    simulate("submit,runtime,cpu\n0,10,3\n1,10,4\n", objects=objects)
    assert simulate.column("start") == [0, 10]


def test_finishes_come_before_starts_at_one_instant(simulate):
    simulate("submit,runtime,cpu\n0,10,3\n1,10,4\n10,10,1\n")
    assert simulate.column("start") == [0, 10, 20]


def test_a_victim_starts_again_and_shares_follow(simulate):
    objects = queues("a", "b", cohortName="all", preemption={"reclaimWithinCohort": "Any"})
    trace = "submit,runtime,cpu,queue\n0,100,8,a\n50,100,4,b\n"
    summary = simulate(trace, "--interval=100s", objects=objects)
    assert simulate.column("end") == [250, 150]
    assert simulate.column("wait") == [100, 0]
    assert [queue["evictions"] for queue in summary["clusterQueues"]] == [1, 0]
    assert [queue["shares"] for queue in summary["localQueues"]] == [[0.5, 0.5, 1], [0.25, 0.25, 0]]
    assert summary["resources"][0]["lostToEvictions"] == 0.2


def test_the_configuration_applies(simulate, tmp_path):
    header = "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n"
    (tmp_path / "config").write_text(header + "resources: {excludeResourcePrefixes: [memory]}")
    trace = "submit,runtime,cpu,memory\n0,1,1,1Gi\n"
    assert simulate(trace)["neverFit"] == 1
    assert simulate(trace, "--config=config")["jobs"] == 1


def test_a_job_that_can_never_fit_is_reported_and_blocks_nobody(simulate):
    objects = queues(queueingStrategy="StrictFIFO", annotations={"usher/max-runtime": "1m"})
    trace = "submit,runtime,cpu,limit\n0,10,5,\n1,500,4,\n2,10,5,\n3,10,1,2m\n"
    summary = simulate(trace, objects=objects)
    assert simulate.column("end") == [None, 61, None, None]
    large, long = summary["neverFitReasons"]
    assert (large["jobs"], large["firstLine"], long["firstLine"]) == (2, 2, 5)
    assert "maximum capacity (4)" in large["reason"]
    assert "usher/max-runtime" in long["reason"]


def test_nodes_and_topology_count(simulate):
    objects = queues(quota={"cpu": 100})
    objects[0]["spec"] = {"topologyName": "racks", "nodeLabels": {"pool": "x"}}
    levels = [{"nodeLabel": "rack"}, {"nodeLabel": "kubernetes.io/hostname"}]
    objects.append({"kind": "Topology", "metadata": {"name": "racks"}, "spec": {"levels": levels}})
    for i in range(4):
        metadata = {"labels": {"pool": "x", "rack": f"r{i // 2}"}}
        objects.append(Node(f"n{i}", metadata=metadata, status={"allocatable": {"cpu": 4}}))
    rows = "0,10,3,3,rack\n0,10,3,2,rack\n0,10,3,2,rack\n0,10,3,1,\n"
    text = yaml.safe_dump({"kind": "List", "items": objects})
    simulate("submit,runtime,cpu,pods,required_topology\n" + rows, objects=text)
    assert simulate.column("start") == [None, 0, 0, 10]


def test_swf_is_cut_at_its_limits_and_routed_by_user_or_group(simulate):
    trace = swf((0, 90, 4, 60, 7, 1), (0, 0, 4, 60, 7, 1), (1, 5, 4, -1, 8, 1), (2, 5, 4, 9, 9, 2))
    assert simulate(trace)["skippedRows"] == 1
    assert simulate.column("start") == [0, 60, 65]
    for flags, namespaces in [
        ([], "aba"),
        (["--route-by=group"], "aab"),
        (["--route=9=a/main", "--route=*=b"], "bba"),
    ]:
        simulate(trace, *flags, objects=queues("a", "b"))
        assert "".join(job["namespace"] for job in simulate.jobs) == namespaces


def test_columns_have_aliases_and_can_be_chosen(simulate):
    objects = queues(quota={"cpu": 4, "memory": "4Gi", GPU: 1})
    header = "cpu_milli,memory_mib,num_gpu,qos,creation_time,deletion_time,scheduled_time\n"
    trace = header + "4000,4096,1,LS,0,30,10\n500,1,0,BE,5,40,\n500,1,0,BE,5,40,35\n"
    assert simulate(trace, objects=objects)["skippedRows"] == 1
    assert simulate.column("end") == [20, 25]
    assert "ignoring the columns qos" in simulate.notes
    flags = ["--column=submit=When,runtime=Mins:m", "--column=memory=RAM:Gi,cpu="]
    simulate("When,Mins,RAM,cpu\n0,2,3,99\n0,1,2,99\n", *flags, objects=objects)
    assert simulate.column("end") == [120, 180]


@pytest.mark.parametrize(
    "trace",
    [
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(",", "\t").encode("utf-16"),
        "Last week\n\n" + PLAIN.replace(",", " ; ") + ";;\n",
        '"Submit Time",Duration,CPU\n"20",50s,1000m\n0,1m40s,3.0\n10,0:01:40,2,\n',
        "submit,runtime,cpu\n2026-03-02 09:00,100,3\n2026-03-02T10:00:10+01:00,100,2\n"
        "2026/03/02 09:00:20,50,1",
    ],
)
def test_a_trace_as_people_save_it_reads_like_a_clean_one(simulate, trace):
    assert simulate(trace) == simulate(PLAIN)


@pytest.mark.parametrize(
    ("trace", "message"),
    [
        (PLAIN + "30,soon,1\n", "trace:5: column 2: runtime: expected a duration"),
        (PLAIN + "30,1e99,1\n", "trace:5: column 2: runtime: expected a duration"),
        (PLAIN + "01/02/2026,1,1\n", "trace:5: column 1: submit: expected seconds"),
        (PLAIN + "2026-01-02,1,1\n", "trace:5: column 1: submit: expected seconds, as before"),
        (PLAIN + "30,1,-2\n", "trace:5: column 3: cpu: expected a quantity"),
        (PLAIN + "30,1,1,1\n", "trace:5: column 4: the header has only 3 columns"),
        (PLAIN + '30,"1,1\n', "trace:5: column 2: a quote is not closed"),
        ("submit;runtime;cpu\n0;1.500;1\n", "trace:2: column 2: runtime: expected a number with"),
        ("submit,runtime,cpu,queue\n0,1,1,z\n", 'trace:2: column 4: "z" does not name'),
        ("submit,runtime,cpu,cpus\n", 'trace:1: column 4: "cpu" and "cpus" both give cpu'),
        ("submit,cpu\n0,1\n", "trace:1: there is no column runtime"),
        ("1 0 -1 5 x\n", "trace:1: column 5: expected a number"),
        ("1 0 -1 5 4\n", "trace:1: column 6: a line of SWF has 18 numbers"),
        (b"\x1f\x8b\x08\x00", "trace: this is not text"),
        ("", "trace:1: expected SWF, or CSV"),
    ],
)
def test_a_bad_trace_is_refused_with_its_place(simulate, trace, message):
    done = simulate.run(trace)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("nominalQuota: 4", "nominalQuota: lots", "queues.yaml:6: ClusterQueue a: spec.resource"),
        ("v1beta2", "v1alpha1", "queues.yaml:1: ResourceFlavor f: apiVersion: must be"),
        ("name: main", "name: Main", "LocalQueue Main: metadata.name: must be"),
        ("kind: LocalQueue", "kind: LocalQeue", "did you mean LocalQueue?"),
        ("kind: LocalQueue", "kind: ConfigMap", "there is no LocalQueue"),
    ],
)
def test_bad_queues_are_refused_with_their_place(simulate, old, new, message):
    done = simulate.run(PLAIN, objects=yaml.safe_dump_all(queues()).replace(old, new))
    assert done.returncode == 1
    assert message in done.stderr


def test_names_stay_text_in_a_spreadsheet(simulate):
    simulate('name,submit,runtime,cpu\n"=SUM(A1,""x"")",0,1,1\n')
    assert simulate.jobs[0]["name"] == '\'=SUM(A1,"x")'


def test_estimates_learn_only_from_what_has_finished(simulate):
    rows = [(0, 100), (1, 100), (1000, 700), (1001, 100)]
    trace = "submit,runtime,limit,cpu\n" + "".join(f"{at},{run},800,4\n" for at, run in rows)
    estimates = simulate(trace, "--estimates")["estimates"]
    assert simulate.column("start") == [0, 100, 1000, 1700]
    assert simulate.column("estimate") == [None, 800, None, 1100]
    assert (estimates["jobs"], estimates["medianErrorSeconds"]) == (2, 600)


def test_the_first_ten_jobs_of_each_queue_are_scored_apart_and_never_sampled(simulate):
    rows = "".join(f"{at},90,100,4,{queue}\n" for at in range(15) for queue in "ab")
    trace = "submit,runtime,limit,cpu,queue\n" + rows
    estimates = simulate(trace, "--estimates=4", objects=queues("a", "b"))["estimates"]
    assert estimates["jobs"] == 7
    assert (estimates["firstJobs"]["jobs"], estimates["firstJobs"]["coverage"]) == (18, 1)


def test_the_example_prints_what_the_manual_shows(simulate):
    trace, objects = ((EXAMPLE / name).read_text() for name in ("trace.csv", "queues.yaml"))
    done = simulate.run(trace, "--interval=2h", objects=objects)
    assert "EVICTIONS" in done.stdout
    assert done.stdout in (ROOT / "docs/simulate.md").read_text()


def test_the_example_with_policies_prints_the_tables_that_the_manual_shows(simulate):
    objects = "---\n".join((EXAMPLE / f).read_text() for f in ("queues.yaml", "policies.yaml"))
    tables = simulate.run((EXAMPLE / "trace.csv").read_text(), objects=objects).stdout.split("\n\n")
    assert "RAN OUT" in tables[3]
    assert "\n\n".join(tables[2:4]) in (ROOT / "docs/simulate.md").read_text()


def test_a_long_run_shows_progress_on_a_terminal(binary, tmp_path):
    (tmp_path / "queues").write_text(yaml.safe_dump_all(queues()))
    rows = "".join(f"{i},1h,2h,4\n" for i in range(20_000))
    (tmp_path / "trace").write_text("submit,runtime,limit,cpu\n" + rows)
    command = [binary.resolve(), "simulate", "--queues=queues", "--trace=trace", "--estimates"]
    terminal, other_end = os.openpty()
    with subprocess.Popen(command, cwd=tmp_path, stderr=other_end) as process:
        os.close(other_end)
        shown = os.read(terminal, 1000)
        process.kill()
    os.close(terminal)
    assert b"of 20000 jobs finished" in shown


def test_a_runtime_class_in_the_file_steers_the_choice_of_flavor(simulate):
    flavors = group({"plain": {"cpu": 9}, "vm": {"cpu": 1}})
    objects = [
        RuntimeClass("vm", handler="vm", scheduling={"nodeSelector": {"runtime": "vm"}}),
        *(ResourceFlavor(name, spec={"nodeLabels": {"runtime": name}}) for name in ("plain", "vm")),
        ClusterQueue("a", spec={"namespaceSelector": {}, "resourceGroups": [flavors]}),
        LocalQueue("main", "a", spec={"clusterQueue": "a"}),
    ]
    spec = {"runtimeClassName": "vm", "containers": [{"resources": {"requests": {"cpu": 1}}}]}
    sets = json.dumps([{"name": "main", "count": 1, "template": {"spec": spec}}]).replace('"', '""')
    simulate("submit,runtime,pod_sets\n" + f'0,100,"{sets}"\n' * 2, objects=objects)
    assert simulate.column("wait") == [0, 100]
