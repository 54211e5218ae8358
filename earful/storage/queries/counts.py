"""Counts by topic and by source, shared by the command line and the dashboard."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeAlias

from msgspec import Struct
from sqlalchemy import Connection, Engine, func, select, text

from earful.storage.queries.filters import LATEST, Filter
from earful.storage.queries.planner import add_up
from earful.storage.queries.volume import newest_comment
from earful.storage.queries.votes import votes_by_topic
from earful.storage.state import read_state
from earful.storage.topics.merges import Rules
from earful.types import POLARITIES, storable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# The last axis holds positive, negative and neutral.
Counts: TypeAlias = "NDArray[np.int64]"

# Compiling a plan would take longer than running it. A period's rows lie together, and at the usual
# costs the planner would read the whole table for them. Starting parallel workers takes as long as
# reading a few hundred thousand rows.
READING = """
    SET LOCAL jit = off; SET LOCAL work_mem = '64MB';
    SET LOCAL random_page_cost = 1.1; SET LOCAL parallel_setup_cost = 20000
"""


class TopicCount(Struct, gc=False):
    topic: str
    positive: int
    negative: int
    neutral: int
    mentions: int
    net: float


class SourceCount(Struct):
    source: str
    comments: int
    not_scored: int
    last_comment: datetime


@contextmanager
def snapshot(engine: Engine) -> Iterator[Connection]:
    """A connection whose answers agree with each other, whatever is being written."""
    options: dict[str, Any] = {"isolation_level": "REPEATABLE READ", "answers": {}}
    with engine.connect().execution_options(**options) as connection:
        connection.execute(text(READING))
        yield connection


def topic_counts(
    connection: Connection, chosen: Filter, limit: int | None = None
) -> list[TopicCount]:
    """The most mentioned first."""
    only = Rules(connection).shown(chosen.topic) if chosen.topic else None
    rows = votes_by_topic(chosen, read_state(connection).zone, only).subquery()
    mentions = rows.c.positive + rows.c.negative + rows.c.neutral
    statement = select(rows, mentions).where(mentions > 0).order_by(mentions.desc(), rows.c.topic)
    return [
        TopicCount(topic, good, bad, rest, total, (good - bad) / total)
        for topic, good, bad, rest, total in add_up(connection, statement.limit(limit))
    ]


def top_topics(connection: Connection, chosen: Filter, limit: int) -> tuple[list[str], list[str]]:
    """The most praised topics, and the most complained about. The filter's topic is not used."""
    rows = votes_by_topic(chosen, read_state(connection).zone).cte("by_topic")
    lists = [
        func.array(
            select(rows.c.topic)
            .where(count > 0)
            .order_by(count.desc(), rows.c.topic)
            .limit(limit)
            .scalar_subquery()
        )
        for count in (rows.c.positive, rows.c.negative)
    ]
    [(praised, criticised)] = add_up(connection, select(*lists))
    return praised, criticised


def counts_side_by_side(connection: Connection, filters: list[Filter]) -> tuple[list[str], Counts]:
    """The topics that any of the filters finds, and for each filter a row of counts per topic."""
    import numpy as np  # only here, so that a report starts without it

    zone = read_state(connection).zone
    found = []
    for chosen in filters:
        rows = votes_by_topic(chosen, zone).subquery()
        # A list for each column, since tens of thousands of rows are slow to fetch one by one.
        columns = select(*map(func.json_agg, rows.c))
        mentioned = rows.c.positive + rows.c.negative + rows.c.neutral > 0
        [lists] = add_up(connection, columns.where(mentioned))
        found.append([column or [] for column in lists])
    names = sorted({name for topics, *_ in found for name in topics})
    places = {name: at for at, name in enumerate(names)}
    counts = np.zeros((len(filters), len(names), len(POLARITIES)), np.int64)
    for side, (topics, *polarities) in zip(counts, found, strict=True):
        side[[places[name] for name in topics]] = np.transpose(polarities)
    return names, counts


def latest_terms(connection: Connection, topic: str, limit: int) -> list[str]:
    """How people wrote a topic, where it was not a comment's first word."""
    statement = text("""
        SELECT term FROM earful.aspects WHERE topic = :topic AND start_char > 0
        ORDER BY created_at DESC LIMIT :limit
    """)
    return list(connection.scalars(statement, {"topic": topic, "limit": limit}))


def source_counts(connection: Connection) -> list[SourceCount]:
    statement = """
        SELECT source, sum(comments), sum(not_scored) FROM earful.volume
        GROUP BY source ORDER BY source
    """
    return [
        SourceCount(source, comments, not_scored, last)
        for source, comments, not_scored in connection.execute(text(statement)).all()
        if (last := newest_comment(connection, source, LATEST))
    ]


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


def subject_names(connection: Connection, limit: int, source: str | None = None) -> list[str]:
    """Those with the most comments, by name."""
    statement = """
        SELECT subject FROM earful.volume WHERE subject <> '' AND source = coalesce(:source, source)
        GROUP BY subject ORDER BY sum(comments) DESC, subject LIMIT :limit
    """
    return sorted(connection.scalars(text(statement), {"limit": limit, "source": storable(source)}))
