"""Points without a model, and a check of all that is derived from them."""

import re
import zlib
from functools import lru_cache

import numpy as np
from sqlalchemy import text

from earful.storage.themes.catalog import SIDES, Catalog
from earful.themes import matrix
from earful.types import VECTOR_WIDTH, Point

KINDS = {"+": "praise", "-": "complaint", "~": "request"}


def _direction(word):
    return np.random.default_rng(zlib.crc32(word.encode())).normal(size=VECTOR_WIDTH)


@lru_cache(10_000)
def vector_of(word):
    """Far for "crash" and "login", near for "login_code" and "login_link", nearest for "crash7"."""
    first, *finer = re.sub(r"\d", "", word.lower()).split("_")
    vector = _direction(first) + 0.33 * sum(map(_direction, finer)) + 0.2 * _direction(word)
    return np.rint(127 * vector / np.abs(vector).max()).astype(np.int8).tobytes()


def marked_points(comment):
    """Reads "+screen -crash ~darkmode" as a point of each kind. "-vague" and "-leaving" are so."""
    return [
        Point(*m.span(2), m[2], KINDS[m[1]], m[2] == "vague", m[2] == "leaving", vector_of(m[2]))
        for m in re.finditer(r"(?<!\S)([-+~])(\w+)", comment)
    ]


VOTES = """
    WITH marked AS (
        SELECT source, comment_id, points.kind, vague, leaving, theme,
            points.kind = 'complaint' AS complaint
        FROM earful.themed_points AS points
    ), votes AS (
        SELECT source, comment_id, 0 AS theme FROM earful.comment_themes
        UNION SELECT source, comment_id, theme FROM marked WHERE theme IS NOT NULL
        UNION SELECT source, comment_id, -1 FROM marked WHERE complaint
        UNION SELECT source, comment_id, -2 FROM marked WHERE leaving
        UNION SELECT source, comment_id, -3 FROM marked WHERE complaint GROUP BY 1, 2
            HAVING bool_and((vague OR leaving) AND theme IS NULL)
        UNION SELECT source, comment_id, -4 FROM marked
            WHERE complaint AND NOT vague AND NOT leaving AND theme IS NULL
    )
    SELECT {keys}, votes.source, theme, count(*) FROM earful.state, votes
    LEFT JOIN earful.comments ON (comments.source, id) = (votes.source, comment_id)
    GROUP BY {keys}, votes.source, theme
"""
TOTALS = {
    "SELECT day, subject, stars, source, theme, comments FROM earful.theme_totals": (
        "date(created_at AT TIME ZONE time_zone), coalesce(subject, ''), floor(rating + 0.5)"
    ),
    "SELECT day, source, theme, comments FROM earful.theme_days": (
        "date(created_at AT TIME ZONE time_zone)"
    ),
    "SELECT hour, source, theme, comments FROM earful.theme_hours": (
        "date_trunc('hour', created_at, time_zone)"
    ),
}
ASTRAY = """
    SELECT (
        SELECT count(*) FROM earful.comment_themes AS own
        LEFT JOIN earful.comments AS c ON (c.source, id) = (own.source, comment_id)
        WHERE (own.created_at, own.subject, own.rating, tag_hashes)
            IS DISTINCT FROM (c.created_at, c.subject, c.rating, earful.tag_hashes(tags))
    ) + (
        SELECT count(*) FROM earful.points
        LEFT JOIN earful.comments AS c ON (c.source, id) = (points.source, comment_id)
        WHERE id IS NULL OR (vector IS NULL) <> (blanked_at IS NOT NULL)
    )
"""


def assert_theme_totals_equal_recount(engine):
    with engine.connect().execution_options(isolation_level="REPEATABLE READ") as connection:
        for stored, keys in TOTALS.items():
            recounted = connection.execute(text(VOTES.format(keys=keys)))
            assert set(connection.execute(text(stored))) == set(recounted)
        assert connection.scalar(text(ASTRAY)) == 0


def assert_points_under_nearest_theme(engine):
    """But for those of comments in which a user moved one."""
    statement = """
        SELECT vector, theme FROM earful.themed_points
        WHERE (kind = 'praise') = :praise AND NOT vague AND NOT leaving AND vector IS NOT NULL
        AND (source, comment_id) NOT IN (
            SELECT source, comment_id FROM earful.theme_edits WHERE action = 'move'
        )
    """
    with engine.connect() as connection:
        catalog = Catalog(connection)
        for side in SIDES:
            points = connection.execute(text(statement), {"praise": side == "praise"}).all()
            roots = [*(catalog.root(theme).id for theme in catalog.open_themes(side)), None]
            nearest, _ = catalog.theme_set(side).assign(matrix([row.vector for row in points]))
            assert [row.theme for row in points] == [roots[at] for at in nearest]
