"""What admins and their tools do to the ConfigMaps of job history.  None of it destroys data."""

import random
from collections.abc import Callable
from functools import partial

from tests.cluster.api import Api, ApiError, Object
from tests.cluster.job_log import PAGE, SEGMENT, map_name
from tests.cluster.kinds import ConfigMap
from tests.cluster.usher import NAMESPACE

from .history import History

EDITS: dict[str, Object] = {
    "unlabelled": {"metadata": {"labels": None}},
    "made immutable": {"immutable": True},
    "given a finalizer": {"metadata": {"finalizers": ["example.com/kept"]}},
}
STRAYS = ("taken by a stranger", "taken by a copy")


def disturb(api: Api, history: History, rng: random.Random) -> str | None:
    """Edits the last segment or page, or takes the next one's name.  Returns what it did."""
    kind, deed = rng.choice([SEGMENT, SEGMENT, PAGE]), rng.choice([*EDITS, *STRAYS])
    number = history.last_number(kind)
    last, following = (ConfigMap(map_name(kind, number + i), NAMESPACE) for i in (0, 1))
    request: Callable[[], Object]
    if deed in EDITS:
        request = partial(api.patch, last, EDITS[deed])
    elif deed == "taken by a copy" and (original := api.find(last)):
        request = partial(api.create, following | {"binaryData": original["binaryData"]})
    else:
        request = partial(api.create, following | {"data": {"mine": "1"}})
    try:
        return f"{request()['metadata']['name']} is {deed}"
    except ApiError as error:
        if error.status not in (404, 409):
            raise
        return None
