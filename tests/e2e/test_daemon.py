"""The process: its command line, configuration, probes, log and exit."""

import json
import re
import subprocess

import pytest
import yaml

from tests.cluster import cluster
from tests.cluster.process import LOOPBACK, Process, answers, free_port, tethered
from tests.cluster.usher import ROOT

from .team import RUNNING, WAITING, Team

pytestmark = pytest.mark.offline

HEADER = "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n"


def run(*command):
    return subprocess.run(tethered(command), capture_output=True, text=True, timeout=30)


def test_help_and_version(binary):
    usage, version = run(binary, "--help"), run(binary, "--version")
    assert (usage.returncode, version.returncode) == (0, 0)
    assert "run" in usage.stdout
    assert "--kubeconfig" in run(binary, "run", "--help").stdout
    assert re.search(r"\d+\.\d+\.\d+", version.stdout)


@pytest.mark.parametrize("args", [["rnu"], ["run", "--cofnig=x"]])
def test_a_mistyped_command_or_flag_is_named(binary, args):
    result = run(binary, *args)
    assert result.returncode == 2
    assert args[-1].partition("=")[0] in result.stderr


@pytest.mark.parametrize(
    ("text", "line", "key"),
    [
        ("waitForPodsReady:\n  timeuot: 5m\n", 4, "timeuot"),
        ("waitForPodsReady:\n  timeout: soon\n", 4, "timeout"),
        ("\n# A comment.\nclientConnection:\n  qps: many\n", 6, "qps"),
        ("featureGates:\n  NoSuchGate: true\n", 4, "NoSuchGate"),
        ("namespace: a\nnamespace: b\n", 4, "namespace"),
    ],
)
def test_a_bad_configuration_stops_start_up_with_its_line_and_key(
    binary, tmp_path, text, line, key
):
    config = tmp_path / "bad.yaml"
    config.write_text(HEADER + text)
    result = run(binary, "run", "--config", config, "--kubeconfig", tmp_path / "absent")
    assert result.returncode == 1
    assert f"bad.yaml:{line}" in result.stderr
    assert key in result.stderr


@pytest.mark.parametrize("flag", ["--config", "--kubeconfig"])
def test_a_missing_file_is_named(binary, tmp_path, flag):
    result = run(binary, "run", flag, tmp_path / "absent")
    assert result.returncode == 1
    assert str(tmp_path / "absent") in result.stderr


def records(usher):
    return [json.loads(line) for line in usher.process.output().splitlines()]


@pytest.mark.config({"multiKueue": {"gcInterval": "1m"}})
def test_a_kueue_setting_that_usher_lacks_gets_a_warning_by_name(usher):
    (record,) = (each for each in records(usher) if "multiKueue" in json.dumps(each))
    assert record["level"].startswith("warn")


def test_probes_answer_and_ordinary_work_logs_only_json_and_no_complaint(team, usher):
    usher.restart()
    assert answers(usher.ports["health"], "/healthz")
    assert answers(usher.ports["health"], "/readyz")
    assert not answers(usher.ports["health"], "/other")
    team.queue()
    team.submit("job")
    team.expect(job=RUNNING)
    assert records(usher)
    assert [record for record in records(usher) if record["level"] == "error"] == []


def test_sigterm_ends_usher_cleanly_and_running_jobs_run_on(team, usher):
    team.queue()
    team.submit("first")
    team.submit("second")
    team.expect(first=RUNNING, second=WAITING)
    (pod,) = team.running_pods("first")
    usher.stop()  # Fails on any status but 0, which includes a leak.
    usher.start()
    team.expect_still(first=RUNNING, second=WAITING)
    assert team.running_pods("first") == [pod]


@pytest.mark.alone
def test_with_only_the_crds_installed_suspended_jobs_are_admitted(binary, tmp_path):
    health = free_port()
    addresses = {
        "webhook": {"host": LOOPBACK, "port": free_port()},
        "health": {"healthProbeBindAddress": f"{LOOPBACK}:{health}"},
        "metrics": {"bindAddress": "0"},
        "visibilityServer": {"bindAddress": LOOPBACK, "bindPort": free_port()},
    }
    config = tmp_path / "config.yaml"
    config.write_text(HEADER + yaml.safe_dump(addresses))

    with cluster.control_plane(bare=True) as plane:
        plane.kubectl("apply", "--server-side", "-k", ROOT / "deploy/crds")
        command = [binary, "run", "--kubeconfig", plane.kubeconfig, "--config", config]
        process = Process(command, tmp_path / "usher.log")
        try:
            process.wait_until(lambda: answers(health, "/readyz"), "ready")
            team = Team(plane.api, nodes=None)
            team.queue()
            team.submit("first", suspend=True)
            team.submit("second", suspend=True)
            team.expect(first=RUNNING, second=WAITING)
        finally:
            status = process.terminate()
            print(process.tail())
        assert status == 0
