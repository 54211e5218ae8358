"""A bounded sample of a filter's comments, for the questions that totals cannot answer."""

from datetime import timedelta
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from sqlalchemy import Connection, Select, func, select

from earful.storage import tables
from earful.storage.queries.filters import EARLIEST, LATEST, Filter, day_of, midnight
from earful.storage.queries.planner import planned_without
from earful.storage.state import read_state
from earful.storage.tables import compose
from earful.storage.themes.tables import comment_themes
from earful.storage.write.surveys import later_answers
from earful.types import ROW_TAG

SAMPLED = 12_000
# A narrow filter looks through up to this many times as many comments to fill its sample.
WIDEST_LOOK = 12
LONGEST_TAG = 100
# Multiples of this spread evenly between 0 and 1, however many are taken.
GOLDEN = 0.618033988749895

# Each day of each source gives a run of comments. It starts at `pivot` and wraps round the day.
_RUN = """(
    SELECT * FROM earful.comment_themes
    WHERE source = cell.source AND created_at >= {} AND created_at < {}
    ORDER BY created_at, source, comment_id
)"""
_SAMPLE = f"""
    SELECT sampled.* FROM unnest(
        CAST(:sources AS text[]), CAST(:lows AS timestamptz[]), CAST(:pivots AS timestamptz[]),
        CAST(:highs AS timestamptz[]), CAST(:quotas AS integer[])
    ) AS cell (source, low, pivot, high, quota), LATERAL (
        {_RUN.format("pivot", "high")} UNION ALL {_RUN.format("low", "pivot")} LIMIT quota
    ) AS sampled WHERE {{where}}
"""
_SEGMENTS = f"""
    SELECT kind, name, value, count(*), count(*) FILTER (WHERE :theme = ANY(counted))
    FROM ({_SAMPLE}) AS one, LATERAL (
        VALUES ('source', 'source', source), ('subject', 'subject', subject),
            ('rating', 'rating', CAST(stars AS text))
        UNION ALL
        SELECT 'tag', key, value FROM earful.comments, jsonb_each_text(tags)
        WHERE (comments.created_at, comments.source, id) = (one.created_at, one.source, comment_id)
        AND key <> :hidden
        AND jsonb_typeof(tags -> key) IN ('string', 'number', 'boolean')
        AND length(key) <= {LONGEST_TAG} AND length(value) <= {LONGEST_TAG}
    ) AS segment (kind, name, value) WHERE value <> '' GROUP BY 1, 2, 3
"""
_RATINGS = """
    SELECT source, coalesce(survey_row, comment_id) AS first, rating, counted, comment_id
    FROM ({}) AS one WHERE rating IS NOT NULL
"""
_NAMED = """
    SELECT sampled.*
    FROM unnest(CAST(:sources AS text[]), CAST(:ids AS text[])) AS named (source, id), LATERAL (
        SELECT * FROM earful.comment_themes
        WHERE (source, comment_id) = (named.source, named.id) LIMIT 1
    ) AS sampled WHERE {where}
"""


class SegmentCount(NamedTuple):
    kind: str
    name: str
    value: str
    comments: int
    in_theme: int


class Rated(NamedTuple):
    source: str
    # The answers of one row of a survey share this key, and their rating.
    row: str
    rating: float
    themes: list[int]


def _days(connection: Connection, chosen: Filter) -> Select[Any]:
    """Each day's comments by source, whatever else the filter asks for."""
    zone, total = read_state(connection).zone, tables.volume.c
    last = day_of((chosen.until or LATEST) - timedelta.resolution, zone)
    return (
        select(total.day, total.source, func.sum(total.comments).label("comments"))
        .where(total.day.between(day_of(chosen.since or EARLIEST, zone), last))
        .where(*([total.source == chosen.source] if chosen.source else []))
        .group_by(total.day, total.source)
        .order_by(total.source, total.day)
    )


def _ask(
    connection: Connection, question: str, chosen: Filter, days: Select[Any], **values: object
) -> list[Any]:
    """Runs `question` on the same share of every day and source: on all, if they are few."""
    if not (cells := connection.execute(days).all()):
        return []
    zone, sizes = read_state(connection).zone, np.array([cell.comments for cell in cells])
    lows = [max(midnight(cell.day, zone), chosen.since or EARLIEST) for cell in cells]
    highs = [min(midnight(c.day + timedelta(1), zone), chosen.until or LATEST) for c in cells]
    pivots = [low + (highs[at] - low) * (at * GOLDEN % 1) for at, low in enumerate(lows)]
    values |= {"sources": [c.source for c in cells], "lows": lows, "pivots": pivots, "highs": highs}
    where = chosen.where(comment_themes.alias("sampled"))

    def run(statement: str, looked_at: float) -> list[Any]:
        reached = np.rint(sizes.cumsum() * min(looked_at / sizes.sum(), 1)).astype(int)
        quotas = np.diff(reached, prepend=0).tolist()
        return list(
            connection.execute(compose(statement, where=where), values | {"quotas": quotas})
        )

    looked_at = float(SAMPLED)
    is_narrowed = chosen != Filter(chosen.source, since=chosen.since, until=chosen.until)
    # The planner cannot know that each run ends early, and would sort its whole day first.
    with planned_without(connection, "bitmapscan", "sort"):
        if sizes.sum() > SAMPLED and is_narrowed:
            kept = run(f"SELECT count(*) FROM ({_SAMPLE}) AS one", SAMPLED)[0][0]
            looked_at *= min(SAMPLED / max(kept, 1), WIDEST_LOOK)
        return run(question, looked_at)


def segment_counts(connection: Connection, chosen: Filter, theme: int) -> list[SegmentCount]:
    """The sampled comments of each source, subject, rating and value of a tag."""
    days = _days(connection, chosen)
    rows = _ask(connection, _SEGMENTS, chosen, days, theme=theme, hidden=ROW_TAG)
    return sorted(SegmentCount(*row) for row in rows)


def _missed_answers(connection: Connection, chosen: Filter, drawn: list[Any]) -> list[Any]:
    """The filter's answers that are not in the sample, though another of their row is."""
    if not (surveys := {one.source for one in drawn if one.first != one.comment_id}):
        return []
    firsts = {(one.source, one.first) for one in drawn if one.source in surveys}
    later = {(row[0], id) for row, ids in later_answers(connection, firsts).items() for id in ids}
    keys = (firsts | later) - {(one.source, one.comment_id) for one in drawn}
    where = chosen.where(comment_themes.alias("sampled"))
    values = {"sources": [key[0] for key in keys], "ids": [key[1] for key in keys]}
    return list(connection.execute(compose(_RATINGS.format(_NAMED), where=where), values))


def rated_comments(connection: Connection, chosen: Filter) -> list[Rated]:
    """A survey's row comes with all its answers, or not at all."""
    days = _days(connection, chosen).having(func.count(tables.volume.c.stars) > 0)
    drawn = _ask(connection, _RATINGS.format(_SAMPLE), chosen, days)
    if missed := _missed_answers(connection, chosen, drawn):
        # One answer stands for each row, so that more answers give it no better odds of being kept.
        # That one is chosen by a hash, since the sample itself goes by the order of the ids.
        answers = sorted(drawn + missed, key=lambda one: crc32(one.comment_id.encode()))
        standing_for = {one[:2]: one for one in answers}
        left_out = {one[:2] for one in missed if standing_for[one[:2]] is one}
        drawn = [one for one in answers if one[:2] not in left_out]
    return [Rated(*one[:4]) for one in drawn]
