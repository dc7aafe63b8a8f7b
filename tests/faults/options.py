"""What a run is made of.  The defaults mix everything; a planted bug narrows them to its case."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    seed: int = 1
    n_faults: int = 2000
    pace: float = 0.45  # The least seconds from one fault to the next, on average.
    crowd: int = 20  # So many jobs are kept in the busy cohort tree.
    cloud_crowd: int = 4  # And so many in the queues whose nodes are provisioned.
    seconds: tuple[float, float] = (1, 4)  # The least and the most for which a job works.
    fair_sharing: str = "second-half"  # Or "always", or "never".
    max_records: int = 300  # Of job history.  So few that old records are summed and deleted.
    database: bool = True  # Job history is kept in PostgreSQL too.
    policies: bool = True  # With an admin who edits them, and sweeps, dependencies and top.
    keep_going: bool = False  # Past a violation, to the end of the run.

    # If not empty, only these are drawn.
    faults: tuple[str, ...] = ()  # Keys of injector.SHARES.
    kinds: tuple[str, ...] = ()  # Of jobs.KINDS.
    actions: tuple[str, ...] = ()  # Keys of users.ACTIONS.
    terminations: tuple[str, ...] = ()  # Keys of jobs.TERMINATIONS.

    # Shares of all jobs.
    disturbed: float = 0.45  # Its user takes one of the actions.
    at_start: float = 0.3  # Of those: the action follows the job's start at once.
    slow_creation: float = 0.15  # The API server is slow to accept its pods.
    with_gpus: float = 0.35
    with_claims: float = 0.5  # Of those: its pods claim devices instead.
