"""Reads points with their words and vectors: those of some comments, the latest, or a sample."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from sqlalchemy import Connection, Select, func, select, text, true

from earful.storage.queries.filters import Filter
from earful.storage.queries.planner import planned_without
from earful.storage.queries.remembering import remembered
from earful.storage.tables import compose
from earful.storage.themes.choosing import NEWEST_FIRST, newest_first
from earful.storage.themes.groups import COMPLAINING, LEAVING, NO_THEME, VAGUE
from earful.storage.themes.tables import comment_themes, counts_for
from earful.storage.write.plan import execute
from earful.storage.write.versions import Key
from earful.themes import SAMPLE, matrix
from earful.types import Kind, Side

# A sample is drawn from this many comments for each point that is wanted, since some comments
# have no point on the side, or have lost their vectors to retention.
DRAWN_PER_POINT = 6

SPECIFIC = "NOT vague AND NOT leaving"
OF_SIDE = {
    "problem": f"kind <> 'praise' AND {SPECIFIC}",
    "praise": f"kind = 'praise' AND {SPECIFIC}",
}
OF_GROUP = {
    COMPLAINING: "kind = 'complaint'",
    LEAVING: "leaving",
    VAGUE: "kind = 'complaint'",
    NO_THEME: f"kind = 'complaint' AND {SPECIFIC} AND theme IS NULL",
}
# Each OFFSET 0 keeps a lookup by key, so rows come in the order of `own` and a LIMIT ends early.
POINTS = """
    SELECT source, comment_id, created_at, start_char, end_char,
        substr(text, start_char + 1, end_char - start_char), kind, vague, leaving,
        CASE WHEN NOT hidden THEN theme END, CASE WHEN NOT hidden THEN name END, vector
    FROM ({own}) AS own, LATERAL (
        SELECT * FROM (
            SELECT start_char, end_char, points.kind, vague, leaving, vector, counted_as AS theme,
                hidden, (SELECT name FROM earful.themes WHERE id = its.counted_as)
            FROM earful.points LEFT JOIN earful.themes AS its ON id = assigned[place]
            WHERE (source, comment_id) = (own.source, own.comment_id) ORDER BY place
        ) AS each WHERE {test} OFFSET 0
    ) AS found, LATERAL (
        SELECT text FROM earful.comments WHERE (source, id) = (own.source, comment_id) OFFSET 0
    ) AS comment
"""


class ShownPoint(Struct):
    source: str
    comment_id: str
    created_at: datetime
    start: int
    end: int
    # Empty once retention has removed the text.
    quote: str
    kind: Kind
    vague: bool
    leaving: bool
    # None if it has no theme, or a hidden one.
    theme_id: int | None
    theme: str | None

    @property
    def key(self) -> Key:
        return self.source, self.comment_id


class Points(NamedTuple):
    shown: list[ShownPoint]
    vectors: NDArray[np.int8]

    @property
    def quotes(self) -> list[str]:
        return [point.quote for point in self.shown]

    def only(self, rows: Iterable[int]) -> "Points":
        rows = list(rows)
        return Points([self.shown[row] for row in rows], self.vectors[rows])

    def keys(self) -> set[Key]:
        return {point.key for point in self.shown}


def read_points(connection: Connection, own: Select[Any], test: str, most: int | None) -> Points:
    """The points that pass `test` and still have vectors, from some rows of `comment_themes`."""
    statement = POINTS.format(own="{own}", test=f"vector IS NOT NULL AND {test}") + "LIMIT :most"
    connection.execute(text("SET LOCAL jit = off; SET LOCAL work_mem = '64MB'"))
    rows = connection.execute(compose(statement, own=own), {"most": most}).all()
    return Points([ShownPoint(*row[:-1]) for row in rows], matrix([row[-1] for row in rows]))


def points_of(connection: Connection, keys: Sequence[Key]) -> dict[Key, list[ShownPoint]]:
    """Each comment's points, in reading order."""
    own = """
        SELECT found.* FROM json_array_elements(:rows) AS key, LATERAL (
            SELECT * FROM earful.comment_themes
            WHERE source = key->>0 AND comment_id = key->>1 LIMIT 1
        ) AS found
    """
    found: dict[Key, list[ShownPoint]] = defaultdict(list)
    rows: Iterable[Any] = execute(connection, POINTS.format(own=own, test="true"), list(set(keys)))
    for row in rows:
        found[row[0], row[1]].append(ShownPoint(*row[:-1]))
    return found


def of_theme(theme: int) -> str:
    """The test for the points that put a comment in this theme or group."""
    return OF_GROUP.get(theme) or f"theme = {int(theme)}"


@remembered
def latest_points(connection: Connection, chosen: Filter, theme: int, most: int) -> Points:
    """The newest points of a theme or a group."""
    own = newest_first(connection, chosen, theme).limit(most)
    # The planner would sort a whole day, which may hold millions.
    with planned_without(connection, "sort"):
        return read_points(connection, own, of_theme(theme), most)


def sample(
    connection: Connection, side: Side, most: int = SAMPLE, theme: int | None = None
) -> Points:
    """Specific points, from comments drawn by a hash of their ids. All, if there are few."""
    rows = comment_themes.c
    own = (
        select(rows.source, rows.comment_id, rows.created_at, rows.assigned)
        .where(counts_for(rows.counted, theme) if theme else true())
        .order_by(func.hashtextextended(rows.comment_id, 0), rows.source)
        .limit(most * DRAWN_PER_POINT)
    )
    return read_points(connection, own, of_theme(theme) if theme else OF_SIDE[side], most)


def share_drawn(connection: Connection, drawn: Points) -> float:
    """About what share of all comments a full `sample` went through, since hashes spread evenly."""
    last = func.hashtextextended(drawn.shown[-1].comment_id, 0)
    return (int(connection.execute(select(last)).scalar_one()) + 2**63 + 1) / 2.0**64


def sample_with_latest(connection: Connection, side: Side) -> Points:
    """In a long history a new problem is too rare to be drawn, so a part is the newest points."""
    drawn = sample(connection, side)
    if len(drawn.shown) < SAMPLE:
        return drawn
    drawn = drawn.only(range(SAMPLE - SAMPLE // 5))
    own = select(comment_themes).order_by(*NEWEST_FIRST).limit(SAMPLE)
    latest, seen = read_points(connection, own, OF_SIDE[side], SAMPLE // 5), drawn.keys()
    latest = latest.only(at for at, point in enumerate(latest.shown) if point.key not in seen)
    return Points(drawn.shown + latest.shown, np.vstack([drawn.vectors, latest.vectors]))
