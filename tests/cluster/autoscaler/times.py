"""How long the autoscaler and its cloud take."""

from dataclasses import dataclass

MINUTE, HOUR, DAY = 60, 3600, 86400


@dataclass(frozen=True)
class Times:
    """In seconds.  The defaults are the autoscaler's, but for the cloud's two."""

    loop: float = 10  # From one loop to the next.
    registration: float = MINUTE  # From a node's order to its Node object.
    readiness: float = MINUTE / 2  # From then until it is ready.
    first_retry: float = MINUTE  # After Provisioned=False.  It doubles, up to the next.
    last_retry: float = 10 * MINUTE
    booking: float = 10 * MINUTE  # From Provisioned=True to BookingExpired.
    expiry: float = 7 * DAY  # From a request's creation to Failed, unless it is provisioned.
    retention: float = 7 * DAY  # From Provisioned or Failed to the request's deletion.
    unneeded: float = 10 * MINUTE  # For so long a node is empty before it is removed.


# Nodes come within a second.  Nothing expires that a test has not asked for.
QUICK = Times(loop=0.1, registration=0.3, readiness=0.2, first_retry=1, last_retry=2)
