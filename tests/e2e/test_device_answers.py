"""Devices in what Usher says: explain, dry runs, job history, and a simulation of an export."""

import csv
import json
import subprocess

import pytest
import yaml

from tests.cluster.devices import ALL, choice, claim_template, pod_claims
from tests.cluster.kinds import ResourceClaimTemplate
from tests.cluster.wait import wait_for

from .asking import fields
from .device_mappings import GPUS
from .team import FINISHED, RUNNING, WAITING
from .views import Viewer

pytestmark = [pytest.mark.together, pytest.mark.dra]


def test_explain_says_what_a_job_is_charged_and_what_would_start_it(team, devices, researcher):
    node = devices.node("gpus", 4)
    team.queue({"cpu": 9, GPUS: 6})
    on_node = {"nodeSelector": {"kubernetes.io/hostname": node}}
    team.submit("job", pods=2, pod=on_node | devices.template("all", choice(devices.whole, ALL)))
    team.expect_reason("job", GPUS, "maximum capacity")

    def explanation():
        text = researcher("explain", "job")
        return text if f"2 more {GPUS}" in " ".join(text.split()) else None

    text = wait_for(explanation, "a remedy of more quota")
    assert f"{GPUS}=8" in fields(text)["Asks for"]
    assert "the most that it could get" in fields(text)["Devices"]
    assert "allocationMode All" in fields(text)["Devices"]
    assert "1 pod instead of 2" in text


def test_a_dry_run_charges_the_template_that_comes_with_the_job(team, devices, researcher, admin):
    team.queue({"cpu": 9, GPUS: 3})
    team.settle()
    job = team.manifest("job", pod=pod_claims("new"))

    def outcome(*objects):
        (item,) = admin.answer("explain", *objects)["items"]
        return item["outcome"], item["workload"]["requests"].get(GPUS)

    def template(count):
        return claim_template("new", team.name, choice(devices.whole, count))

    assert outcome(template(3), job) == ("Now", 3)
    assert outcome(job, template(4)) == ("Never", 4)
    assert "ResourceClaimTemplate new" in " ".join(researcher.ask("explain", job)[0].split())
    assert team.api.items(ResourceClaimTemplate, team.name) == []


def test_an_export_replays_the_devices_of_templates_that_are_gone(
    team, devices, export, binary, tmp_path
):
    devices.node("gpus", 4)
    team.queue({"cpu": 9, GPUS: 3})
    team.submit("claims", pod=devices.template("two", 2))
    team.running_pods("claims")
    team.submit("extended", {"cpu": 1, devices.extended: 2})
    team.expect(claims=RUNNING, extended=WAITING)
    team.api.delete(ResourceClaimTemplate("two", team.name))
    team.settle()
    team.finish("claims")
    team.finish("extended")
    team.expect(claims=FINISHED, extended=FINISHED)

    def recorded():
        items = Viewer(team.api, team.name)("jobhistory")["items"]
        found = {each["name"]: each for each in items if each["name"] in ("claims", "extended")}
        return found if len(found) == 2 else None

    assert [each["requests"][GPUS] for each in wait_for(recorded, "the records").values()] == [2, 2]
    rows = export()
    for name in ("claims", "extended"):
        (pod_set,) = json.loads(rows[name]["pod_sets"])
        assert pod_set["devices"] == {GPUS: "2"}

    # The export also has the queues of the tests that run beside this one.
    queues = tmp_path / "queues.yaml"
    ours = {team.name, "main", team.unique("main"), team.unique("flavor")}
    objects = yaml.safe_load_all(queues.read_text())
    queues.write_text(yaml.safe_dump_all(o for o in objects if o["metadata"]["name"] in ours))

    # The second job's turn comes only when the first has freed its devices.
    files = ["--queues=queues.yaml", "--trace=trace.csv", "--jobs=jobs.csv"]
    subprocess.run([binary.resolve(), "simulate", *files], cwd=tmp_path, check=True)
    with (tmp_path / "jobs.csv").open() as file:
        played = {row["name"]: row for row in csv.DictReader(file)}
    assert float(played["claims"]["wait"]) == 0
    assert float(played["extended"]["start"]) >= float(played["claims"]["end"])
