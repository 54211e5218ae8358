"""Applies the alert rules to what is stored: begins incidents, and ends them."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from statistics import median
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from earful.insights.alerts import bursts
from earful.insights.alerts.bursts import HISTORY_DAYS, HOLD, LEAST_COUNT, RAISE, WINDOWS
from earful.insights.chance import Array
from earful.storage import alerts
from earful.storage.alerts import Incident
from earful.storage.queries import activity
from earful.storage.queries.activity import Span, Watched
from earful.storage.queries.filters import Filter, day_of, midnight
from earful.storage.queries.model_versions import readers
from earful.storage.queries.volume import extent
from earful.storage.state import read_state
from earful.storage.topics.merges import Rules

HOUR, DAY = timedelta(hours=1), timedelta(1)
COMPLAINTS, MENTIONS = 0, 1
# A topic is new while it has fewer mentions than this from before the last day.
KNOWN_FROM = 5
# A day tells what is usual if another model read no more than this share of it.
FOREIGN = 0.05
# An incident is over after a calm as long as it lasted, within these bounds.
CALM = HOUR, 12 * HOUR
# A source is silent when the same hours of earlier days had this many comments.
MISSING = 20
COUNTED = 1000
LONGEST_SILENCE = timedelta(14)
# A source that delivered for less than this was loaded once, and is not expected to go on.
LIVE_FOR = timedelta(minutes=30)


class WindowCounts(NamedTuple):
    """One topic in one window. Each array holds complaints, then all mentions."""

    observed: Array
    mean: Array
    variance: Array


def _days_back(span: Span, days: int, zone: tzinfo) -> Span:
    """The same hours by the clock, also where the clock has changed since."""
    high = (span[1].astimezone(zone) - timedelta(days)).astimezone(UTC)
    return high - (span[1] - span[0]), high


class _History:
    """What earlier days say is usual."""

    def __init__(self, connection: Connection, watched: list[Watched], now: datetime) -> None:
        self._connection, self._now, self._watched = connection, now, watched
        self._zone = read_state(connection).zone
        self._today = day_of(now, self._zone)
        days = HISTORY_DAYS + 2
        self._models = {s.source: activity.newest_model(connection, s) for s in watched}
        # For each day back: all comments, and those that another model read.
        comments = {source: np.zeros((2, days + 1)) for source in self._models}
        first = midnight(self._today - timedelta(days), self._zone)
        for day, source, model, count in readers(connection, Filter(since=first), "day"):
            if source in comments and (back := (self._today - day).days) >= 0:
                comments[source][:, back] += (
                    count,
                    count * (model not in (None, self._models[source])),
                )
        self._levels = {}
        # Whether the latest days are still being brought to a new model.
        self.settling = False
        for source, (counts, foreign) in comments.items():
            if not counts.any() or not (known := extent(connection, Filter(source))):
                continue
            # A change of model is not a change of opinion, so another model's days say nothing.
            unlike = foreign > FOREIGN * counts
            self.settling |= bool(unlike[: bursts.LEAST_DAYS + 1].any())
            counts[unlike] = np.nan
            counts[max(0, (self._today - known[0]).days) :] = np.nan  # its first is seldom whole
            self._levels[source] = bursts.day_levels(counts[1:])

    def _levels_of(self, spans: list[Span]) -> dict[str, Array]:
        """For each source with enough history, the level of each span. The first ends now."""
        ends = np.array(
            [
                [(self._today - day_of(at, self._zone)).days for at in (low, high)]
                for low, high in spans
            ]
        )
        return {
            source: levels
            for source, days in self._levels.items()
            if (levels := bursts.span_levels(days, ends)) is not None
        }

    def read(
        self, hours: int, rules: Rules, ended: dict[str, datetime], also: set[str]
    ) -> dict[str, WindowCounts]:
        """The topics with enough mentions in the last `hours` to matter, and those in `also`."""
        window = self._now - hours * HOUR, self._now
        spans = [window] + [
            _days_back((window[0] + aside * HOUR, window[1] + aside * HOUR), back, self._zone)
            for back, aside in bursts.samples(hours)[1:]
        ]
        if not (levels := self._levels_of(spans)):
            return {}
        # History alerts nobody. What was written within the hour is news, however it came.
        starts = {
            source.source: min(source.since, self._now - HOUR)
            for source in self._watched
            if source.source in levels
        }
        counts = {
            topic: np.array(count)
            for topic, *count in activity.recent_counts(
                self._connection, window, starts, self._models, ended
            )
            if count[MENTIONS] >= LEAST_COUNT or topic in also
        }
        if not counts:
            return {}
        places = {member: at for at, topic in enumerate(counts) for member in rules.under(topic)}
        past = {source: np.zeros((len(counts), 2, len(spans) - 1)) for source in levels}
        for back, source, member, *count in activity.past_counts(
            self._connection, spans[1:], list(places)
        ):
            if source in past:
                past[source][places[member], :, back] += count
        mean, variance = np.sum([bursts.usual(past[s], levels[s], hours) for s in levels], axis=0)
        return dict(zip(counts, map(WindowCounts, counts.values(), mean, variance), strict=True))


def _rising(
    connection: Connection,
    rules: Rules,
    topic: str,
    hours: int,
    reading: WindowCounts,
    now: datetime,
) -> Incident | None:
    reached = bursts.reaches(RAISE[hours], *reading)
    is_new = (
        reached[MENTIONS]
        and activity.mentions_before(connection, rules.under(topic), now - DAY, KNOWN_FROM)
        < KNOWN_FROM
    )
    if not is_new and not reached[COMPLAINTS]:
        return None
    at = MENTIONS if is_new else COMPLAINTS
    numbers = int(reading.observed[at]), float(reading.mean[at])
    return Incident("new" if is_new else "burst", topic, None, hours, *numbers, now, now)


def _check_topics(
    connection: Connection,
    watched: list[Watched],
    known: list[Incident],
    now: datetime,
    destinations: Sequence[str],
) -> None:
    rules, history = Rules(connection), _History(connection, watched, now)
    # By today's names, so that a merge in the middle of an incident does not raise it again.
    named = [(rules.counted_as(found.topic), found) for found in known if found.topic]
    going = {topic for topic, found in named if not found.ended_at}
    ended = {topic: found.ended_at for topic, found in reversed(named) if found.ended_at}
    readings = {hours: history.read(hours, rules, ended, going) for hours in WINDOWS}

    for topic, found in named:
        if found.ended_at:
            continue
        reading = readings.get(found.hours, {}).get(topic)
        at = MENTIONS if found.kind == "new" else COMPLAINTS
        calm = min(max(found.seen_at - found.raised_at, CALM[0]), CALM[1])
        if history.settling:  # not seeing it is then no sign that it is over
            calm = CALM[1]
        if rules.is_ignored(topic):
            alerts.end(connection, found.id, now, ())
        elif reading and bursts.reaches(HOLD, *reading)[at]:
            alerts.still_going(connection, found.id, now)
        elif now - found.seen_at >= calm:
            alerts.end(connection, found.id, now, destinations)

    for hours in WINDOWS:
        for topic, reading in readings[hours].items():
            if topic not in going and (
                raised := _rising(connection, rules, topic, hours, reading, now)
            ):
                alerts.begin(connection, raised, destinations)
                going.add(topic)


def _silence(connection: Connection, source: Watched, now: datetime) -> Incident | None:
    gap = now - source.heard_at
    was_live = source.heard_at - source.since >= LIVE_FOR and source.newest > source.since - DAY
    if not (was_live and HOUR <= gap <= LONGEST_SILENCE):
        return None
    zone, days = read_state(connection).zone, math.ceil(gap / DAY)
    first = (extent(connection, Filter(source.source)) or [day_of(now, zone)])[0]

    def earlier(backs: range) -> list[int]:
        spans = [_days_back((source.heard_at, now), back, zone) for back in backs]
        spans = [span for span in spans if day_of(span[0], zone) > first]
        return activity.comments_within(connection, source.source, spans, COUNTED) if spans else []

    # The same weekday too, or a source that rests at weekends would be missed every Saturday.
    weeks = 7 * math.ceil(days / 7)
    counts = earlier(range(days, 8 * days, days)), earlier(range(weeks, 4 * weeks, weeks))
    if not counts[0] or (expected := min(median(found) for found in counts if found)) < MISSING:
        return None
    return Incident("silent", None, source.source, gap // HOUR, 0, expected, now, now)


def check_alerts(
    connection: Connection, now: datetime, destinations: Sequence[str] = (), silence: bool = True
) -> None:
    """One look at every rule. Repeating it, here or on another machine, changes nothing."""
    if not alerts.take_turn(connection):
        return
    watched = activity.watch_sources(connection, now)
    known = alerts.incidents(connection, now - max(WINDOWS) * HOUR)
    _check_topics(connection, watched, known, now, destinations)

    silent = {found.source: found for found in known if found.source and not found.ended_at}
    for source in watched:
        if found := silent.get(source.source):
            if source.heard_at > found.raised_at:
                alerts.end(connection, found.id, now, destinations)
        elif silence and (found := _silence(connection, source, now)):
            alerts.begin(connection, found, destinations)
