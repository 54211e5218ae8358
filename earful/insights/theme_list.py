"""The largest themes as a flat list, each with whether its share has moved beyond chance."""

from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import Struct
from sqlalchemy import Connection

from earful.insights.chance import share_moved
from earful.insights.periods import period_before, recent_period
from earful.storage.queries.filters import Filter
from earful.storage.state import read_state
from earful.storage.themes.catalog import ThemeKind, incomparable, is_recounting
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


class ShareChange(Struct):
    before: float
    after: float
    # 1 for a rise beyond chance, -1 for a fall, or 0.
    moved: int


class ShareChanges(NamedTuple):
    # By id, for each theme that either period has.
    themes: dict[int, ShareChange]
    # The earlier and the later period. None where there is nothing to compare.
    compared: tuple[Filter, Filter] | None


def share_changes(connection: Connection, chosen: Filter, now: datetime) -> ShareChanges:
    """If the filter has no start, the latest stretch is compared with the one before it."""
    later = chosen if chosen.since else recent_period(connection, chosen, now)[0]
    earlier = period_before(later, read_state(connection).zone, now)
    if not earlier or is_recounting(connection):
        return ShareChanges({}, None)
    before, after = theme_counts(connection, earlier), theme_counts(connection, later)
    if not (before[READ] and after[READ]):
        return ShareChanges({}, None)
    incomplete = incomparable(connection, earlier.since)
    ids = [theme for theme in before | after if theme > 0 and theme not in incomplete]

    def change(id: int) -> ShareChange:
        moved = share_moved(before[id], before[READ], after[id], after[READ], len(ids))
        return ShareChange(before[id] / before[READ], after[id] / after[READ], moved)

    return ShareChanges({id: change(id) for id in ids}, (earlier, later))


def list_largest(
    connection: Connection, chosen: Filter, now: datetime, limit: int | None = None
) -> ThemeList:
    """At most `limit` of each kind, each with its change as `share_changes` finds it."""
    ranking = ranked_themes(connection, chosen, limit=limit)
    rows = ranking.problems + ranking.requests + ranking.praise
    listed = [
        ListedTheme(r.theme, r.side, r.kind, r.comments, r.share, None, None, r.quote, r.id)
        for r in rows
    ]
    changes, compared = share_changes(connection, chosen, now) if listed else ({}, None)
    for row in listed:
        if found := changes.get(row.id):
            row.moved = DIRECTIONS.get(found.moved)
            row.change = found.after / found.before if found.before else None
    return ThemeList(listed, ranking.headlines, compared)
