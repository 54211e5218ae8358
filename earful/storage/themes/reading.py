"""The comments that mean the same as a search."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection, select

from earful.storage.queries.comments import ShownComment, read_comments
from earful.storage.queries.filters import Filter
from earful.storage.tables import compose
from earful.storage.themes.catalog import SIDES, side_mean
from earful.storage.themes.choosing import NEWEST_FIRST, chosen_rows
from earful.storage.themes.points import ShownPoint
from earful.storage.themes.tables import comment_themes
from earful.themes import ThemeSet, matrix
from earful.types import VECTOR_WIDTH

# With no index on vectors, a search by meaning reads this many of the latest comments,
SEARCHED = 40_000
# and fewer if they are so long that they have more points than this.
SEARCHED_POINTS = 120_000
LEAST_SIMILARITY = 0.5


class Matches(Struct):
    # The closest first, each with the point that matched.
    comments: list[ShownComment]
    best: list[ShownPoint]
    looked_at: int
    # Whether the filter has older comments, which were not looked at.
    latest_only: bool


def search_meaning(
    connection: Connection, chosen: Filter, vector: bytes, limit: int = 20
) -> Matches:
    """The comments that have a point close to `vector`, which is from `Analyzer.embed`."""
    # Words are looked for only among the latest comments too, since no index has them either.
    rest = chosen_rows(connection, replace(chosen, search=None))
    own = select(comment_themes).where(rest).order_by(*NEWEST_FIRST).limit(SEARCHED + 1)
    has_words = """(
        SELECT {words} FROM earful.comments WHERE (source, id) = (own.source, own.comment_id)
    )"""
    statement = f"""
        SET LOCAL jit = off;
        SELECT source, comment_id, CASE WHEN before < {SEARCHED_POINTS} THEN coalesce((
            SELECT string_agg(vector, '' ORDER BY place) FROM earful.points
            WHERE (source, comment_id) = (own.source, own.comment_id)
            AND {has_words if chosen.search else "true"}
        ), '') END FROM (
            SELECT source, comment_id, sum(cardinality(assigned)) OVER (ROWS UNBOUNDED PRECEDING)
                - cardinality(assigned) AS before
            FROM ({{own}}) AS latest
        ) AS own
    """
    words = Filter(search=chosen.search).where()
    found = connection.execute(compose(statement, own=own, words=words)).all()
    rows = [row for row in found[:SEARCHED] if row[2] is not None]
    sizes = np.array([len(row[2]) // VECTOR_WIDTH for row in rows], np.int64)
    owners, firsts = np.repeat(np.arange(len(rows)), sizes), sizes.cumsum() - sizes
    space = ThemeSet(np.mean([side_mean(connection, side) for side in SIDES], 0), [])
    similarity = space.similarity(matrix([row[2] for row in rows]), vector)
    # For each comment, the place of its closest point.
    best: dict[tuple[str, str], int] = {}
    for at in np.argsort(-similarity, kind="stable"):
        if len(best) == limit or similarity[at] < LEAST_SIMILARITY:
            break
        source, id, _ = rows[owners[at]]
        best.setdefault((source, id), at - firsts[owners[at]])
    comments = read_comments(connection, list(best))
    points = [comment.points[best[comment.source, comment.id]] for comment in comments]
    return Matches(comments, points, len(rows), len(found) > len(rows))
