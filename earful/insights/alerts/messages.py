"""Alerts in words. Quotes are read when one is shown, so what was erased is never quoted."""

from datetime import datetime, timedelta
from urllib.parse import urlencode

from msgspec import Struct
from sqlalchemy import Connection

from earful.insights.alerts.rules import COUNTED, LONGEST_SILENCE
from earful.storage.alerts import Incident, Kind, incidents
from earful.storage.queries.comments import ShownComment, typical_quotes
from earful.storage.queries.filters import Filter
from earful.storage.state import read_state
from earful.storage.topics.merges import Rules
from earful.types import Polarity

QUOTES = 3
LISTED = 20
# Older ones lapse, such as that of a source which was switched off for good.
SHOWN_FOR = LONGEST_SILENCE


class Alert(Struct):
    id: int
    kind: Kind
    topic: str | None
    source: str | None
    title: str
    detail: str
    raised_at: datetime
    ended_at: datetime | None
    # The dashboard's query string that shows it.
    link: str
    quotes: list[ShownComment]


def _amount(count: float) -> str:
    return "less than 1" if count < 1 else f"about {count:,.0f}"


def _words(found: Incident, topic: str | None) -> tuple[str, str]:
    hours = "an hour" if found.hours == 1 else f"{found.hours} hours"
    if found.kind == "silent":
        usual = f"over {COUNTED:,}" if found.expected >= COUNTED else _amount(found.expected)
        detail = f"No comments for {hours}, where {usual} would be usual."
        return f"{found.source} has gone silent", f"{detail} `earful status` shows its feed."
    if found.kind == "new":
        return (
            f"New topic: {topic}",
            f"{found.observed:,} mentions in {hours}, and next to none before.",
        )
    return (
        f"Burst of complaints about {topic}",
        f"{found.observed:,} complaints in {hours}, where {_amount(found.expected)} is usual.",
    )


def describe(connection: Connection, found: Incident, quoted: bool = True) -> Alert:
    topic = found.topic and Rules(connection).counted_as(found.topic)
    polarity: Polarity | None = "negative" if found.kind == "burst" else None
    since = found.raised_at - timedelta(hours=found.hours)
    about = Filter(topic=topic, since=since, until=found.ended_at)
    # From the day before, so that the page shows what was usual.
    eve = (since - timedelta(1)).astimezone(read_state(connection).zone).date()
    link = {"source": found.source, "topic": topic, "polarity": polarity, "since": eve}
    return Alert(
        found.id,
        found.kind,
        topic,
        found.source,
        *_words(found, topic),
        found.raised_at,
        found.ended_at,
        "?" + urlencode({name: value for name, value in link.items() if value}),
        typical_quotes(connection, about, polarity, QUOTES) if topic and quoted else [],
    )


def recent_alerts(connection: Connection, now: datetime) -> list[Alert]:
    """Those that go on, with quotes, and then those that are over."""
    rules = Rules(connection)
    shown = [
        found
        for found in incidents(connection, now - SHOWN_FOR)
        if found.seen_at > now - SHOWN_FOR and not (found.topic and rules.is_ignored(found.topic))
    ]
    return [describe(connection, found, not found.ended_at) for found in shown[:LISTED]]
