"""The admin, who edits the policies while the faults go on."""

import itertools
import random
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

from tests.cluster.api import Api, Object

from . import policy_setup
from .queue_setup import METERED, TEAMS
from .spending import Spending
from .turns import Steps, require, wait

EDIT_SECONDS = (4, 12)  # From the end of one edit or window to the next.


class Admin:
    def __init__(
        self, api: Api, spending: Spending, seed: int, is_draining: Callable[[], bool]
    ) -> None:
        self._api, self._spending, self._seed = api, spending, seed
        self._is_draining = is_draining
        self.deeds: Counter[str] = Counter()

    def turns(self) -> list[Steps]:
        turns = self._edit_limits, self._hold_maintenance, self._raise_budget
        return [turn(random.Random(f"{turn.__name__} {self._seed}")) for turn in turns]

    def _do(self, deed: str, request: Callable[[Object], object], policy: Object) -> Steps:
        yield from require(partial(request, policy))
        self.deeds[deed] += 1

    def _edit_limits(self, rng: random.Random) -> Steps:
        usual = policy_setup.site_policy()
        while not self._is_draining():
            if running := rng.choice([1, 2, 2, 6, None]):
                yield from self._do(
                    "edit limits", self._api.apply, policy_setup.site_policy(running)
                )
            else:
                yield from self._do("delete the QueuePolicy", self._api.delete, usual)
            yield from wait(self._is_draining, rng.uniform(3, 6))
            yield from require(partial(self._api.apply, usual))
            yield from wait(self._is_draining, rng.uniform(*EDIT_SECONDS))

    def _hold_maintenance(self, rng: random.Random) -> Steps:
        """Half of the Reservations are deleted only when they have been over for a while."""
        for number in itertools.count():
            yield from wait(self._is_draining, rng.uniform(*EDIT_SECONDS) if number else 3)
            if self._is_draining():
                return
            start, seconds = int(time.time()) + rng.randint(0, 3), rng.randint(3, 6)
            queue, evict = rng.choice(list(TEAMS)), number % 2 == 0
            window = policy_setup.maintenance(f"window{number}", queue, start, seconds, evict)
            yield from self._do("announce maintenance", self._api.create, window)
            yield from wait(self._is_draining, start + seconds + rng.uniform(-3, 3) - time.time())
            yield from require(partial(self._api.delete, window))

    def _raise_budget(self, rng: random.Random) -> Steps:
        """The first raise is awaited even while draining, so that every run has one."""
        account = self._spending.accounts[METERED]
        while not (self._is_draining() and self.deeds["raise the Budget"]):
            yield
            if account.is_spent:
                yield from wait(self._is_draining, rng.uniform(2, 4))
                more = policy_setup.budget(METERED, account.spent + rng.uniform(10, 30))
                generation = account.generation
                yield from self._do("raise the Budget", self._api.apply, more)
                yield from wait(partial(account.is_newer_than, generation))
        yield from require(
            partial(self._api.apply, policy_setup.budget(METERED, policy_setup.PLENTY))
        )
