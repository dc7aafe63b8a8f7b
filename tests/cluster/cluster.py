"""Puts the parts together, and takes them down in the reverse order."""

import contextlib
import signal
from collections.abc import Iterator
from typing import TypeVar

from .api import Object
from .control_plane import DEFAULT_NODE, ControlPlane
from .manager import Manager
from .nodes import Nodes

M = TypeVar("M", bound=Manager)

NODE_CAPACITY = {"cpu": "1000", "memory": "4Ti", "nvidia.com/gpu": "64", "pods": "1000"}


def interrupt_on_signals() -> None:
    """Makes a hang-up or SIGTERM act as Ctrl-C, which cleans up, and ends a pytest run too."""
    # SIGINT too, because a shell has its background jobs ignore it.
    for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.default_int_handler)


@contextlib.contextmanager
def control_plane(bare: bool = False) -> Iterator[ControlPlane]:
    with contextlib.closing(ControlPlane(bare)) as plane:
        plane.start()
        yield plane


@contextlib.contextmanager
def running(manager: M, settings: Object | None = None) -> Iterator[M]:
    """Installs and starts Usher or a peer.  Leaving fails unless it exits cleanly."""
    manager.install()
    try:
        manager.start(settings)
        yield manager
    finally:
        manager.stop()


@contextlib.contextmanager
def workers(plane: ControlPlane) -> Iterator[Nodes]:
    """Starts what runs jobs: the controllers, the scheduler, and one node with room for all."""
    plane.start_controllers()
    with contextlib.closing(Nodes(plane.api)) as nodes:
        nodes.add(DEFAULT_NODE, NODE_CAPACITY)
        yield nodes
