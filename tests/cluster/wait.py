"""Waiting for a state of the cluster, never for a fixed time."""

import os
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

T = TypeVar("T")

# Only a failure waits this long, so it allows for a slow and busy machine.
PATIENCE = float(os.environ.get("USHER_PATIENCE", 30))


def attempts(timeout: float) -> Iterator[None]:
    """Yields at once, and then at growing intervals until `timeout` seconds have passed."""
    deadline, pause = time.monotonic() + timeout, 0.01
    yield
    while time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(1.5 * pause, 0.1)
        yield


def wait_for(probe: Callable[[], T | None], what: str, timeout: float = PATIENCE) -> T:
    """Returns the first true value that `probe` gives."""
    for _ in attempts(timeout):
        if value := probe():
            return value
    raise TimeoutError(f"waited {timeout:g} s for {what}")


def wait_for_value(probe: Callable[[], T], expected: T, timeout: float = PATIENCE) -> None:
    """Returns once `probe` gives `expected`."""
    for _ in attempts(timeout):
        if (value := probe()) == expected:
            return
    raise TimeoutError(f"waited {timeout:g} s for {expected!r}, and last saw {value!r}")
