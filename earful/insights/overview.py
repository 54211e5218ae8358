"""All the numbers of the main page, for one filter."""

from collections import defaultdict
from datetime import date, datetime
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from earful.insights.chance import CLEAR, FEW, net_move
from earful.insights.periods import (
    chart_span,
    first_moment,
    grain_for,
    is_incomplete,
    period_before,
    steps,
)
from earful.storage.queries.counts import Counts, top_topics
from earful.storage.queries.filters import Filter, Grain
from earful.storage.queries.model_versions import are_alike, model_changes, readers
from earful.storage.queries.volume import Volume, comments_around, volumes
from earful.storage.queries.votes import split_votes
from earful.storage.state import read_state
from earful.storage.topics.merges import Rules

SUBJECTS = 12
SPLITS = ("start", "source", "subject")
# Hours and searches are counted from single rows, up to this many comments in the two periods.
MOST_BY_HOUR, MOST_SEARCHED = 100_000, 60_000


class Opinions(Struct):
    positive: int
    negative: int
    neutral: int
    mentions: int
    # None without mentions.
    net: float | None


class Totals(Opinions):
    """Opinions are those on the chosen topic, if there is one. Comments are on any topic."""

    comments: int
    rating: float | None


class OpinionStep(Totals):
    start: datetime
    # Another model begins to score here.
    model_changed: bool


class Breakdown(Totals):
    name: str


class Period(Totals):
    since: datetime
    until: datetime
    not_scored: int
    without_aspects: int
    steps: list[OpinionStep]


class RankedTopic(Opinions):
    topic: str
    previous: Opinions | None
    # The count that it is ranked by, step by step, also in a period just before that has comments.
    trend: list[int]


class Stars(Struct):
    stars: float
    comments: int


class Overview(Struct):
    # The name that the chosen topic is counted under.
    topic: str | None
    # True where there were too many comments to search, so the counts are of them all.
    search_left_out: bool
    topic_ignored: bool
    grain: Grain
    # A net that rests on fewer mentions than this is not to be relied on.
    few: int
    current: Period
    previous: Period | None
    # The data starts after `previous` does. Shares and net can be compared with it, counts cannot.
    previous_incomplete: bool
    net_move_is_noise: bool
    # More than one model scored these periods, so a move may not be one of opinion.
    model_changed: bool
    complaints: list[RankedTopic]
    praise: list[RankedTopic]
    sources: list[Breakdown]
    subjects: list[Breakdown]
    ratings: list[Stars]


def opinions(counts: Counts) -> tuple[int, int, int, int, float | None]:
    good, bad, rest = counts.tolist()
    mentions = good + bad + rest
    return good, bad, rest, mentions, (good - bad) / mentions if mentions else None


def _busiest(split: dict[str, Volume]) -> list[str]:
    return sorted(split, key=lambda name: (-split[name].comments, name))


class _Counted:
    """One period: its comments, its opinions on `focus` or on all topics, and some topics'."""

    def __init__(
        self,
        connection: Connection,
        chosen: Filter,
        span: tuple[datetime, datetime],
        grain: Grain,
        listed: list[str],
        focus: str | None,
    ) -> None:
        self.chosen, self._span, self._zone = chosen, span, read_state(connection).zone
        self.volumes = volumes(connection, chosen, grain)
        self.starts = sorted({*steps(*span, grain, self._zone), *self.volumes.start})
        votes = split_votes(connection, chosen, grain, focus, listed)
        self._with_aspects = votes.comments
        self.by = {
            key: _add_up([row for row in votes.splits if getattr(row, key)], key) for key in SPLITS
        }
        self.total: Counts = sum(self.by["source"].values(), _nothing())
        self.by_topic = _add_up(votes.trends, "topic")
        self.trends = _add_up(votes.trends, "topic", "start")

    def breakdown(self, key: str, most: int | None = None) -> list[Breakdown]:
        volume, counts = getattr(self.volumes, key), self.by[key]
        return [
            Breakdown(*opinions(counts[name]), volume[name].comments, volume[name].rating, name)
            for name in _busiest(volume)[:most]
        ]

    def _step(self, start: date, model_changed: bool) -> OpinionStep:
        volume, counts = self.volumes.start.get(start, Volume()), self.by["start"][start]
        moment = first_moment(start, self._zone)
        return OpinionStep(*opinions(counts), volume.comments, volume.rating, moment, model_changed)

    def period(self, changes: set[date]) -> Period:
        volume = self.volumes.total
        return Period(
            *opinions(self.total),
            volume.comments,
            volume.rating,
            *self._span,
            volume.not_scored,
            volume.comments - volume.not_scored - self._with_aspects,
            [self._step(start, start in changes) for start in self.starts],
        )


def _nothing() -> Counts:
    return np.zeros(3, np.int64)


def _add_up(rows: list[Any], *keys: str) -> defaultdict[Any, Counts]:
    sums, key_of = defaultdict[Any, Counts](_nothing), attrgetter(*keys)
    for row in rows:
        sums[key_of(row)] += row.positive, row.negative, row.neutral
    return sums


def overview(connection: Connection, chosen: Filter, now: datetime, listed: int = 8) -> Overview:
    zone, rules = read_state(connection).zone, Rules(connection)
    span = chart_span(connection, chosen, now)
    before = period_before(chosen, zone, now)
    spans = [span]
    if before and before.since and before.until:
        spans.append((before.since, before.until))
    grain = grain_for(*max(spans, key=lambda each: each[1] - each[0]))
    rows = sum(comments_around(connection, *each) for each in spans)
    if grain == "hour" and rows > MOST_BY_HOUR:
        grain = "day"
    if too_many := bool(chosen.search) and rows > MOST_SEARCHED:
        chosen, before = replace(chosen, search=None), before and replace(before, search=None)
    praise, complaints = top_topics(connection, chosen, listed)
    ranked = sorted({*praise, *complaints})
    focus = rules.shown(chosen.topic) if chosen.topic else None
    current, previous = _Counted(connection, chosen, span, grain, ranked, focus), None
    if before:
        previous = _Counted(connection, before, spans[1], grain, ranked, focus)
    periods = [period for period in (previous, current) if period]
    reads = [read for period in periods for read in readers(connection, period.chosen, grain)]
    changes = model_changes(reads)

    # A trend runs on from the earlier period only where that leads straight into this one.
    charted = periods if before and before.until == span[0] else [current]
    starts = sorted({at for period in charted if period.volumes.start for at in period.starts})

    def ranking(names: list[str], polarity: int) -> list[RankedTopic]:
        return [
            RankedTopic(
                *opinions(current.by_topic[name]),
                name,
                Opinions(*opinions(previous.by_topic[name])) if previous else None,
                [int(sum(p.trends[name, at][polarity] for p in charted)) for at in starts],
            )
            for name in names
        ]

    return Overview(
        topic=focus,
        search_left_out=too_many,
        topic_ignored=bool(focus and rules.is_ignored(focus)),
        grain=grain,
        few=FEW,
        current=current.period(changes),
        previous=previous.period(changes) if previous else None,
        previous_incomplete=bool(before and is_incomplete(connection, before, chosen)),
        net_move_is_noise=not previous
        or bool(abs(net_move(previous.total, current.total)) < CLEAR),
        model_changed=not are_alike(reads),
        complaints=ranking(complaints, 1),
        praise=ranking(praise, 0),
        sources=current.breakdown("source"),
        subjects=current.breakdown("subject", SUBJECTS),
        ratings=[Stars(stars, v.rated) for stars, v in sorted(current.volumes.stars.items())],
    )
