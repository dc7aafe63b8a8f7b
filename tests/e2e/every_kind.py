"""One job of any kind, for tests that hold for all of them."""

import pytest

from tests.cluster import operators
from tests.cluster.api import Kind
from tests.cluster.kinds import AppWrapper, Job, JobSet, MPIJob, RayCluster, RayJob
from tests.cluster.usher import merged

from .frameworks import ALL_KINDS, ROLES, FrameworkTeam

SHIPPED = (Job, JobSet, RayCluster, RayJob, MPIJob, AppWrapper)
EVERY_KIND = (Job, *operators.KINDS)


def kinds(*chosen):
    """Parametrizes `kind`, with the configuration that each needs."""
    turned_on = pytest.mark.config(ALL_KINDS)
    cases = [
        pytest.param(kind, id=kind.name, marks=() if kind in SHIPPED else turned_on)
        for kind in chosen or EVERY_KIND
    ]
    return pytest.mark.parametrize("kind", cases)


def with_suspend(job, suspend):
    """None leaves the field out."""
    field = {"suspend": suspend}
    in_policy = any(job["kind"] == kind.name for kind in ROLES)
    if in_policy:
        field = {"runPolicy": field}
    return merged(job, {"spec": field})


def is_suspended(job):
    return job["spec"].get("runPolicy", job["spec"]).get("suspend", False)


class AnyKindTeam(FrameworkTeam):
    def job_of(self, kind, name, pods=2, requests=None, queue="main"):
        """A manifest.  Each pod asks for 1 CPU, or `requests`."""
        if kind == Job:
            return self.manifest(name, requests, pods=pods, queue=queue, completions=100)
        spec = self.spec_of(kind, name, pods - 1, self.template(requests))
        metadata = self.manifest(name, queue=queue)["metadata"]
        return kind(name, self.name, metadata=metadata, spec=spec)

    def running_uids(self, name, count):
        return {pod["metadata"]["uid"] for pod in self.running_pods(name, count)}

    def track(self, job):
        """Has a job that the test creates by itself found by its name, and deleted at the end."""
        self._kinds[job["metadata"]["name"]] = Kind.of(job)
