"""What the alert rules look at: the last hours, and the same hours of earlier days."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import starmap
from typing import Any, NamedTuple

from sqlalchemy import Connection, text

from earful.storage.queries.counts import source_names
from earful.storage.queries.filters import EARLIEST
from earful.storage.queries.volume import newest_comment
from earful.storage.write.plan import execute

CLOCK_SKEW = timedelta(minutes=5)

Span = tuple[datetime, datetime]
Rows = Sequence[Sequence[Any]]


class Watched(NamedTuple):
    source: str
    # Comments dated before this are history: it is when the source was first seen, or last had a
    # file imported.
    since: datetime
    newest: datetime
    # When `newest` was first seen.
    heard_at: datetime


def watch_sources(connection: Connection, now: datetime) -> list[Watched]:
    """Notes what each source has delivered since the last look."""
    known = {row.source: row.newest for row in connection.execute(text("TABLE earful.watched"))}
    heard = [
        {"source": source, "since": now, "newest": newest, "heard_at": now}
        for source in source_names(connection)
        if (newest := newest_comment(connection, source, now + CLOCK_SKEW))
        and newest > known.get(source, EARLIEST)
    ]
    statement = """
        INSERT INTO earful.watched
        SELECT * FROM json_populate_recordset(NULL::earful.watched, :rows)
        ON CONFLICT (source) DO UPDATE SET newest = excluded.newest, heard_at = excluded.heard_at;
        SELECT source, greatest(since, (
            SELECT max(first_at) FROM earful.imports WHERE source = watched.source COLLATE "default"
        )), newest, heard_at FROM earful.watched ORDER BY source
    """
    return list(starmap(Watched, execute(connection, statement, heard)))


def newest_model(connection: Connection, source: Watched) -> str | None:
    """The one that read the source's latest comment."""
    statement = """
        SELECT model_version FROM earful.comments WHERE source = :source AND NOT labelled
        AND created_at <= :newest AND created_at > :newest - interval '2 days'
        ORDER BY created_at DESC, source DESC, id DESC LIMIT 1
    """
    found: str | None = connection.scalar(text(statement), source._asdict())
    return found


def recent_counts(
    connection: Connection,
    span: Span,
    starts: dict[str, datetime],
    models: dict[str, str | None],
    ended: dict[str, datetime],
) -> Rows:
    """Rows of topic, complaints and mentions, among comments that state their date.

    Each source counts from its time in `starts`, and each topic from any that it has in `ended`.
    What another model than the source's in `models` read is left out.
    """
    statement = """
        SELECT topic, count(*) FILTER (WHERE polarity = 'negative'), count(*)
        FROM reporting.aspects
        JOIN unnest(CAST(:sources AS text[]), CAST(:starts AS timestamptz[]),
            CAST(:models AS text[])) AS watched (source, start, model) USING (source)
        LEFT JOIN unnest(CAST(:topics AS text[]), CAST(:ends AS timestamptz[]))
            AS earlier (topic, ended) USING (topic)
        WHERE created_at > :low AND created_at <= :high AND created_at > greatest(start, ended)
        AND (corrected OR model_version = model)
        AND (SELECT dated FROM earful.comments WHERE (source, id) = (aspects.source, comment_id))
        GROUP BY topic
    """
    parameters = {
        "low": span[0],
        "high": span[1],
        "sources": list(starts),
        "starts": list(starts.values()),
        "models": [models[source] for source in starts],
        "topics": list(ended),
        "ends": list(ended.values()),
    }
    return connection.execute(text(statement), parameters).all()


def _numbered(spans: Iterable[Span]) -> tuple[str, dict[str, object]]:
    lows, highs = zip(*spans, strict=True)
    table = """
        unnest(CAST(:lows AS timestamptz[]), CAST(:highs AS timestamptz[]))
        WITH ORDINALITY AS span (low, high, place)
    """
    return table, {"lows": list(lows), "highs": list(highs)}


def past_counts(connection: Connection, spans: Iterable[Span], topics: list[str]) -> Rows:
    """Rows of span's index, source, stored topic, complaints and mentions.

    An hour that a span covers in part counts in part.
    """
    table, parameters = _numbered(spans)
    statement = f"""
        SELECT place - 1, counted.* FROM {table}, LATERAL (
            SELECT source, topic, sum(negative * part), sum((positive + negative + neutral) * part)
            FROM earful.hourly, date_part(
                'epoch', (least(high, hour + interval '1 hour') - greatest(low, hour)) / 3600
            ) AS part
            WHERE hour > low - interval '1 hour' AND hour < high AND topic = ANY(:topics)
            GROUP BY source, topic
        ) AS counted
    """
    return connection.execute(text(statement), parameters | {"topics": topics}).all()


def comments_within(
    connection: Connection, source: str, spans: Iterable[Span], most: int
) -> list[int]:
    """For each span, how many dated comments the source has, counted no further than `most`."""
    table, parameters = _numbered(spans)
    statement = f"""
        SELECT (SELECT count(*) FROM (
            SELECT FROM earful.comments WHERE source = :source AND dated
            AND created_at > low AND created_at <= high ORDER BY created_at LIMIT :most
        ) AS found) FROM {table} ORDER BY place
    """
    return list(connection.scalars(text(statement), parameters | {"source": source, "most": most}))


def mentions_before(connection: Connection, topics: list[str], moment: datetime, most: int) -> int:
    statement = """
        SELECT count(*) FROM unnest(CAST(:topics AS text[])) AS named, LATERAL (
            SELECT FROM earful.aspects WHERE topic = named AND created_at < :moment
            ORDER BY created_at LIMIT :most
        ) AS found
    """
    parameters = {"topics": topics, "moment": moment, "most": most}
    return int(connection.execute(text(statement), parameters).scalar_one())
