"""The local cluster's own promises: the demo, leaving nothing behind, nodes and downloads."""

import contextlib
import hashlib
import os
import pty
import signal
import subprocess
import sys
import tarfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.cluster import nodes as simulator
from tests.cluster import programs
from tests.cluster.api import is_true
from tests.cluster.devices import choice, counter_set, device
from tests.cluster.kinds import Node
from tests.cluster.process import ClusterError, answers, tethered
from tests.cluster.usher import ROOT
from tests.cluster.wait import wait_for, wait_for_value

from .device_mappings import GPU_MEMORY
from .team import amount


@pytest.fixture
def launch(tmp_path):
    """Starts the cluster's command line, with tmp_path for its home and its temporary files."""
    found = [programs.find(name).parent for name in programs.SOURCES if name not in ("oc", "ruff")]
    path = os.pathsep.join([os.environ["PATH"], *map(str, found)])
    env = os.environ | {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "PATH": path}
    children = []

    def start(*args, **streams):
        command = tethered([sys.executable, "-m", "tests.cluster", *args])
        children.append(subprocess.Popen(command, cwd=ROOT, env=env, text=True, **streams))
        return children[-1]

    yield start
    for child in children:
        child.kill()
        child.wait()


def processes_under(directory):
    """The command lines that mention a path in `directory`."""
    lines = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            lines.append(file.read_bytes())
    return [line for line in lines if bytes(directory) + b"/" in line]


def test_the_demo_plays_the_lab_and_stays_up_until_ctrl_c(launch, binary, tmp_path):
    master, terminal = pty.openpty()
    demo = launch("demo", "--postgres", "--usher", binary, stdin=terminal, stdout=terminal)
    os.close(terminal)
    with open(master) as screen:
        story = ""
        while story.count("The dashboard is at") < 2:
            story += screen.readline()
        assert story.count("$ kubectl get workloads -A") == 4
        assert story.rpartition("All three have run")[2].count("Finished") == 3
        assert story.rpartition("to PostgreSQL")[2].count("Succeeded") == 3

        (source,) = (line for line in story.splitlines() if line.startswith("    . "))
        command = f"{source} && kubectl get clusterqueues -o name"
        assert "shared-cluster-queue" in subprocess.check_output(command, shell=True, text=True)

        address = urlsplit(story.split()[-1])
        wait_for(lambda: answers(address.port, address.path + "api/views/tree"), "the dashboard")

        demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0
    assert processes_under(tmp_path) == []
    assert list(tmp_path.iterdir()) == []


def test_a_killed_cluster_leaves_no_process(launch, tmp_path):
    script = "echo up; exec tail -f $KUBECONFIG"
    child = launch("run", "--bare", "--no-usher", "--", "sh", "-c", script, stdout=subprocess.PIPE)
    assert child.stdout.readline() == "up\n"
    wait_for_value(lambda: len(processes_under(tmp_path)), 3)
    child.kill()
    wait_for_value(lambda: processes_under(tmp_path), [])


@pytest.mark.together
def test_a_pod_can_be_kept_from_turning_ready(team):
    team.submit("job", queue=None, pod_annotations={simulator.READY: "false"})
    (pod,) = team.running_pods("job")
    assert not is_true(pod, "Ready")
    team.api.patch(pod, {"metadata": {"annotations": {simulator.READY: None}}})
    wait_for(lambda: is_true(team.api.get(pod), "Ready"), "the pod to turn ready")


@pytest.mark.together
def test_a_lost_node_is_tainted_and_keeps_its_pods_until_it_is_back(team, nodes):
    name = team.node("frail")
    team.submit("job", queue=None, pod={"nodeSelector": {"kubernetes.io/hostname": name}})
    (pod,) = team.running_pods("job")
    nodes.lose(name)
    team.delete("job")
    wait_for(lambda: "unreachable" in str(team.api.get(Node(name))["spec"]), "the taint")
    wait_for(lambda: "deletionTimestamp" in team.api.get(pod)["metadata"], "the pod's deletion")
    nodes.set_ready(name, True)
    team.expect_gone(pod)


@pytest.mark.dra
@pytest.mark.together
def test_the_scheduler_allocates_devices_and_frees_them_when_pods_end(team, devices, allocated):
    halves = [device(f"half{i}", "20Gi", of="split") for i in range(2)]
    devices.node("gpus", [*map(device, "abc"), *halves], [counter_set("split")])
    claims = devices.template("mixed", 2, choice(devices.partition))
    team.submit("claims", queue=None, pod=claims)
    team.submit("extended", {devices.extended: 1}, queue=None)
    team.running_pods("claims")
    team.running_pods("extended")
    assert (allocated.now(), allocated.now(GPU_MEMORY)) == (3, amount("20Gi"))
    team.finish("claims")
    team.delete("extended")  # Kubernetes 1.34 frees this claim only when its pod is deleted.
    wait_for_value(lambda: (allocated.now(), allocated.now(GPU_MEMORY)), (0, 0))


@pytest.mark.parametrize("archived", [False, True])
@pytest.mark.offline
def test_a_download_is_kept_only_with_its_published_checksum(tmp_path, archived):
    release = tmp_path / "release"
    release.write_text("the program")
    if archived:
        with tarfile.open(tmp_path / "release.tar.gz", "w:gz") as archive:
            archive.add(release, "v1/program")
        release = tmp_path / "release.tar.gz"
    digest, sums = hashlib.sha256(release.read_bytes()).hexdigest(), tmp_path / "sums"
    source, program = programs.Source("", release.as_uri(), sums.as_uri()), tmp_path / "program"

    sums.write_text(f"{digest}  other\n{'0' * 64}  {release.name}\n")
    with pytest.raises(ClusterError, match="checksum"):
        programs.download(source, program)
    assert not program.exists()

    sums.write_text(f"{digest}  {release.name}\n" if archived else digest)
    programs.download(source, program)
    assert program.read_text() == "the program"
    assert os.access(program, os.X_OK)
