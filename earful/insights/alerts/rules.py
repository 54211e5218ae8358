"""Applies the rules for bursts and silence to what is stored."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection

from earful.insights.alerts.history import History
from earful.insights.alerts.incidents import BurstCheck
from earful.insights.alerts.silence import silence_of
from earful.storage import alerts
from earful.storage.queries import activity

# An alert is listed, and keeps the keys of its comments, for this long after it was last seen.
KEPT_FOR = timedelta(14)


def check_alerts(
    connection: Connection, now: datetime, destinations: Sequence[str] = (), silence: bool = True
) -> None:
    """One look at every rule. Repeating it, here or on another machine, changes nothing."""
    if not alerts.take_turn(connection):
        return
    activity.note_sources(connection, now)
    watched = activity.watched_sources(connection)
    BurstCheck(connection, History(connection, watched, now), now, destinations).run()
    alerts.forget_comments(connection, now - KEPT_FOR)

    known = alerts.incidents(connection, now)
    silent = {found.source: found for found in known if found.source and not found.ended_at}
    for source in watched:
        if found := silent.get(source.source):
            if source.heard_at > found.raised_at:
                alerts.end(connection, found.id, now, destinations)
        elif silence and (found := silence_of(connection, source, now)):
            alerts.begin(connection, found, destinations)
