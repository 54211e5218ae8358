"""Whether the later comments lie nearer in meaning to some theme than the earlier ones.

A count takes a point for one theme or not at all. Nearness also credits the points that went to a
neighbouring theme, and discounts those that barely belong, so it tells a rise from fewer comments.
"""

from datetime import datetime

import numpy as np
from sqlalchemy import Connection, select

from earful.insights.chance import Array, share
from earful.insights.rises import ALARMS
from earful.storage import tables
from earful.storage.queries.filters import Filter
from earful.storage.themes.catalog import Catalog, side_mean, to_floats
from earful.storage.themes.points import OF_SIDE, read_points
from earful.storage.themes.tables import comment_themes
from earful.themes.space import centred, direction

# Among more comments than this, counts are clear enough, and reading every vector is slow.
MOST_COMMENTS = 4000
# A point that is less similar to a theme than this says nothing about it.
UNRELATED = 0.3
SHUFFLES = 1000


def clearest_shift(nearness: Array, sources: Array, later: Array, alarms: float) -> int | None:
    """The row of `nearness` (theme, comment) that is highest in the `later` comments.

    None unless it beats every theme in all but `alarms` of the shufflings of `later`. Comments are
    compared and shuffled only within their source.
    """
    random, scores = np.random.default_rng(0), nearness.astype(np.float32)
    sums = np.zeros((len(scores), 1 + SHUFFLES), np.float32)
    variance = np.zeros(len(scores))
    for source in np.unique(sources):
        own, marks = scores[:, sources == source], later[sources == source].astype(np.float32)
        own -= own.mean(1, keepdims=True)
        shuffled = random.permuted(np.tile(marks, (SHUFFLES, 1)), axis=1)
        sums += own @ np.vstack([marks, shuffled]).T
        variance += (own**2).sum(1) * marks.var()
    moves = share(sums, np.sqrt(variance)[:, None])
    best = moves.max(0)
    return int(moves[:, 0].argmax()) if np.mean(best >= best[0]) < alarms else None


def shifted_theme(
    connection: Connection, chosen: Filter, themes: list[int], starts: dict[int, datetime]
) -> tuple[int, int] | None:
    """The place of a theme in `themes`, and the key of the time in `starts` from which it rose."""
    one = tables.comments.c
    statement = select(one.source, one.id, one.created_at, one.blanked_at)
    ordered = statement.where(chosen.where(), one.scored).order_by(one.source, one.id)
    comments = connection.execute(ordered.limit(2 * MOST_COMMENTS)).all()
    # Retention drops old vectors, which would make every theme seem to have come nearer.
    if not starts or any(comment.blanked_at for comment in comments):
        return None
    rows = select(comment_themes).where(chosen.where(comment_themes))
    points = read_points(connection, rows, OF_SIDE["problem"], None)
    places = {(comment.source, comment.id): at for at, comment in enumerate(comments)}
    if not points.shown or not points.keys() <= places.keys():
        return None
    catalog, mean = Catalog(connection), side_mean(connection, "problem")
    vectors, owners = centred(points.vectors, mean), [places[p.key] for p in points.shown]
    nearness = np.zeros((len(themes), len(comments)))
    for theme in catalog.open_themes("problem"):
        if (root := catalog.root(theme).id) in themes:
            similarity = (vectors @ direction(to_floats(theme.centres), mean).T).max(1)
            np.maximum.at(nearness[themes.index(root)], owners, similarity - UNRELATED)

    sources = np.array([comment.source for comment in comments])
    for key, start in sorted(starts.items(), reverse=True):
        later = np.array([comment.created_at >= start for comment in comments])
        found = clearest_shift(nearness, sources, later, ALARMS / len(starts))
        if found is not None:
            return found, key
    return None
