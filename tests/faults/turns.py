"""Users and admins are generators that yield while they wait.  All take turns on one thread."""

import http.client
import time
from collections.abc import Callable, Generator

from tests.cluster.api import ApiError

Steps = Generator[None, None, None]

TRANSIENT = (429, 500, 503, 504)


def wait(probe: Callable[[], object], seconds: float = float("inf")) -> Steps:
    deadline = time.monotonic() + seconds
    while not probe() and time.monotonic() < deadline:
        yield


def pause(seconds: float) -> Steps:
    return wait(lambda: False, seconds)


def insist(request: Callable[[], object]) -> Generator[None, None, ApiError | None]:
    """Repeats `request` until it gets an answer, and returns that if it is a refusal."""
    while True:
        try:
            request()
            return None
        except ApiError as error:
            if error.status not in TRANSIENT:
                return error
        except (OSError, http.client.HTTPException):
            pass
        yield from pause(0.2)


def require(request: Callable[[], object]) -> Steps:
    """Like insist(), but a refusal ends the run.  A conflict means that an earlier try landed."""
    refusal = yield from insist(request)
    if refusal and refusal.status != 409:
        raise refusal
