"""Praise and complaints, counted by topic, step, source or subject.

A comment counts once for a topic and polarity. Whole days come from totals where the filter
allows it, and the rest from `earful.votes`.
"""

from collections.abc import Sequence
from typing import Any, Literal
from zoneinfo import ZoneInfo

from sqlalchemy import BigInteger, FromClause, Label, Select, cast, func, select, union_all

from earful.storage import tables
from earful.storage.queries.filters import Condition, Filter, Grain, step_of
from earful.types import POLARITIES

Key = Literal["topic", "start", "source", "subject"]


def votes_by(
    chosen: Filter,
    keys: Sequence[Key],
    zone: ZoneInfo,
    grain: Grain = "day",
    topics: Sequence[str] | None = None,
) -> Select[Any]:
    """Rows of `keys`, then a count for each polarity, of `topics` or else of all topics.

    The filter's own topic is not used. Where topics play no part, a last column counts the
    comments that have an aspect.
    """
    by_topic = "topic" in keys or topics is not None
    totals = tables.daily if by_topic else tables.opinions
    counts = [*POLARITIES] if by_topic else [*POLARITIES, "comments"]

    def add_up(table: FromClause, where: Condition) -> Select[Any]:
        # Rows are added up by day first, so that each day's step is worked out only once.
        when = step_of(table, grain, zone).label("start") if grain == "hour" else table.c.day
        groups = [when if key == "start" else table.c[key] for key in keys]
        sums = [func.sum(table.c[name]).label(name) for name in counts]
        named = [] if topics is None else [table.c.topic.in_(topics)]
        return select(*groups, *sums).where(where, *named).group_by(*groups)

    days, rest = chosen.split(totals, tables.votes, zone, grain)
    both = union_all(add_up(totals, days), add_up(tables.votes, rest)).subquery("counted")
    groups = [
        both.c[key] if key in both.c else step_of(both, grain, zone).label(key) for key in keys
    ]
    return select(*groups, *_sums(both, keys)).group_by(*groups)


def votes_by_each(
    chosen: Filter, keys: Sequence[Key], zone: ZoneInfo, grain: Grain, topics: Sequence[str] | None
) -> Select[Any]:
    """As `votes_by`, but split by one key at a time. In each row the other keys are null."""
    rows = votes_by(chosen, keys, zone, grain, topics).subquery()
    groups = [rows.c[key] for key in keys]
    return select(*groups, *_sums(rows, keys)).group_by(func.grouping_sets(*groups))


def _sums(rows: FromClause, keys: Sequence[str]) -> list[Label[int]]:
    counts = [column for column in rows.c if column.name not in (*keys, "day")]
    return [cast(func.sum(count), BigInteger).label(count.name) for count in counts]
