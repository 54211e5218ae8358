"""Puts points under their themes, and stores them with their comments.

A writer holds the themes' lock, shared, from reading the themes until it commits. So once a change
of themes is committed, every row is either visible to the recount that follows, or written later
by the new themes.
"""

import struct
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import Connection, text

from earful.storage.themes.catalog import SIDES, Catalog
from earful.storage.themes.groups import COMPLAINING, LEAVING, NO_THEME, READ, VAGUE
from earful.storage.write.plan import execute
from earful.storage.write.versions import Key
from earful.themes import matrix
from earful.types import KINDS, VECTOR_WIDTH, Point

Assigned = list[int | None]

# A row of `earful.comment_themes` named `own`, with its points. These come as one binary value,
# which is read twice as fast as an array for each column.
WITH_POINTS = f"""
    SELECT own.ctid::text, source, comment_id, assigned, counted, (
        SELECT string_agg(
            int4send(start_char) || int4send(end_char)
            || int4send(array_position(ARRAY{list(KINDS)}, kind) - 1)
            || boolsend(vague) || boolsend(leaving) || boolsend(vector IS NOT NULL)
            || coalesce(vector, decode(repeat('00', {VECTOR_WIDTH}), 'hex')), ''
        ) FROM (
            SELECT * FROM earful.points WHERE (source, comment_id) = (own.source, own.comment_id)
            ORDER BY place
        ) AS in_order
    ) FROM {{own}}
"""
PACKED = struct.Struct(f">iii???{VECTOR_WIDTH}s")
# The comment's row is the judge of retention: if its text is gone, no vector is stored.
INSERT = """
    WITH new AS MATERIALIZED (
        SELECT found.*, assigned, counted, points
        FROM json_to_recordset(:rows)
            AS given (source text, id text, assigned integer[], counted integer[], points text[]),
        LATERAL (
            SELECT source, id, created_at, rating, tags, subject, blanked_at FROM earful.comments
            WHERE (source, id) = (given.source, given.id) LIMIT 1
        ) AS found
    ), points AS (
        INSERT INTO earful.points
        SELECT source, id, place, points[place][1]::integer, points[place][2]::integer,
            points[place][3], points[place][4]::boolean, points[place][5]::boolean,
            CASE WHEN blanked_at IS NULL THEN decode(points[place][6], 'base64') END
        FROM new, generate_subscripts(points, 1) AS place
    )
    INSERT INTO earful.comment_themes
    SELECT created_at, floor(rating + 0.5), rating,
        date(created_at AT TIME ZONE (SELECT time_zone FROM earful.state)), source, id, counted,
        earful.tag_hashes(tags), subject, tags ->> 'earful:row', assigned
    FROM new
"""


class Move(NamedTuple):
    """A user put the point at this span under `theme`."""

    start: int
    end: int
    theme: int | None


class CommentPoints(NamedTuple):
    key: Key
    points: Sequence[Point]
    # What is stored now. A point without a vector keeps its theme from here.
    assigned: Sequence[int | None] = ()
    counted: Sequence[int] = ()
    ctid: str = ""


def from_row(row: Sequence[Any]) -> CommentPoints:
    """Reads a row of `WITH_POINTS`. The points have no quotes."""
    ctid, source, id, assigned, counted, packed = row
    points = [
        Point(start, end, "", KINDS[kind], vague, leaving, vector if kept else b"")
        for start, end, kind, vague, leaving, kept, vector in PACKED.iter_unpack(packed or b"")
    ]
    return CommentPoints((source, id), points, assigned, counted, ctid)


class Assigner:
    """The themes of one revision."""

    def __init__(self, connection: Connection, revision: UUID | None) -> None:
        catalog = Catalog(connection)
        self.revision = revision
        self.counted_as = {id: catalog.root(theme).id for id, theme in catalog.themes.items()}
        self._sets = {side: catalog.theme_set(side) for side in SIDES}
        self._split = {id for id, theme in catalog.themes.items() if theme.was_split}

    def assign(
        self, comments: Sequence[CommentPoints], moves: Mapping[Key, list[Move]]
    ) -> list[tuple[Assigned, list[int]]]:
        """For each comment, the themes of its points and all that it counts for."""
        results: list[Assigned] = [[None] * len(comment.points) for comment in comments]
        places: dict[str, list[tuple[Assigned, int]]] = {side: [] for side in SIDES}
        vectors: dict[str, list[bytes]] = {side: [] for side in SIDES}
        for comment, assigned in zip(comments, results, strict=True):
            for at, point in enumerate(comment.points):
                if not point.vector:
                    kept = comment.assigned[at] if comment.assigned else None
                    assigned[at] = kept if kept in self.counted_as else None
                elif not (point.vague or point.leaving):
                    side = point.side
                    places[side].append((assigned, at))
                    vectors[side].append(point.vector)
        for side, known in self._sets.items():
            if known.themes and vectors[side]:
                ids = [*(theme.id for theme in known.themes), None]
                nearest = known.assign(matrix(vectors[side]))[0].tolist()
                for (assigned, at), index in zip(places[side], nearest, strict=True):
                    assigned[at] = ids[index]
        for comment, assigned in zip(comments, results, strict=True):
            for move in moves.get(comment.key, ()):
                self._apply(move, comment.points, assigned)
        return [
            (assigned, self._counted(comment.points, assigned))
            for comment, assigned in zip(comments, results, strict=True)
        ]

    def _apply(self, move: Move, points: Sequence[Point], assigned: Assigned) -> None:
        """Another model may draw the span differently, so the point that overlaps most is moved."""
        overlaps = [min(point.end, move.end) - max(point.start, move.start) for point in points]
        if max(overlaps, default=0) > 0 and move.theme not in self._split:
            assigned[overlaps.index(max(overlaps))] = move.theme

    def _counted(self, points: Sequence[Point], assigned: Assigned) -> list[int]:
        counted, specific = {READ}, False
        for point, theme in zip(points, assigned, strict=True):
            if theme:
                counted.add(self.counted_as[theme])
            if point.leaving:
                counted.add(LEAVING)
            if point.kind == "complaint":
                counted.add(COMPLAINING)
                if theme or not (point.vague or point.leaving):
                    specific = True
                    counted.add(READ if theme else NO_THEME)
        if COMPLAINING in counted and not specific:
            counted.add(VAGUE)
        return sorted(counted)


def hold_themes(connection: Connection) -> Assigner:
    """The present themes, which cannot change until this transaction ends."""
    statement = """
        SELECT pg_advisory_xact_lock_shared(hashtext('earful themes'));
        SELECT revision FROM earful.theme_state
    """
    revision = connection.scalar(text(statement))
    assigner: Assigner | None = connection.info.get("assigner")
    if not assigner or assigner.revision != revision:
        assigner = connection.info["assigner"] = Assigner(connection, revision)
    return assigner


def read_moves(
    connection: Connection, keys: Collection[Key] | None = None
) -> dict[Key, list[Move]]:
    """The moves within these comments or within all, the oldest first."""
    statement = """
        SELECT source, comment_id, start_char, end_char, theme FROM earful.theme_edits
        WHERE comment_id = ANY(CAST(:ids AS text[])) OR :all AND action = 'move' ORDER BY id
    """
    asked = {"ids": [id for _, id in keys or ()], "all": keys is None}
    moves = defaultdict(list)
    for source, id, *move in connection.execute(text(statement), asked):
        moves[source, id].append(Move(*move))
    return moves


def write_points(
    connection: Connection, found: Mapping[Key, Sequence[Point] | None], replace: bool = False
) -> None:
    """Call after writing the comments. With `replace`, they may have points already."""
    if replace:
        statement = """
            WITH asked AS (SELECT key->>0 AS source, key->>1 AS id
                FROM json_array_elements(:rows) AS key
            ), points AS (
                DELETE FROM earful.points AS own USING asked
                WHERE (own.source, comment_id) = (asked.source, id)
            )
            DELETE FROM earful.comment_themes AS own USING asked
            WHERE (own.source, comment_id) = (asked.source, id)
        """
        execute(connection, statement, list(found))
    comments = [CommentPoints(key, points) for key, points in found.items() if points is not None]
    if not comments:
        return
    # A move goes with its comment's text, so a comment that was just inserted has none.
    assigner = hold_themes(connection)
    results = assigner.assign(comments, read_moves(connection, found) if replace else {})
    rows = [
        {
            "source": comment.key[0],
            "id": comment.key[1],
            "assigned": assigned,
            "counted": counted,
            "points": [
                (p.start, p.end, p.kind, p.vague, p.leaving, p.vector) for p in comment.points
            ],
        }
        for comment, (assigned, counted) in zip(comments, results, strict=True)
    ]
    execute(connection, INSERT, rows)


def save_assignments(
    connection: Connection, rows: Sequence[tuple[str, Sequence[int | None], Sequence[int]]]
) -> set[str]:
    """Updates rows by their ctid, and returns those that had not been changed in the meantime."""
    statement = """
        SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off;
        UPDATE earful.comment_themes AS own SET assigned = new.assigned, counted = new.counted
        FROM json_to_recordset(:rows) AS new (place tid, assigned integer[], counted integer[])
        WHERE own.ctid = place RETURNING place::text
    """
    given = [{"place": ctid, "assigned": a, "counted": counted} for ctid, a, counted in rows]
    return set(execute(connection, statement, given).scalars())


def stored_points(connection: Connection, keys: Collection[Key]) -> list[CommentPoints]:
    own = """json_array_elements(:rows) AS key, LATERAL (
        SELECT ctid, * FROM earful.comment_themes
        WHERE source = key->>0 AND comment_id = key->>1 LIMIT 1
    ) AS own"""
    return list(map(from_row, execute(connection, WITH_POINTS.format(own=own), list(keys))))


def reassign(connection: Connection, comments: Sequence[CommentPoints]) -> None:
    """Writes these rows again, by the present themes. Lock their sources before reading them."""
    assigner = hold_themes(connection)
    results = assigner.assign(comments, read_moves(connection, [c.key for c in comments]))
    rows = [(comment.ctid, *result) for comment, result in zip(comments, results, strict=True)]
    save_assignments(connection, rows)
