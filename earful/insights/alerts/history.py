"""Counts the last hours, and says from earlier days what would be usual."""

from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from earful.insights.alerts import bursts
from earful.insights.alerts.bursts import HISTORY_DAYS, LEAST_COUNT
from earful.insights.chance import Array
from earful.storage.queries import activity
from earful.storage.queries.activity import Live, Span, Subject, Watched
from earful.storage.queries.filters import Filter, day_of, midnight
from earful.storage.queries.model_versions import readers
from earful.storage.queries.volume import first_days
from earful.storage.state import read_state
from earful.storage.themes.counts import theme_series

HOUR = timedelta(hours=1)
COMPLAINTS, MENTIONS = 0, 1
# A day shows what is usual only if other models read no more than this share of it.
FOREIGN = 0.05


class WindowCounts(NamedTuple):
    """One topic or theme in one window. Each array holds complaints, then all mentions."""

    observed: Array
    mean: Array
    variance: Array


class Window(NamedTuple):
    hours: int
    live: Live
    # The same hours of earlier days.
    earlier: list[Span]
    counts: dict[Subject, WindowCounts]


def days_back(span: Span, days: int, zone: tzinfo) -> Span:
    """The same hours by the clock, also where the clocks have changed since."""
    high = (span[1].astimezone(zone) - timedelta(days)).astimezone(UTC)
    return high - (span[1] - span[0]), high


class History:
    """Topics and themes have a history each, since old comments may lack points."""

    def __init__(self, connection: Connection, watched: list[Watched], now: datetime) -> None:
        self._connection, self._now, self._watched = connection, now, watched
        self._zone = read_state(connection).zone
        self._today = day_of(now, self._zone)
        self._models = {s.source: activity.newest_model(connection, s) for s in watched}
        days = HISTORY_DAYS + 2
        recent = Filter(since=midnight(self._today - timedelta(days), self._zone))
        # For each day back: all comments, those that another model read, and those read for points.
        comments: dict[str | None, Array] = defaultdict(lambda: np.zeros((3, days + 1)))
        for day, source, model, count in readers(connection, recent, "day"):
            if source in self._models and (back := (self._today - day).days) >= 0:
                is_foreign = model not in (None, self._models[source])
                comments[source][:2, back] += count, count * is_foreign
        for read in theme_series(connection, recent, "day", [], by_source=True):
            if read.source in comments and (back := (self._today - read.start).days) >= 0:
                comments[read.source][2, back] += read.comments
        # Whether the latest days are still being rescored by a new model.
        self.settling = False
        self._topic_days, self._theme_days = {}, {}
        for source, first in first_days(connection, None).items():
            if source not in comments:
                continue
            counts, foreign, with_points = comments[source]
            # A change of model is not a change of opinion, so another model's days are left out.
            left_out = foreign > FOREIGN * counts
            self.settling |= bool(left_out[: bursts.LEAST_DAYS + 1].any())
            left_out[max(0, (self._today - first).days) :] = True  # a first day is seldom whole
            self._topic_days[source] = bursts.day_levels(np.where(left_out, np.nan, counts)[1:])
            left_out |= (counts > 0) & (with_points == 0)
            self._theme_days[source] = bursts.day_levels(
                np.where(left_out, np.nan, with_points)[1:]
            )

    def is_enough(self, source: str) -> bool:
        return source in self._topic_days and bool(self._topic_days[source].any())

    def _levels(self, days: dict[str, Array], spans: list[Span]) -> dict[str, Array]:
        """For each source with enough history, the level of each span. The first ends now."""
        ends = np.array([[(self._today - day_of(at, self._zone)).days for at in s] for s in spans])
        levels = {source: bursts.span_levels(each, ends) for source, each in days.items()}
        return {source: each for source, each in levels.items() if each is not None}

    def window(
        self,
        hours: int,
        themes: Collection[int] | None,
        ended: dict[Subject, datetime],
        also: Collection[Subject],
    ) -> Window:
        """Counts these themes or, given None, topics: those with enough mentions, and `also`."""
        low, high = self._now - hours * HOUR, self._now
        earlier = [
            days_back((low + aside * HOUR, high + aside * HOUR), back, self._zone)
            for back, aside in bursts.samples(hours)[1:]
        ]
        days = self._topic_days if themes is None else self._theme_days
        levels = self._levels(days, [(low, high), *earlier])
        # History alerts nobody, but what was written within the hour is news however it came.
        starts = {s.source: min(s.since, high - HOUR) for s in self._watched if s.source in levels}
        window = Window(hours, Live((low, high), starts, self._models), earlier, {})
        recent = activity.recent_counts(self._connection, window.live, themes is not None, ended)
        counts = {
            subject: np.array(count)
            for subject, count in recent.items()
            if (themes is None or subject in themes)
            and (count[MENTIONS] >= LEAST_COUNT or subject in also)
        }
        if not counts:
            return window
        places = {subject: at for at, subject in enumerate(counts)}
        past = {source: np.zeros((len(counts), 2, len(earlier))) for source in levels}
        for back, source, subject, *count in activity.past_counts(
            self._connection, earlier, list(places)
        ):
            if source in past:
                past[source][places[subject], :, back] += count
        mean, variance = np.sum([bursts.usual(past[s], levels[s], hours) for s in levels], axis=0)
        window.counts.update(
            zip(counts, map(WindowCounts, counts.values(), mean, variance), strict=True)
        )
        return window
