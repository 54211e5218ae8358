"""What the alert rules look at: the last hours, and the same hours of earlier days."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import starmap
from typing import Any, NamedTuple

from sqlalchemy import ARRAY, Connection, Text, cast, func, select, text, true, tuple_

from earful.storage.queries.counts import source_names
from earful.storage.queries.filters import EARLIEST
from earful.storage.queries.volume import newest_comment
from earful.storage.themes.groups import COMPLAINING
from earful.storage.themes.points import OF_SIDE, Points, read_points
from earful.storage.themes.tables import comment_themes
from earful.storage.write.plan import execute
from earful.storage.write.versions import Key

CLOCK_SKEW = timedelta(minutes=5)

# A topic by its name, or a theme by its id.
Subject = str | int
Span = tuple[datetime, datetime]
Rows = Sequence[Sequence[Any]]


class Watched(NamedTuple):
    source: str
    # When the source was first seen or last had a file imported. Earlier comments are history.
    since: datetime
    newest: datetime
    # When `newest` was first seen.
    heard_at: datetime


class Live(NamedTuple):
    """The comments that may raise an alert: those of `span` that state their date."""

    span: Span
    # Each source counts from its time here. Other sources do not count.
    starts: dict[str, datetime]
    # What another model than the source's read does not count.
    models: dict[str, str | None]

    def parameters(self) -> dict[str, object]:
        return {
            "low": self.span[0],
            "high": self.span[1],
            "sources": list(self.starts),
            "starts": list(self.starts.values()),
            "models": [self.models[source] for source in self.starts],
        }


_TOPIC_VOTES = """
    SELECT source, comment_id, created_at, topic AS subject, negative AS complaints,
        positive + negative + neutral AS mentions FROM earful.votes
"""
_THEME_VOTES = """
    SELECT source, comment_id, created_at, theme AS subject, 1 AS complaints, 1 AS mentions
    FROM earful.comment_themes, unnest(counted) AS theme
"""


def _live_votes(of_themes: bool) -> str:
    """A row for each live comment and each topic or theme in it."""
    return f"""(
        SELECT vote.* FROM ({_THEME_VOTES if of_themes else _TOPIC_VOTES}) AS vote
        JOIN unnest(CAST(:sources AS text[]), CAST(:starts AS timestamptz[]),
            CAST(:models AS text[])) AS watched (source, start, model) USING (source)
        JOIN earful.comments AS own ON (own.source, id) = (vote.source, comment_id)
        WHERE vote.created_at > :low AND vote.created_at <= :high AND vote.created_at > start
        AND own.created_at > :low AND own.created_at <= :high
        AND mentions > 0 AND dated AND (labelled OR model_version = model)
    ) AS vote"""


def note_sources(connection: Connection, now: datetime) -> None:
    """Records what each source has delivered since the last look."""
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
        ON CONFLICT (source) DO UPDATE SET newest = excluded.newest, heard_at = excluded.heard_at
    """
    execute(connection, statement, heard)


def watched_sources(connection: Connection) -> list[Watched]:
    statement = """
        SELECT source, greatest(since, (
            SELECT max(first_at) FROM earful.imports WHERE source = watched.source COLLATE "default"
        )), newest, heard_at FROM earful.watched ORDER BY source
    """
    return list(starmap(Watched, connection.execute(text(statement))))


def newest_model(connection: Connection, source: Watched) -> str | None:
    """The model that read the source's latest comment."""
    statement = """
        SELECT model_version FROM earful.comments WHERE source = :source AND NOT labelled
        AND created_at <= :newest AND created_at > :newest - interval '2 days'
        ORDER BY created_at DESC, source DESC, id DESC LIMIT 1
    """
    found: str | None = connection.scalar(text(statement), source._asdict())
    return found


def recent_counts(
    connection: Connection, live: Live, of_themes: bool, ended: dict[Subject, datetime]
) -> dict[Subject, tuple[int, int]]:
    """Complaints and mentions. A subject that is in `ended` counts only from its time there."""
    ended = {subject: at for subject, at in ended.items() if isinstance(subject, int) == of_themes}
    statement = f"""
        SELECT subject, sum(complaints), sum(mentions) FROM {_live_votes(of_themes)}
        LEFT JOIN unnest(CAST(:subjects AS {"integer" if of_themes else "text"}[]),
            CAST(:ends AS timestamptz[])) AS earlier (subject, ended) USING (subject)
        WHERE ended IS NULL OR created_at > ended GROUP BY subject
    """
    parameters = live.parameters() | {"subjects": list(ended), "ends": list(ended.values())}
    rows = connection.execute(text(statement), parameters)
    return {subject: (complaints, mentions) for subject, complaints, mentions in rows}


def recent_comments(
    connection: Connection, live: Live, subject: Subject, complaints_only: bool = True
) -> list[Key]:
    """The live comments on a topic or theme, the newest first."""
    statement = f"""
        SELECT source, comment_id FROM {_live_votes(isinstance(subject, int))}
        WHERE subject = :subject AND (complaints > 0 OR NOT :only) ORDER BY created_at DESC, 1, 2
    """
    parameters = live.parameters() | {"subject": subject, "only": complaints_only}
    return [(source, id) for source, id in connection.execute(text(statement), parameters)]


def _numbered(spans: Iterable[Span]) -> tuple[str, dict[str, object]]:
    lows, highs = zip(*spans, strict=True)
    table = """
        unnest(CAST(:lows AS timestamptz[]), CAST(:highs AS timestamptz[]))
        WITH ORDINALITY AS span (low, high, place)
    """
    return table, {"lows": list(lows), "highs": list(highs)}


def past_counts(connection: Connection, spans: Iterable[Span], subjects: list[Subject]) -> Rows:
    """Rows of span's index, source, topic or theme, complaints and mentions.

    An hour that a span covers in part counts in part. The subjects are all topics or all themes.
    """
    table, parameters = _numbered(spans)
    totals, name, complaints, mentions = (
        ("hourly", "topic", "negative", "(positive + negative + neutral)")
        if isinstance(subjects[0], str)
        else ("theme_hours", "theme", "comments", "comments")
    )
    statement = f"""
        SELECT place - 1, counted.* FROM {table}, LATERAL (
            SELECT source, {name}, sum({complaints} * part), sum({mentions} * part)
            FROM earful.{totals}, date_part(
                'epoch', (least(high, hour + interval '1 hour') - greatest(low, hour)) / 3600
            ) AS part
            WHERE hour > low - interval '1 hour' AND hour < high AND {name} = ANY(:subjects)
            GROUP BY source, {name}
        ) AS counted
    """
    return connection.execute(text(statement), parameters | {"subjects": subjects}).all()


def past_complaints(
    connection: Connection, spans: list[Span], sources: list[str], most: int
) -> list[Key]:
    """Up to `most` complaining comments that have their text, as many from each span."""
    table, parameters = _numbered(spans)
    statement = f"""
        SELECT found.* FROM {table}, LATERAL (
            SELECT source, comment_id FROM earful.comment_themes AS own
            WHERE created_at > low AND created_at <= high AND source = ANY(:sources)
            AND {COMPLAINING} = ANY(counted) AND (
                SELECT blanked_at IS NULL FROM earful.comments
                WHERE (source, id) = (own.source, comment_id)
            ) ORDER BY created_at DESC LIMIT :each
        ) AS found
    """
    parameters |= {"sources": sources, "each": most // len(spans)}
    return [(source, id) for source, id in connection.execute(text(statement), parameters)]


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
            SELECT DISTINCT created_at, source, comment_id FROM earful.aspects
            WHERE topic = named AND created_at < :moment ORDER BY created_at LIMIT :most
        ) AS found
    """
    parameters = {"topics": topics, "moment": moment, "most": most}
    return int(connection.execute(text(statement), parameters).scalar_one())


def problem_points(connection: Connection, keys: Sequence[Key]) -> Points:
    """The comments' specific complaints, requests and questions, with their vectors."""
    sources, ids = (cast([key[at] for key in keys], ARRAY(Text)) for at in (0, 1))
    asked = func.unnest(sources, ids).table_valued("source", "id").render_derived("asked")
    own = comment_themes.c
    is_asked = tuple_(own.source, own.comment_id) == tuple_(asked.c.source, asked.c.id)
    rows = select(comment_themes).where(is_asked).limit(1).lateral()
    return read_points(
        connection, select(rows).select_from(asked.join(rows, true())), OF_SIDE["problem"], None
    )
