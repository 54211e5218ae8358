"""Raises an alert for a single live comment that has a watched word or theme."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection

from earful.storage import alerts
from earful.storage.alerts import Incident
from earful.storage.watches import list_watches, matching, take_arrivals

# For this long, further comments join the first one's alert. One note then says how many came.
QUIET_FOR = timedelta(hours=1)
AT_ONCE = 10_000


def check_watches(connection: Connection, now: datetime, destinations: Sequence[str] = ()) -> bool:
    """Checks some of the comments that have arrived. True if more may be waiting."""
    if not alerts.take_turn(connection, "watch words"):
        return False
    going = {}
    for found in alerts.incidents(connection, now):
        if not found.watch or found.ended_at:
            continue
        if now - found.raised_at < QUIET_FOR:
            going[found.watch] = found.id
        else:
            more = alerts.count_comments(connection, found.id) > found.observed
            alerts.end(connection, found.id, now, destinations if more else ())

    arrivals = take_arrivals(connection, AT_ONCE)
    for watch in list_watches(connection) if arrivals else ():
        if keys := matching(connection, watch, arrivals):
            raised = Incident("watch", None, None, 0, len(keys), 0, now, now, watch=watch.id)
            id = going.get(watch.id) or alerts.begin(connection, raised, destinations)
            alerts.add_comments(connection, id, keys)
    return len(arrivals) > AT_ONCE // 2
