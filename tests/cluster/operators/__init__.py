"""Stand-ins for other projects' operators.  The pods and child jobs that they make are real.

    operators.install_crds(api)
    with contextlib.closing(operators.run(api)):
        ...

Install the CRDs early: garbage collection takes up to 30 s to learn of a new kind.  Each module
says which version of its operator it follows, and what of it.  None has the operator's webhooks.
"""

from collections.abc import Iterable

from .. import crds
from ..api import Api, Kind
from .app_wrapper import AppWrapperOperator
from .jobset import JobSetOperator
from .mpi import MpiOperator
from .ray_cluster import RayClusterOperator
from .ray_job import RayJobOperator
from .runner import Operator, Runner
from .training import TRAINING_OPERATORS

_OPERATORS: dict[Kind, Operator] = {
    operator.kind: operator
    for operator in (
        JobSetOperator(),
        RayClusterOperator(),
        RayJobOperator(),
        MpiOperator(),
        AppWrapperOperator(),
        *TRAINING_OPERATORS,
    )
}

KINDS = tuple(_OPERATORS)

# Their names in Usher's integrations.frameworks.
FRAMEWORKS = [f"{kind.api_version.split('/')[0]}/{kind.name.lower()}" for kind in KINDS]


def install_crds(api: Api, kinds: Iterable[Kind] = KINDS) -> None:
    crds.install(api, kinds)


def run(api: Api, kinds: Iterable[Kind] = KINDS) -> Runner:
    """Runs every job of these kinds until close().  Their CRDs must be installed."""
    return Runner(api, [_OPERATORS[kind] for kind in kinds])
