"""Gathers the numbers of the overview and of a theme's page."""

from datetime import date, datetime

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from earful.insights.chance import share_moved
from earful.insights.overview import MOST_SEARCHED, Stars
from earful.insights.periods import (
    chart_span,
    first_moment,
    grain_for,
    is_incomplete,
    period_before,
    steps,
)
from earful.insights.theme_list import ShareChange, ShareChanges, share_changes
from earful.storage.queries.filters import Filter, Grain
from earful.storage.queries.volume import Volume, Volumes, comments_around, volumes
from earful.storage.state import read_state
from earful.storage.themes.catalog import ThemeInfo, find_theme, is_recounting, theme_status
from earful.storage.themes.counts import (
    Headlines,
    RankedTheme,
    ranked_themes,
    theme_counts,
    theme_trend,
)
from earful.storage.themes.groups import READ


class BoardPeriod(Struct):
    since: datetime
    until: datetime
    comments: int
    not_scored: int
    rated: int
    rating: float | None
    # The comments that were read for points. Every share is a share of these.
    read: int
    complaining: int
    leaving: int
    vague: int
    no_theme: int


class BoardStep(Struct):
    start: datetime
    comments: int
    rated: int
    rating: float | None
    read: int
    complaining: int
    leaving: int


class Bounds(Struct):
    since: datetime | None
    until: datetime | None


class Compared(Struct):
    current: Bounds
    previous: Bounds


class Board(Struct):
    current: BoardPeriod
    previous: BoardPeriod | None
    # The data starts after `previous` does. Shares can be compared with it, counts cannot.
    previous_incomplete: bool
    # For "complaining" and "leaving": 1 for a rise beyond chance, -1 for a fall, or 0.
    moved: dict[str, int]
    # By theme id. Under "all time" they are those of the latest stretch, which `compared` names.
    changes: dict[int, ShareChange]
    compared: Compared | None
    problems: list[RankedTheme]
    requests: list[RankedTheme]
    praise: list[RankedTheme]
    grain: Grain
    steps: list[BoardStep]
    ratings: list[Stars]
    # The sources' ratings may be on different scales, so their mean says nothing.
    mixed_scales: bool
    # How many themes there are, under any filter.
    themes: int
    recounting: bool
    # Comments that were stored before there were themes, and need `earful rescore`.
    without_points: int
    # There were too many comments to search, so the counts are of them all.
    search_left_out: bool


class ThemePeriod(Struct):
    since: datetime
    until: datetime
    comments: int
    read: int


class ThemeStep(Struct):
    start: datetime
    comments: int
    read: int


class ThemePage(Struct):
    theme: ThemeInfo
    current: ThemePeriod
    change: ShareChange | None
    compared: Compared | None
    grain: Grain
    # They begin with the period before, if that ends where this one starts.
    steps: list[ThemeStep]
    recounting: bool
    search_left_out: bool


def countable(connection: Connection, chosen: Filter, now: datetime) -> Filter:
    """The filter without its search, where that would read too many comments for a live page."""
    if not chosen.search:
        return chosen
    before = period_before(chosen, read_state(connection).zone, now)
    spans = [chart_span(connection, period, now) for period in (chosen, before) if period]
    rows = sum(comments_around(connection, *span) for span in spans)
    return replace(chosen, search=None) if rows > MOST_SEARCHED else chosen


def _period(since: datetime, until: datetime, volume: Volume, counts: Headlines) -> BoardPeriod:
    return BoardPeriod(
        *(since, until, volume.comments, volume.not_scored, volume.rated, volume.rating),
        *(counts.comments, counts.complaining, counts.leaving, counts.vague, counts.no_theme),
    )


def _headlines_moved(now: Headlines, before: Headlines | None) -> dict[str, int]:
    if not before:
        return {}
    return {
        "complaining": share_moved(
            before.complaining, before.comments, now.complaining, now.comments
        ),
        "leaving": share_moved(before.leaving, before.comments, now.leaving, now.comments),
    }


def _compared(changes: ShareChanges) -> Compared | None:
    if not changes.compared:
        return None
    earlier, later = changes.compared
    return Compared(Bounds(later.since, later.until), Bounds(earlier.since, earlier.until))


def _has_mixed_scales(volume: Volumes) -> bool:
    rated_sources = sum(source.rated > 0 for source in volume.source.values())
    return rated_sources > 1 and not set(volume.stars) <= {1, 2, 3, 4, 5}


def board(connection: Connection, asked: Filter, now: datetime, limit: int) -> Board:
    chosen = countable(connection, asked, now)
    zone, status = read_state(connection).zone, theme_status(connection)
    span = chart_span(connection, chosen, now)
    grain, before = grain_for(*span), period_before(chosen, zone, now)
    volume = volumes(connection, chosen, grain, ("start", "source", "stars"))
    starts = sorted({*steps(*span, grain, zone), *volume.start})
    ranking = ranked_themes(connection, chosen, before, grain, limit, starts=starts)
    changes, previous = share_changes(connection, chosen, now), None
    if ranking.before and before and before.since and before.until:
        earlier = volumes(connection, before, "day", ("source",)).total
        previous = _period(before.since, before.until, earlier, ranking.before)

    def step(start: date, *counts: int) -> BoardStep:
        own = volume.start.get(start, Volume())
        return BoardStep(first_moment(start, zone), own.comments, own.rated, own.rating, *counts)

    return Board(
        current=_period(*span, volume.total, ranking.headlines),
        previous=previous,
        previous_incomplete=bool(before and is_incomplete(connection, before, chosen)),
        moved=_headlines_moved(ranking.headlines, ranking.before),
        changes=changes.themes,
        compared=_compared(changes),
        problems=ranking.problems,
        requests=ranking.requests,
        praise=ranking.praise,
        grain=grain,
        steps=list(map(step, starts, ranking.read, ranking.complaining, ranking.leaving)),
        ratings=[Stars(stars, own.rated) for stars, own in sorted(volume.stars.items())],
        mixed_scales=_has_mixed_scales(volume),
        themes=status.themes,
        recounting=status.recounting,
        without_points=status.without_points,
        search_left_out=chosen.search != asked.search,
    )


def theme_page(connection: Connection, asked: Filter, now: datetime) -> ThemePage:
    zone, theme = read_state(connection).zone, find_theme(connection, asked.theme or "")
    chosen = countable(connection, replace(asked, theme=None), now)
    since, until = chart_span(connection, chosen, now)
    grain, before = grain_for(since, until), period_before(chosen, zone, now)
    # The trends come first, since the counts can then be had without reading their rows again.
    trend, earlier = theme_trend(connection, chosen, theme.id, grain), []
    if before and before.until == since:
        earlier = theme_trend(connection, before, theme.id, grain)
    counts, changes = theme_counts(connection, chosen), share_changes(connection, chosen, now)
    current = ThemePeriod(since, until, counts[theme.id], counts[READ])
    if changes.compared and earlier:
        since, trend = changes.compared[0].since or since, earlier + trend
    chart = {
        start: ThemeStep(first_moment(start, zone), 0, 0)
        for start in steps(since, until, grain, zone)
    }
    # The two periods may share a step.
    for step in trend:
        if shown := chart.get(step.start):
            shown.comments += step.comments
            shown.read += step.read
    return ThemePage(
        theme=theme,
        current=current,
        change=changes.themes.get(theme.id),
        compared=_compared(changes),
        grain=grain,
        steps=list(chart.values()),
        recounting=is_recounting(connection),
        search_left_out=chosen.search != asked.search,
    )
