"""The rule for a live source that has stopped sending comments."""

import math
from datetime import datetime, timedelta
from statistics import median

from sqlalchemy import Connection

from earful.insights.alerts.history import HOUR, days_back
from earful.storage.alerts import Incident
from earful.storage.queries import activity
from earful.storage.queries.activity import Watched
from earful.storage.queries.filters import Filter, day_of
from earful.storage.queries.volume import extent
from earful.storage.state import read_state

DAY = timedelta(1)
# A source is silent when the same hours of earlier days had this many comments.
MISSING = 20
# The comments of earlier days are counted no further than this.
COUNTED = 1000
LONGEST_SILENCE = timedelta(14)
# A source that delivered for less than this was loaded once, and is not expected to go on.
LIVE_FOR = timedelta(minutes=30)


def silence_of(connection: Connection, source: Watched, now: datetime) -> Incident | None:
    gap = now - source.heard_at
    was_live = source.heard_at - source.since >= LIVE_FOR and source.newest > source.since - DAY
    if not (was_live and HOUR <= gap <= LONGEST_SILENCE):
        return None
    zone, days = read_state(connection).zone, math.ceil(gap / DAY)
    first = (extent(connection, Filter(source.source)) or [day_of(now, zone)])[0]

    def earlier(backs: range) -> list[int]:
        spans = [days_back((source.heard_at, now), back, zone) for back in backs]
        spans = [span for span in spans if day_of(span[0], zone) > first]
        return activity.comments_within(connection, source.source, spans, COUNTED) if spans else []

    # The same weekday too, or a source that rests at weekends would be missed every Saturday.
    weeks = 7 * math.ceil(days / 7)
    counts = earlier(range(days, 8 * days, days)), earlier(range(weeks, 4 * weeks, weeks))
    if not counts[0] or (expected := min(median(found) for found in counts if found)) < MISSING:
        return None
    return Incident("silent", None, source.source, gap // HOUR, 0, expected, now, now)
