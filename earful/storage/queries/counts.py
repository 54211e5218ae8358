"""A function per question, shared by the command line and the dashboard."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import numpy as np
from msgspec import Struct
from sqlalchemy import Connection, Engine, text

from earful.storage.queries.filters import LATEST, Filter
from earful.storage.queries.mentions import Counts as Counts
from earful.storage.queries.mentions import Mentions, Topics
from earful.storage.queries.volume import newest_comment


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
    with engine.connect().execution_options(isolation_level="REPEATABLE READ") as connection:
        # Compiling a plan would take longer than running it.
        connection.execute(text("SET LOCAL jit = off; SET LOCAL work_mem = '64MB'"))
        yield connection


def topic_counts(
    connection: Connection, chosen: Filter, limit: int | None = None
) -> list[TopicCount]:
    """The most mentioned first."""
    topics = Topics(connection)
    counts = Mentions(connection, topics, chosen).by_topic()
    mentions = counts.sum(1)
    if chosen.topic:
        mentions[np.arange(len(mentions)) != topics.number(chosen.topic)] = 0
    ranked = topics.ranked(mentions, limit)
    rows = counts[[number for number, _ in ranked]].tolist()
    return [
        TopicCount(name, good, bad, rest, good + bad + rest, (good - bad) / (good + bad + rest))
        for (_, name), (good, bad, rest) in zip(ranked, rows, strict=True)
    ]


def counts_side_by_side(connection: Connection, filters: list[Filter]) -> tuple[list[str], Counts]:
    """The topics that any of the filters finds, and for each filter a row of counts per topic."""
    topics = Topics(connection)
    counts = np.array([Mentions(connection, topics, chosen).by_topic() for chosen in filters])
    numbers = np.flatnonzero(counts.any((0, 2)))
    return topics.names(numbers), counts[:, numbers]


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


def subject_names(connection: Connection, limit: int) -> list[str]:
    """Those with the most comments, by name."""
    statement = """
        SELECT subject FROM earful.volume WHERE subject <> ''
        GROUP BY subject ORDER BY sum(comments) DESC, subject LIMIT :limit
    """
    return sorted(connection.scalars(text(statement), {"limit": limit}))
