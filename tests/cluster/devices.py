"""Builds the objects of dynamic resource allocation, for a made-up driver of GPUs."""

from typing import Any

from .api import Object
from .kinds import DeviceClass, ResourceClaim, ResourceClaimTemplate, ResourceSlice

DRIVER = "gpu.example.com"
ATTRIBUTES = f'device.attributes["{DRIVER}"]'
CAPACITY = f'device.capacity["{DRIVER}"]'
MEMORY = "memory"  # The name of both a capacity and a counter.
ALL = "All"  # In place of a count.

_ATTRIBUTE_TYPES = {bool: "bool", int: "int", str: "string"}


def selectors(*expressions: str) -> list[Object]:
    return [{"cel": {"expression": each}} for each in expressions]


def device(name: str, memory: str = "40Gi", of: str | None = None, **attributes: Any) -> Object:
    """A GPU, or a partition that takes its memory from the counter set named by `of`."""
    built: Object = {
        "name": name,
        "attributes": {k: {_ATTRIBUTE_TYPES[type(v)]: v} for k, v in attributes.items()},
        "capacity": {MEMORY: {"value": memory}},
    }
    if of:
        built["consumesCounters"] = [{"counterSet": of, "counters": {MEMORY: {"value": memory}}}]
    return built


def counter_set(name: str, memory: str = "40Gi") -> Object:
    return {"name": name, "counters": {MEMORY: {"value": memory}}}


def node_slice(
    node: str, devices: list[Object], counters: list[Object] | None = None, generation: int = 1
) -> Object:
    """The pool of a node, in one slice: Kubernetes 1.34 looks for counters in a device's own."""
    pool = {"name": node, "generation": generation, "resourceSliceCount": 1}
    spec = {"driver": DRIVER, "nodeName": node, "pool": pool, "devices": devices}
    if counters:
        spec["sharedCounters"] = counters
    return ResourceSlice(node, spec=spec)


def device_class(name: str, *expressions: str, **spec: Any) -> Object:
    own = f'device.driver == "{DRIVER}"'
    return DeviceClass(name, spec={"selectors": selectors(own, *expressions), **spec})


def choice(class_name: str, count: int | str = 1, *expressions: str, **fields: Any) -> Object:
    """What a request has under `exactly`, or as one of `firstAvailable`."""
    amount: Object = {"allocationMode": ALL} if count == ALL else {"count": count}
    return {"deviceClassName": class_name, "selectors": selectors(*expressions)} | amount | fields


def claim_spec(*requests: Object | list[Object]) -> Object:
    """Each request is one choice(), or a list of them of which the first available is taken."""

    def ways(request: Object | list[Object]) -> Object:
        if isinstance(request, dict):
            return {"exactly": request}
        return {"firstAvailable": [{"name": f"c{i}"} | each for i, each in enumerate(request)]}

    named = [{"name": f"r{i}"} | ways(request) for i, request in enumerate(requests)]
    return {"devices": {"requests": named}}


def claim_template(name: str, namespace: str, *requests: Object | list[Object]) -> Object:
    return ResourceClaimTemplate(name, namespace, spec={"spec": claim_spec(*requests)})


def claim(name: str, namespace: str, *requests: Object | list[Object]) -> Object:
    return ResourceClaim(name, namespace, spec=claim_spec(*requests))


def pod_claims(*templates: str, shared: str | None = None) -> Object:
    """The part of a pod's spec that asks for a claim of each template, and for a shared claim."""
    entries = [{"resourceClaimTemplateName": each} for each in templates]
    entries += [{"resourceClaimName": shared}] if shared else []
    return {"resourceClaims": [{"name": f"claim{i}"} | each for i, each in enumerate(entries)]}


def allocation(claim: Object) -> list[Object]:
    """The devices that kube-scheduler has given to a claim."""
    given = claim.get("status", {}).get("allocation", {})
    results: list[Object] = given.get("devices", {}).get("results", [])
    return results
