"""The objects that have a ClusterQueue ask the autoscaler for nodes."""

from ..api import Object
from ..kinds import AdmissionCheck, ProvisioningRequestConfig
from .loop import ATOMIC


def provisioning_check(name: str, **spec: object) -> tuple[Object, Object]:
    """A config that retries after a second, and the AdmissionCheck of the same name."""
    spec = {"provisioningClassName": ATOMIC, "retryStrategy": {"backoffBaseSeconds": 1}} | spec
    reference = {"apiGroup": "kueue.x-k8s.io", "kind": ProvisioningRequestConfig.name, "name": name}
    check = {"controllerName": "kueue.x-k8s.io/provisioning-request", "parameters": reference}
    return ProvisioningRequestConfig(name, spec=spec), AdmissionCheck(name, spec=check)
