"""The problems whose share of comments rose, in plain sentences."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from earful.insights.chance import Array, share_moved
from earful.insights.meaning_shift import MOST_COMMENTS, shifted_theme
from earful.insights.periods import first_moment
from earful.insights.rises import Rise, find_rises, rise_at
from earful.insights.segments import Segment, concentrations
from earful.insights.words import counted, link, moment_words, percent, period_words
from earful.storage.queries.filters import EARLIEST, Filter, Grain, day_of, midnight
from earful.storage.queries.model_versions import readers
from earful.storage.state import read_state
from earful.storage.themes.counts import theme_counts, theme_series
from earful.storage.themes.groups import READ
from earful.storage.themes.points import ShownPoint
from earful.storage.themes.quotes import theme_quotes

QUOTES = 2
# Where the user names no period, a rise may have begun as long ago as this.
LOOK_BACK = timedelta(weeks=12)
# A period up to this long is searched by the hour, and one with more days than this by the week.
BY_HOUR, MOST_DAYS = timedelta(2), 250


class ThemeChange(Struct):
    theme: str
    # None for a new problem that has no theme of its own yet.
    id: int | None
    sentence: str
    # From `since` to `until`.
    comments: int
    share: float
    previous_share: float
    since: datetime
    until: datetime
    # Whether the share has since gone back to the usual.
    is_over: bool
    segment: Segment | None
    quotes: list[ShownPoint]
    # The dashboard's query string that shows it.
    link: str


class Interval(NamedTuple):
    since: datetime
    until: datetime


class Risen(NamedTuple):
    theme: int
    span: Interval
    comments: int
    share: float
    previous_share: float


def _within(chosen: Filter, span: Interval) -> Filter:
    return replace(chosen, since=span.since, until=span.until)


def earlier_history(connection: Connection, chosen: Filter, earlier: Interval) -> list[Interval]:
    """The weeks before the earlier period, as far back as one model read them."""
    zone = read_state(connection).zone
    since = max(midnight(day_of(earlier.until - LOOK_BACK, zone), zone), EARLIEST)
    reads = [r for r in readers(connection, replace(chosen, since=since), "day") if r.model]
    if foreign := [read.start for read in reads if read.model != reads[-1].model]:
        since = midnight(max(foreign) + timedelta(1), zone)
    return [Interval(since, earlier.since)] if since < earlier.since else []


def _grain(connection: Connection, chosen: Filter, spans: list[Interval]) -> Grain:
    if max(span.until - span.since for span in spans) <= BY_HOUR:
        return "hour"
    days = {read.start for s in spans for read in readers(connection, _within(chosen, s), "day")}
    return "day" if len(days) <= MOST_DAYS else "week"


def _rise_by_meaning(
    connection: Connection,
    chosen: Filter,
    themes: list[int],
    table: Array,
    starts: dict[int, datetime],
) -> list[Rise]:
    """A rise that counts alone leave in doubt. The theme's own count must bear it out."""
    if not (found := shifted_theme(connection, chosen, themes, starts)):
        return []
    rise = rise_at(table[1:], table[0], *found)
    return [rise] if rise else []


def _count_table(
    connection: Connection, chosen: Filter, spans: list[Interval], themes: list[int]
) -> tuple[Array, list[tuple[int, datetime]]]:
    """Comments by theme (READ first), source and step, and each step's span and first moment."""
    zone, grain = read_state(connection).zone, _grain(connection, chosen, spans)
    series = [
        theme_series(connection, _within(chosen, span), grain, themes, by_source=True)
        for span in spans
    ]
    theme_at = {theme: at for at, theme in enumerate([READ, *themes])}
    sources = sorted({count.source for counts in series for count in counts}, key=str)
    source_at = {source: at for at, source in enumerate(sources)}
    tables, steps = [], []
    for at, (span, counts) in enumerate(zip(spans, series, strict=True)):
        step_at = {start: step for step, start in enumerate(sorted({c.start for c in counts}))}
        steps += [(at, max(first_moment(start, zone), span.since)) for start in step_at]
        table = np.zeros((len(theme_at), len(source_at), len(step_at)), int)
        table[
            [theme_at[count.theme] for count in counts],
            [source_at[count.source] for count in counts],
            [step_at[count.start] for count in counts],
        ] = [count.comments for count in counts]
        tables.append(table)
    return np.concatenate(tables, -1), steps


def rises_in(
    connection: Connection, chosen: Filter, spans: list[Interval], themes: list[int], in_order: bool
) -> Iterator[Risen]:
    """The last span is the period, and the one before it is the period to compare with.

    A rise may begin before the period only if the spans follow each other `in_order`.
    """
    table, steps = _count_table(connection, chosen, spans, themes)
    compared, period = (sum(at < len(spans) - back for at, _ in steps) for back in (2, 1))
    rises = find_rises(table[1:], table[0], period, compared, 1 if in_order else period)
    if not rises and in_order and themes and table[0].sum() <= MOST_COMMENTS:
        # The last week is tried as well, since a small product's period is often much longer.
        last_week = sum(moment < spans[-1].until - timedelta(7) for _, moment in steps)
        starts = {
            at: steps[at][1] for at in (period, max(period, last_week)) if 0 < at < len(steps)
        }
        whole = _within(chosen, Interval(spans[0].since, spans[-1].until))
        rises = _rise_by_meaning(connection, whole, themes, table, starts)
    for rise in rises:
        own = table[[rise.theme + 1, 0]]
        before = own[..., rise.baseline : rise.start].sum((1, 2)).tolist()
        during = own[..., rise.start : rise.stop].sum((1, 2)).tolist()
        until = steps[rise.stop][1] if rise.stop < len(steps) else spans[-1].until
        shares = during[0] / during[1], before[0] / max(before[1], 1)
        yield Risen(themes[rise.theme], Interval(steps[rise.start][1], until), during[0], *shares)


def rise_over(
    connection: Connection, chosen: Filter, theme: int, span: Interval, earlier: Interval
) -> Risen | None:
    """The theme's rise over a span that is known beforehand, such as that of an alert."""
    old, new = (theme_counts(connection, _within(chosen, each)) for each in (earlier, span))
    if share_moved(old[theme], old[READ], new[theme], new[READ]) <= 0:
        return None
    return Risen(theme, span, new[theme], new[theme] / new[READ], old[theme] / old[READ])


def describe_rise(
    connection: Connection, chosen: Filter, risen: Risen, name: str, end: datetime, now: datetime
) -> ThemeChange:
    """`end` is the end of the period, which a rise that is over does not reach."""
    zone, during = read_state(connection).zone, _within(chosen, risen.span)
    segments = concentrations(connection, during, risen.theme)
    segment = next((found for found in segments if found.kind != "rating"), None)
    since, until = risen.span
    when = f"since {moment_words(since, zone, now)}"
    if until < end:
        days = period_words(since, until, zone, now)
        when = f"from {days}" if " to " in days else f"on {days}"
    parts = [
        counted(risen.comments, "comment"),
        f"{percent(risen.share)} of all",
        f"up from {percent(risen.previous_share) if risen.previous_share else 'none'}",
        when,
        *([segment.phrase] if segment else []),
    ]
    return ThemeChange(
        name,
        risen.theme,
        f"{name}: {', '.join(parts)}.",
        risen.comments,
        risen.share,
        risen.previous_share,
        since,
        until,
        until < end,
        segment,
        theme_quotes(connection, during, risen.theme, QUOTES),
        link(theme=risen.theme, since=since, until=until < now and until),
    )
