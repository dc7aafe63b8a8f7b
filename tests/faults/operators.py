"""python3 -m tests.faults.operators DIRECTORY: runs the stand-in operators on that cluster.

They have a process of their own, so that they can be killed with the other controllers.
"""

import signal
import sys
from pathlib import Path

from tests.cluster import operators
from tests.cluster.control_plane import JoinedPlane
from tests.cluster.leader_worker_set import LeaderWorkerSetOperator

from .queue_setup import NAMESPACE

if __name__ == "__main__":
    api = JoinedPlane(Path(sys.argv[1])).api
    running = operators.run(api), LeaderWorkerSetOperator(api, NAMESPACE)
    signal.pause()
