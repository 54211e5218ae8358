"""A function per question, shared by the command line and the dashboard."""

from datetime import date, datetime, time

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, text

from earful.storage.filters import Filter
from earful.storage.state import read_state
from earful.types import Aspect


class TopicCount(Struct):
    topic: str
    positive: int
    negative: int
    neutral: int
    mentions: int
    net: float


class DayCount(Struct):
    day: date
    positive: int
    negative: int
    neutral: int


class ScoredComment(Struct):
    source: str
    id: str
    subject: str | None
    created_at: datetime
    text: str
    scored: bool
    aspects: list[Aspect]


class SourceCount(Struct):
    source: str
    comments: int
    not_scored: int
    last_comment: datetime


def _counts(connection: Connection, chosen: Filter) -> tuple[str, dict[str, object]]:
    """Rows of day, topic and counts: from the daily totals, unless the period cuts a day."""
    zone = read_state(connection).zone
    bounds = {
        name: at.astimezone(zone) for name in ("since", "until") if (at := getattr(chosen, name))
    }
    if all(moment.time() == time() for moment in bounds.values()):
        where, parameters = chosen.where("day")
        days = {name: moment.date() for name, moment in bounds.items()}
        return f"SELECT * FROM reporting.daily WHERE {where}", parameters | days
    where, parameters = chosen.where()
    rows = f"""
        SELECT CAST(created_at AT TIME ZONE :zone AS date) AS day, topic,
            (polarity = 'positive')::int AS positive,
            (polarity = 'negative')::int AS negative,
            (polarity = 'neutral')::int AS neutral
        FROM reporting.aspects WHERE {where}
    """
    return rows, parameters | {"zone": zone.key}


def topic_counts(
    connection: Connection, chosen: Filter, limit: int | None = None
) -> list[TopicCount]:
    """The most mentioned first."""
    counts, parameters = _counts(connection, chosen)
    statement = f"""
        SELECT topic, sum(positive), sum(negative), sum(neutral),
            sum(positive + negative + neutral) AS total
        FROM ({counts}) AS counts GROUP BY topic ORDER BY total DESC, topic LIMIT :limit
    """
    return [
        TopicCount(topic, positive, negative, neutral, mentions, (positive - negative) / mentions)
        for topic, positive, negative, neutral, mentions in connection.execute(
            text(statement), parameters | {"limit": limit}
        )
    ]


def daily_counts(connection: Connection, chosen: Filter) -> list[DayCount]:
    counts, parameters = _counts(connection, chosen)
    statement = f"""
        SELECT day, sum(positive), sum(negative), sum(neutral)
        FROM ({counts}) AS counts GROUP BY day ORDER BY day
    """
    return [DayCount(*row) for row in connection.execute(text(statement), parameters)]


def latest_comments(connection: Connection, chosen: Filter, limit: int) -> list[ScoredComment]:
    where, parameters = chosen.where()
    view, key = ("aspects", "comment_id") if chosen.topic else ("comments", "id")
    statement = f"""
        SELECT source, id, subject, comments.created_at, text, scored, ARRAY(
            SELECT json_build_object('start', start_char, 'end', end_char, 'term', term,
                'polarity', polarity, 'confidence', confidence)
            FROM reporting.aspects WHERE (source, comment_id) = (comments.source, comments.id)
            ORDER BY start_char
        ) AS aspects
        FROM (
            SELECT DISTINCT created_at, source, {key} AS id FROM reporting.{view}
            WHERE {where} ORDER BY created_at DESC, source, id LIMIT :limit
        ) AS latest JOIN reporting.comments USING (source, id)
        ORDER BY comments.created_at DESC, source, id
    """
    rows = connection.execute(text(statement), parameters | {"limit": limit})
    return msgspec.convert([row._asdict() for row in rows], list[ScoredComment])


def source_counts(connection: Connection) -> list[SourceCount]:
    statement = """
        SELECT source, count(*), count(*) FILTER (WHERE NOT scored), max(created_at)
        FROM earful.comments GROUP BY source ORDER BY source
    """
    return [SourceCount(*row) for row in connection.execute(text(statement))]


def reject_count(connection: Connection) -> int:
    return int(connection.execute(text("SELECT count(*) FROM earful.rejects")).scalar_one())


def source_names(connection: Connection) -> list[str]:
    # Hops along the index from each name to the next, instead of reading every comment.
    statement = """
        WITH RECURSIVE names (source) AS (
            SELECT min(source) FROM earful.comments
            UNION ALL
            SELECT (SELECT min(source) FROM earful.comments WHERE source > names.source)
            FROM names WHERE source IS NOT NULL
        )
        SELECT source FROM names WHERE source IS NOT NULL
    """
    return list(connection.scalars(text(statement)))
