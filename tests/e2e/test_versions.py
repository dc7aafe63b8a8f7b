"""A kind that Usher knows, in a version that it does not watch."""

import json

import pytest

from tests.cluster import cluster, crds
from tests.cluster.api import ApiError, Kind
from tests.cluster.crds import schemaless_crd
from tests.cluster.kinds import AppWrapper, JobSet, Pod, RayCluster
from tests.cluster.usher import Usher, merged
from tests.cluster.wait import wait_for

from .every_kind import AnyKindTeam, is_suspended
from .pods import ADMISSION_GATE
from .team import QUEUE, RUNNING
from .test_offline_check import run

TrainingMPIJob = Kind("kubeflow.org/v1", "MPIJob")
OlderRayCluster = Kind("ray.io/v1alpha1", "RayCluster")
REFUSAL = "only in kubeflow.org/v2beta1"


@pytest.fixture(scope="module")
def manager(spare_plane, binary):
    """RayClusters are served in two versions, and MPIJobs only as the training operator's."""
    ray = schemaless_crd(RayCluster)
    (current,) = ray["spec"]["versions"]
    ray["spec"]["versions"].append(current | {"name": "v1alpha1", "storage": False})
    for crd in (ray, schemaless_crd(TrainingMPIJob)):
        spare_plane.api.create(crd)
    crds.install(spare_plane.api, [AppWrapper, JobSet])
    spare_plane.kubectl("wait", "--for=condition=Established", "crd", "--all")
    with cluster.running(Usher(spare_plane, binary)) as usher:
        yield usher
        usher.check()


@pytest.fixture
def bare(spare_plane, manager):
    return AnyKindTeam(spare_plane.api, nodes=None)


def in_version(kind, job):
    return job | {"apiVersion": kind.api_version}


def mpi_job(team, **options):
    job = team.job_of(Kind("kubeflow.org/v2beta1", "MPIJob"), "mpi", **options)
    return in_version(TrainingMPIJob, job)


def check(binary, directory, obj):
    path = directory / "object.json"
    path.write_text(json.dumps(obj))
    return run(binary, "check", "-f", path)[:2]


@pytest.mark.main
def test_its_queue_label_is_refused(bare, binary, tmp_path):
    with pytest.raises(ApiError, match=REFUSAL):
        bare.api.create(mpi_job(bare))
    copied = {"metadata": {"annotations": {"usher/queued-at": "2025-01-01T00:00:00.000000Z"}}}
    with pytest.raises(ApiError, match=REFUSAL):
        bare.api.create(merged(mpi_job(bare), copied))
    status, out = check(binary, tmp_path, mpi_job(bare))
    assert (status, REFUSAL in out) == (1, True), out

    unlabelled = bare.api.create(mpi_job(bare, queue=None))
    assert check(binary, tmp_path, mpi_job(bare, queue=None))[0] == 0
    with pytest.raises(ApiError, match=REFUSAL):
        bare.api.patch(unlabelled, {"metadata": {"labels": {QUEUE: "main"}}})


@pytest.mark.main
def test_it_is_queued_if_the_api_server_converts_it(bare, binary, tmp_path):
    bare.queue({"cpu": 0})
    job = in_version(OlderRayCluster, bare.job_of(RayCluster, "ray"))
    assert is_suspended(bare.api.create(job))
    wait_for(lambda: "insufficient quota" in bare.reason("ray"), "it to wait")
    assert is_suspended(bare.api.patch(job, {"spec": {"suspend": False}}))
    assert check(binary, tmp_path, job)[0] == 0


def test_what_it_owns_is_queued_by_itself(bare):
    bare.queue({"cpu": 1})
    owner = bare.api.create(mpi_job(bare, queue=None))
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    owned = {"metadata": {"ownerReferences": [reference]}}

    assert is_suspended(bare.api.create(merged(bare.manifest("job"), owned)))
    bare.expect(job=RUNNING)
    pod = Pod("pod", bare.name, metadata={"labels": {QUEUE: "main"}}, spec=bare.template()["spec"])
    assert ADMISSION_GATE in bare.api.create(merged(pod, owned))["spec"]["schedulingGates"]


def test_an_app_wrapper_must_list_its_pod_templates(bare, binary, tmp_path):
    wrapped = in_version(OlderRayCluster, bare.job_of(RayCluster, "ray", queue=None))
    wrapper = merged(
        bare.job_of(AppWrapper, "wrapper"), {"spec": {"components": [{"template": wrapped}]}}
    )
    with pytest.raises(ApiError, match=r"podSets.*only in ray\.io/v1"):
        bare.api.create(wrapper)
    assert check(binary, tmp_path, wrapper)[0] == 1
