"""Counts of comments and their ratings, from `earful.volume`."""

from datetime import date, datetime, timedelta
from typing import NamedTuple

from msgspec import Struct
from sqlalchemy import Connection, text

from earful.storage.queries.filters import Filter, Grain, day_of
from earful.storage.state import read_state

ROWS = """
    SELECT {day_start} AS start, source, subject, model_version, stars, comments, not_scored,
        rating_sum
    FROM earful.volume WHERE {days}
    UNION ALL
    SELECT {row_start}, source, coalesce(subject, ''), model_version, round(rating), 1,
        (NOT scored)::int, coalesce(rating::numeric, 0)
    FROM earful.comments WHERE {cut}
"""
# Added up once by all the splits together, so that each split then has few rows to go through.
SPLIT = """
    SELECT {splits}, coalesce(sum(comments), 0)::bigint, coalesce(sum(not_scored), 0)::bigint,
        coalesce(sum(rated), 0)::bigint, coalesce(sum(rating_sum), 0)::float8
    FROM (
        SELECT {splits}, sum(comments) AS comments, sum(not_scored) AS not_scored,
            sum(comments) FILTER (WHERE stars IS NOT NULL) AS rated, sum(rating_sum) AS rating_sum
        FROM ({rows}) AS single GROUP BY {splits}
    ) AS counted GROUP BY GROUPING SETS ((), {splits}) ORDER BY GROUPING({splits})
"""
SPLITS = ("start", "source", "subject", "stars", "model_version")


class Volume(NamedTuple):
    comments: int = 0
    not_scored: int = 0
    rated: int = 0
    rating_sum: float = 0.0

    @property
    def rating(self) -> float | None:
        return self.rating_sum / self.rated if self.rated else None


class Volumes(Struct):
    """The comments of a filter, whatever its topic: in all, and split each way."""

    total: Volume = Volume()
    start: dict[date, Volume] = {}
    source: dict[str, Volume] = {}
    subject: dict[str, Volume] = {}
    stars: dict[float, Volume] = {}
    model_version: dict[str, Volume] = {}


def volumes(
    connection: Connection, chosen: Filter, grain: Grain = "day", splits: tuple[str, ...] = SPLITS
) -> Volumes:
    pieces, parameters = chosen.counting(read_state(connection).zone, grain)
    statement = SPLIT.format(rows=ROWS.format(**pieces), splits=", ".join(splits))
    found = Volumes()
    *parts, total = connection.execute(text(statement), parameters)
    found.total = Volume(*total[len(splits) :])
    for row in parts:
        for split, key in zip(splits, row, strict=False):
            if key not in (None, ""):
                getattr(found, split)[key] = Volume(*row[len(splits) :])
    return found


def comments_around(connection: Connection, since: datetime, until: datetime) -> int:
    """On the days from one to the other, from all sources: what counting from rows would read."""
    zone = read_state(connection).zone
    statement = "SELECT coalesce(sum(comments), 0) FROM earful.volume WHERE day BETWEEN :a AND :b"
    days = {"a": day_of(since, zone), "b": day_of(until - timedelta.resolution, zone)}
    return int(connection.execute(text(statement), days).scalar_one())


def extent(connection: Connection, chosen: Filter) -> tuple[date, date] | None:
    """The first and the last day on which the source and subject have comments."""
    place, parameters = Filter(chosen.source, chosen.subject).where()
    statement = f"SELECT min(day), max(day) FROM earful.volume WHERE {place}"
    first, last = connection.execute(text(statement), parameters).one()
    return (first, last) if first else None


def newest_comment(connection: Connection, source: str, before: datetime) -> datetime | None:
    zone = read_state(connection).zone
    # The totals name the day, so that the index is not searched back through other sources.
    statement = """
        SELECT (
            SELECT created_at FROM earful.comments WHERE source = :source AND created_at < least(
                :before, CAST(day + 1 AS timestamp) AT TIME ZONE :zone
            ) ORDER BY created_at DESC LIMIT 1
        ) FROM (
            SELECT max(day) AS day FROM earful.volume
            WHERE source = :source AND day <= CAST(:before AT TIME ZONE :zone AS date)
        ) AS last WHERE day IS NOT NULL
    """
    found: datetime | None = connection.scalar(
        text(statement), {"source": source, "before": before, "zone": zone.key}
    )
    return found
