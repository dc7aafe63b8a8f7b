"""Runs usher simulate on files that a test composes."""

import csv
import json
import subprocess

import pytest
import yaml

from tests.cluster.kinds import ClusterQueue, LocalQueue, ResourceFlavor

from .team import group


def queues(*names, quota=None, annotations=None, **spec):
    """A ClusterQueue of 4 CPUs for each name, with the LocalQueue NAME/main."""
    spec |= {"namespaceSelector": {}, "resourceGroups": [group({"f": quota or {"cpu": 4}})]}
    objects = [ResourceFlavor("f")]
    for name in names or ["a"]:
        objects.append(ClusterQueue(name, metadata={"annotations": annotations or {}}, spec=spec))
        objects.append(LocalQueue("main", name, spec={"clusterQueue": name}))
    return objects


class Simulator:
    def __init__(self, binary, directory):
        self.binary, self.directory = binary, directory

    def run(self, trace, *flags, objects=None, **options):
        text = objects if isinstance(objects, str) else yaml.safe_dump_all(objects or queues())
        (self.directory / "queues.yaml").write_text(text)
        (self.directory / "trace").write_bytes(trace.encode() if isinstance(trace, str) else trace)
        command = [self.binary, "simulate", "--queues=queues.yaml", "--trace=trace", *flags]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.run(command, cwd=self.directory, text=True, **options)

    def __call__(self, trace, *flags, **options):
        done = self.run(trace, "-o", "json", "--jobs=jobs.csv", *flags, **options)
        assert done.returncode == 0, done.stderr
        self.notes = done.stderr
        with (self.directory / "jobs.csv").open() as file:
            self.jobs = list(csv.DictReader(file))
        return json.loads(done.stdout)

    def column(self, name):
        return [float(job[name]) if job[name] else None for job in self.jobs]


@pytest.fixture
def simulate(binary, tmp_path):
    return Simulator(binary.resolve(), tmp_path)
