"""Counts of comments and their ratings, from `earful.volume`."""

from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from msgspec import Struct
from sqlalchemy import (
    CompoundSelect,
    Connection,
    Numeric,
    Select,
    case,
    cast,
    exists,
    false,
    func,
    literal,
    literal_column,
    null,
    select,
    text,
    union_all,
)

from earful.storage import tables
from earful.storage.queries.filters import Condition, Filter, Grain, day_of, stars_of, step_of
from earful.storage.queries.planner import add_up
from earful.storage.queries.remembering import remembered
from earful.storage.state import read_state
from earful.storage.tables import compose
from earful.storage.themes.groups import READ
from earful.storage.themes.tables import NEEDS_NO_POINTS, comment_themes
from earful.types import ROW_TAG

# Added up once by all the splits together, so that each split then has few rows to go through.
SPLIT = """
    SELECT {splits}, coalesce(sum(comments), 0)::bigint, coalesce(sum(not_scored), 0)::bigint,
        coalesce(sum(rated), 0)::bigint, coalesce(sum(rating_sum), 0)::float8
    FROM (
        SELECT {splits}, sum(comments) AS comments, sum(not_scored) AS not_scored,
            sum(rated) AS rated, sum(rating_sum) AS rating_sum
        FROM ({rows}) AS single GROUP BY {splits}
    ) AS counted GROUP BY GROUPING SETS ((), {splits}) ORDER BY GROUPING({splits})
"""
SPLITS = ("start", "source", "subject", "stars")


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


def all_days(source: str | None, subject: str | None = None) -> Condition:
    """Chooses the rows of `earful.volume` that are of this source and subject, where given."""
    return Filter(source, subject).split(tables.volume, tables.comments, UTC)[0]


def volume_rows(connection: Connection, chosen: Filter, grain: Grain) -> CompoundSelect[Any]:
    """The filter's comments as rows of `earful.volume`, with the step's `start` for `day`.

    Under a filter by tag or theme, they may lack their model_version.
    """
    totals, one, zone = tables.volume, tables.comments.c, read_state(connection).zone
    days, rest = chosen.split(totals, tables.comments, zone, grain)
    parts = [select(step_of(totals, grain, zone).label("start"), *list(totals.c)[1:]).where(days)]
    others = rest
    if chosen.theme or (chosen.tags and not chosen.search and _have_points(connection, chosen)):
        parts.append(_from_narrow_rows(chosen, grain, zone))
        others = false() if chosen.theme else rest & literal_column(NEEDS_NO_POINTS)
    start = step_of(tables.comments, grain, zone)
    shared = [start, one.source, func.coalesce(one.subject, ""), one.model_version]
    stars, rating = stars_of(one.rating), cast(one.rating, Numeric)
    # The answers in one row of a survey share its rating, which counts with the first of them.
    first_answer = one.tags.op("->>")(ROW_TAG)
    parts.append(
        select(
            *shared,
            stars,
            func.count(),
            func.count().filter(~one.scored),
            func.coalesce(rating * func.count().filter(first_answer.is_(None)), 0),
            func.count(one.rating).filter(first_answer.is_(None)),
        )
        .where(others)
        .group_by(*shared, one.rating)
    )
    if chosen.needs_the_comment(totals) and _has_surveys(connection, chosen):
        # The filter may take a later answer and leave out the first.
        first = tables.comments.alias("first_answer")
        is_chosen = exists().where(
            first.c.source == one.source, first.c.id == first_answer, chosen.where(first)
        )
        parts.append(
            select(*shared, stars, literal(0), literal(0), rating, literal(1))
            .where(rest, first_answer.is_not(None), one.rating.is_not(None), ~is_chosen)
            .group_by(*shared, one.rating, first_answer)
        )
    return union_all(*parts)


def _from_narrow_rows(chosen: Filter, grain: Grain, zone: ZoneInfo) -> Select[*tuple[Any, ...]]:
    """The comments that have a row in `earful.comment_themes`, which is far quicker to read."""
    own = comment_themes.c
    when = step_of(comment_themes, grain, zone).label("hour") if grain == "hour" else own.day
    keys = (when, own.source, own.subject, own.rating)
    counts = func.count().label("comments"), func.count(own.survey_row).label("later_answers")
    rows = select(*keys, *counts).where(chosen.where(comment_themes)).group_by(*keys).subquery()
    row = rows.c
    rated = case((row.rating.is_(None), 0), else_=row.comments - row.later_answers)
    return select(
        row.hour if grain == "hour" else step_of(rows, grain, zone),
        *(row.source, func.coalesce(row.subject, ""), null(), stars_of(row.rating)),
        *(row.comments, literal(0), func.coalesce(cast(row.rating, Numeric) * rated, 0), rated),
    )


@remembered
def without_points(connection: Connection) -> tuple[date, int] | None:
    """The last day on which comments were stored without their points, and how many were in all.

    Those are the scored comments, less those with points and those that only a label made scored.
    """
    statement = f"""
        SELECT max(day), sum(sum(comments)) OVER () FROM (
            SELECT day, comments - not_scored AS comments FROM earful.volume
            UNION ALL SELECT day, -comments FROM earful.theme_days WHERE theme = {READ}
            UNION ALL SELECT date(created_at AT TIME ZONE time_zone), -1
            FROM earful.state, earful.overruled JOIN earful.comments
                ON (comments.source, id) = (overruled.source, comment_id)
            WHERE aspects IS NULL
        ) AS counts GROUP BY day HAVING sum(comments) > 0 ORDER BY day DESC LIMIT 1
    """
    found = connection.execute(text(statement)).first()
    return (found[0], int(found[1])) if found else None


def _have_points(connection: Connection, chosen: Filter) -> bool:
    if not (lacking := without_points(connection)):
        return True
    return bool(chosen.since and day_of(chosen.since, read_state(connection).zone) > lacking[0])


def _has_surveys(connection: Connection, chosen: Filter) -> bool:
    total = tables.volume.c
    shared_ratings = total.stars.is_not(None) & (total.rated < total.comments)
    found = exists().where(all_days(chosen.source, chosen.subject), shared_ratings)
    return bool(connection.scalar(select(found)))


@remembered
def volumes(
    connection: Connection, chosen: Filter, grain: Grain = "day", splits: tuple[str, ...] = SPLITS
) -> Volumes:
    rows = volume_rows(connection, chosen, grain)
    statement = compose(SPLIT, rows=rows, splits=text(", ".join(splits)))
    found = Volumes()
    *parts, total = add_up(connection, statement)
    found.total = Volume(*total[len(splits) :])
    for row in parts:
        for split, key in zip(splits, row, strict=False):
            if key not in (None, ""):
                getattr(found, split)[key] = Volume(*row[len(splits) :])
    return found


def comments_around(connection: Connection, since: datetime, until: datetime) -> int:
    """All comments on the days that the period touches: a measure of what a scan costs."""
    zone = read_state(connection).zone
    statement = "SELECT coalesce(sum(comments), 0) FROM earful.volume WHERE day BETWEEN :a AND :b"
    days = {"a": day_of(since, zone), "b": day_of(until - timedelta.resolution, zone)}
    return int(connection.execute(text(statement), days).scalar_one())


def extent(connection: Connection, chosen: Filter) -> tuple[date, date] | None:
    """The first and the last day on which the source and subject have comments."""
    days = all_days(chosen.source, chosen.subject)
    day = tables.volume.c.day
    first, last = connection.execute(select(func.min(day), func.max(day)).where(days)).one()
    return (first, last) if first else None


def first_days(connection: Connection, source: str | None) -> dict[str, date]:
    """The day of each source's first comment."""
    days = all_days(source)
    total = tables.volume.c
    statement = select(total.source, func.min(total.day)).where(days).group_by(total.source)
    return {row[0]: row[1] for row in connection.execute(statement)}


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
