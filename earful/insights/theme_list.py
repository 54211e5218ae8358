"""The largest themes as a flat list, each with whether its share has moved beyond chance."""

from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import Struct
from sqlalchemy import Connection

from earful.insights.chance import share_moved
from earful.insights.periods import period_before, recent_period
from earful.storage.queries.filters import Filter
from earful.storage.state import read_state
from earful.storage.themes.catalog import ThemeKind
from earful.storage.themes.counts import Headlines, ranked_themes, theme_counts
from earful.storage.themes.groups import READ
from earful.types import Side

Direction = Literal["up", "down"]
DIRECTIONS: dict[int, Direction] = {1: "up", -1: "down"}


class ListedTheme(Struct):
    theme: str
    side: Side
    kind: ThemeKind
    comments: int
    share: float
    # The later share over the earlier one. None where there was no earlier one.
    change: float | None
    # None unless the change is beyond chance.
    moved: Direction | None
    quote: str | None
    id: int


class ThemeList(NamedTuple):
    # Problems, then requests, then praise, each with the largest first.
    themes: list[ListedTheme]
    headlines: Headlines
    # The earlier and the later period behind `change`.
    compared: tuple[Filter, Filter] | None


def list_largest(
    connection: Connection, chosen: Filter, now: datetime, limit: int | None = None
) -> ThemeList:
    """At most `limit` of each kind. If the filter has no start, the change is that of late."""
    ranking = ranked_themes(connection, chosen, limit=limit)
    later = chosen if chosen.since else recent_period(connection, chosen, now)[0]
    earlier = period_before(later, read_state(connection).zone, now)
    rows = ranking.problems + ranking.requests + ranking.praise
    listed = [
        ListedTheme(r.theme, r.side, r.kind, r.comments, r.share, None, None, r.quote, r.id)
        for r in rows
    ]
    if not earlier or not listed or ranking.recounting:
        return ThemeList(listed, ranking.headlines, None)
    before, after = theme_counts(connection, earlier), theme_counts(connection, later)
    if not (before[READ] and after[READ]):
        return ThemeList(listed, ranking.headlines, None)
    tested = sum(theme > 0 for theme in before | after)
    for row in listed:
        counts = before[row.id], before[READ], after[row.id], after[READ]
        row.moved = DIRECTIONS.get(share_moved(*counts, tested))
        if before[row.id]:
            row.change = (after[row.id] / after[READ]) / (before[row.id] / before[READ])
    return ThemeList(listed, ranking.headlines, (earlier, later))
