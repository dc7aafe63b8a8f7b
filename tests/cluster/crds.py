"""CRDs that stand in for other projects'."""

from .api import Kind, Object
from .kinds import Definition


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
