"""Other projects' CRDs: the published ones where they are at hand, or else stand-ins."""

import os
from collections.abc import Iterable
from pathlib import Path

import yaml

from .api import Api, Kind, Object, is_true
from .kinds import Definition, JobSet
from .wait import wait_for


def schemaless_crd(kind: Kind) -> Object:
    """A CRD that accepts any object of `kind`, and has a status subresource."""
    group, version = kind.api_version.split("/")
    plural = kind.path().rpartition("/")[2]
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {"name": version, "served": True, "storage": True, "subresources": {"status": {}}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind.name, "plural": plural},
        "versions": [served | {"schema": {"openAPIV3Schema": schema}}],
    }
    return Definition(f"{plural}.{group}", spec=spec)


def published_crd(kind: Kind) -> Object | None:
    """The file $JOBSET_CRD for JobSet, and PLURAL.GROUP.yaml in $PEER_CRDS for the others."""
    if kind == JobSet:
        path = os.environ.get("JOBSET_CRD")
    elif path := os.environ.get("PEER_CRDS"):
        path += f"/{schemaless_crd(kind)['metadata']['name']}.yaml"
    if not path or not os.path.exists(path):
        return None
    crd: Object = yaml.load(Path(path).read_bytes(), yaml.CSafeLoader)
    return crd


def install(api: Api, kinds: Iterable[Kind]) -> None:
    """Returns once the kinds are served.  A CRD that is there already stays as it is."""
    stubs = {kind: Definition(schemaless_crd(kind)["metadata"]["name"]) for kind in kinds}
    for kind, stub in stubs.items():
        if not api.find(stub):
            api.create(published_crd(kind) or schemaless_crd(kind))
    wait_for(lambda: all(is_true(api.get(s), "Established") for s in stubs.values()), "the CRDs")
