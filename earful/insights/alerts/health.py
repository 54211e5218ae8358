"""Reasons why an alert might not reach anyone."""

from datetime import datetime, timedelta

from msgspec import Struct
from sqlalchemy import Connection

from earful.insights.alerts.history import History
from earful.storage.alerts import count_undelivered
from earful.storage.queries.activity import watched_sources

LATELY = timedelta(1)


class AlertHealth(Struct):
    # Sources that are delivering, but have too little history to tell a burst from the usual.
    too_new: list[str]
    # Messages that a service has refused, and that are being tried again.
    undelivered: int


def alert_health(connection: Connection, now: datetime) -> AlertHealth:
    live = [
        source
        for source in watched_sources(connection)
        if source.newest > now - LATELY and source.heard_at > source.since
    ]
    history = History(connection, live, now) if live else None
    too_new = [s.source for s in live if history and not history.is_enough(s.source)]
    return AlertHealth(too_new, count_undelivered(connection, now - LATELY))
