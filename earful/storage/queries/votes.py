"""Praise and complaints, counted by topic, step, source or subject.

A comment counts once for a topic and polarity. Whole days come from totals where the filter
allows it, and the rest from `earful.votes`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import (
    ARRAY,
    BigInteger,
    CompoundSelect,
    Connection,
    FromClause,
    Integer,
    Label,
    Select,
    Text,
    cast,
    false,
    func,
    literal,
    null,
    select,
    true,
    tuple_,
    union_all,
)

from earful.storage.queries.filters import Filter, Grain, step_of
from earful.storage.queries.planner import add_up
from earful.storage.state import read_state
from earful.storage.tables import daily, opinions, votes
from earful.types import POLARITIES


class SplitVotes(NamedTuple):
    """Each row has a count for each polarity."""

    # Each has a `start`, a `source` or a `subject`, but for the total, which has none.
    splits: list[Any]
    # Each has a `topic` and a `start`.
    trends: list[Any]
    # The comments that have an aspect, on any topic.
    comments: int


def _sums(rows: FromClause) -> list[Label[int]]:
    return [cast(func.sum(rows.c[name]), BigInteger).label(name) for name in POLARITIES]


def votes_by_topic(chosen: Filter, zone: ZoneInfo, topic: str | None = None) -> Select[Any]:
    """Rows of topic and a count for each polarity. The filter's own topic is not used."""
    # Only a union whose parts have the same types is added up on several cores.
    parts = (
        select(table.c.topic, *(cast(table.c[name], Integer) for name in POLARITIES)).where(where)
        for table, where in zip((daily, votes), chosen.split(daily, votes, zone), strict=True)
    )
    both = union_all(*parts).subquery("counted")
    named = [both.c.topic == topic] if topic is not None else []
    return select(both.c.topic, *_sums(both)).where(*named).group_by(both.c.topic)


def split_votes(
    connection: Connection, chosen: Filter, grain: Grain, focus: str | None, listed: Sequence[str]
) -> SplitVotes:
    """Splits the votes on `focus`, or else on all topics, and gives the trends of those `listed`.

    It is one statement, so that single votes are read only once.
    """
    zone, named = read_state(connection).zone, [*listed, *filter(None, [focus])]
    counted = _votes_by_day(chosen, zone, grain, named).cte("counted")
    start = counted.c.hour if grain == "hour" else step_of(counted, grain, zone)
    nothing, sums = cast(null(), Text), _sums(counted)
    keys = start.label("start"), counted.c.source, counted.c.subject
    comments = select(func.coalesce(func.sum(counted.c.comments), 0)).scalar_subquery()
    splits = (
        select(*keys, nothing.label("topic"), *sums)
        .where(counted.c.topic == focus if focus else counted.c.among_all)
        .group_by(func.grouping_sets(*keys, tuple_()))
    )
    trends = (
        select(keys[0], nothing, nothing, counted.c.topic, *sums)
        .where(counted.c.topic.in_(listed))
        .group_by(keys[0], counted.c.topic)
    )
    statement = select(union_all(splits, trends).subquery(), comments.label("comments"))
    rows = add_up(connection, statement)
    return SplitVotes(
        [row for row in rows if not row.topic],
        [row for row in rows if row.topic],
        int(rows[0].comments),
    )


def _votes_by_day(
    chosen: Filter, zone: ZoneInfo, grain: Grain, named: Sequence[str]
) -> CompoundSelect[Any]:
    """Or by hour. Topics that are not `named` are null. Rows `among_all` hold each vote once."""
    days, rest = chosen.split(daily, votes, zone, grain)
    days_of_all, _ = chosen.split(opinions, votes, zone, grain)

    def place(table: FromClause) -> list[Any]:
        when = step_of(table, grain, zone).label("hour") if grain == "hour" else table.c.day
        return [when, table.c.source, table.c.subject]

    # A join, since for a CASE the planner would expect a group for every topic, and use one core.
    kept = func.unnest(cast(list(set(named)), ARRAY(Text))).table_valued("topic").render_derived()
    keys = [*place(votes), kept.c.topic]
    comments = func.sum(votes.c.comments).label("comments")
    return union_all(
        select(*keys, *_sums(votes), comments, true().label("among_all"))
        .outerjoin_from(votes, kept, votes.c.topic == kept.c.topic)
        .where(rest)
        .group_by(*keys),
        select(*place(daily), *daily.c["topic", *POLARITIES], literal(0), false()).where(
            days, daily.c.topic.in_(named)
        ),
        select(*place(opinions), null(), *opinions.c[*POLARITIES, "comments"], true()).where(
            days_of_all
        ),
    )
