"""A record of changes, for states that pass too quickly to be sure of polling them."""

from tests.cluster.api import Watch
from tests.cluster.wait import wait_for


class History:
    """Every version of a kind's objects from now until close(), in the order of their storing."""

    def __init__(self, api, kind, namespace=None):
        self.versions = []
        self._watch = Watch(api, kind, lambda _, obj: self.versions.append(obj), namespace)

    def close(self):
        self._watch.close()

    def first(self, holds, what):
        """Waits for a version of which `holds` is true, and returns the earliest."""
        return wait_for(lambda: next(filter(holds, self.versions), None), what)

    def states(self):
        """Yields the latest version of each object, as that stood after each change so far."""
        latest = {}
        for each in self.versions:
            latest[each["metadata"]["uid"]] = each
            yield list(latest.values())
