"""Runs `usher export` for a team."""

import csv
import subprocess

import pytest


class Exporter:
    """Runs usher export on the team's namespace, and returns the trace's rows by name."""

    def __init__(self, command, directory):
        self.command, self.directory = command, directory

    def __call__(self):
        done = subprocess.run(self.command, cwd=self.directory, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        self.warnings = done.stderr
        with (self.directory / "trace.csv").open() as file:
            rows = list(csv.DictReader(file))
        assert len(rows) == len({row["name"] for row in rows})
        return {row["name"]: row for row in rows}


@pytest.fixture
def export(team, plane, binary, tmp_path):
    command = [binary.resolve(), "export", f"--kubeconfig={plane.kubeconfig}", "-n", team.name]
    return Exporter([*command, "--queues=queues.yaml", "--trace=trace.csv"], tmp_path)
