"""Typical quotes of a theme, and the finer points within it."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from sqlalchemy import Connection, func, select

from earful import themes as arrays
from earful.storage.queries.filters import Filter
from earful.storage.themes.catalog import SIDES, Catalog, side_mean
from earful.storage.themes.choosing import NEWEST_FIRST, chosen_rows
from earful.storage.themes.points import Points, ShownPoint, latest_points, read_points
from earful.storage.themes.saving import members_of
from earful.storage.themes.tables import comment_themes

# A list of themes takes each one's quote from a few of its comments among the latest.
LATEST = 10_000
FOR_A_LIST = 60
FOR_A_RARE_THEME = 3
FOR_A_PAGE = 1000
POINTS_PER_PART = 12
MOST_PARTS = 5


class FinerPoint(Struct):
    name: str
    # Of the theme's points that were looked at.
    share: float
    quote: ShownPoint


def _typical(points: Points, mean: arrays.space.Array, count: int) -> list[ShownPoint]:
    return points.only(arrays.typical(points.vectors, points.quotes, mean, count)).shown


def _mean_for(connection: Connection, points: Points) -> arrays.space.Array:
    praise = bool(points.shown) and points.shown[0].kind == "praise"
    return side_mean(connection, "praise" if praise else "problem")


def theme_quotes(
    connection: Connection, chosen: Filter, theme: int, count: int = 5
) -> list[ShownPoint]:
    """Typical of the latest points of a theme or group, and unlike each other."""
    points = latest_points(connection, chosen, theme, FOR_A_PAGE)
    return _typical(points, _mean_for(connection, points), count)


def one_quote_each(connection: Connection, chosen: Filter, themes: Sequence[int]) -> dict[int, str]:
    """As `theme_quotes` for many themes, but with one pass over the latest comments."""
    if not themes:
        return {}
    latest = select(comment_themes).where(chosen_rows(connection, chosen))
    rows = latest.order_by(*NEWEST_FIRST).limit(LATEST).subquery().c
    columns = ("source", "comment_id", "created_at", "assigned")
    votes = select(*rows[columns], func.unnest(rows.counted).label("wanted")).subquery().c
    # The hash spreads a theme's few over all the latest comments.
    order = (func.hashtextextended(votes.comment_id, 0), votes.source)
    rank = func.row_number().over(partition_by=votes.wanted, order_by=order).label("rank")
    ranked = select(*votes, rank).where(votes.wanted.in_(themes)).subquery()
    own = select(ranked).where(ranked.c.rank <= FOR_A_LIST)
    points = read_points(connection, own, "theme = wanted", None)
    places = defaultdict(list)
    for at, point in enumerate(points.shown):
        places[point.theme_id].append(at)
    known = Catalog(connection).themes
    means = {side: side_mean(connection, side) for side in SIDES}
    quotes = {}
    for theme in themes:
        its = points.only(places[theme])
        if not its.shown:
            its = latest_points(connection, chosen, theme, FOR_A_RARE_THEME)
        for point in _typical(its, means[known[theme].side], 1):
            quotes[theme] = point.quote
    return quotes


def finer_points(connection: Connection, chosen: Filter, theme: int) -> list[FinerPoint]:
    """What the theme's latest points would be split into, the largest first. None if too few."""
    points = latest_points(connection, chosen, theme, FOR_A_PAGE)
    if (parts := min(MOST_PARTS, len(points.shown) // POINTS_PER_PART)) < 2:
        return []
    mean, taken = _mean_for(connection, points), [points.shown[0].theme or ""]
    found = arrays.split(points.vectors, points.quotes, mean, parts, taken)
    finer = [
        FinerPoint(part.name, len(its.shown) / len(points.shown), _typical(its, mean, 1)[0])
        for part, its in zip(found, members_of(arrays.ThemeSet(mean, found), points), strict=True)
        if its.shown
    ]
    return sorted(finer, key=lambda point: -point.share) if len(finer) > 1 else []
