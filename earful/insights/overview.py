"""All the numbers of the main page, for one filter."""

from collections.abc import Hashable, Sequence
from datetime import date, datetime, timedelta, tzinfo

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from earful.insights.chance import CLEAR, FEW, net_move
from earful.insights.periods import grain_for, is_incomplete, period_before, steps
from earful.storage.queries.filters import Filter, Grain, midnight
from earful.storage.queries.mentions import Counts, Mentions, Topics
from earful.storage.queries.model_versions import are_alike, model_changes, readers
from earful.storage.queries.volume import Volume, comments_around, extent, volumes
from earful.storage.state import read_state

SUBJECTS = 12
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


class Step(Totals):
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
    steps: list[Step]


class RankedTopic(Opinions):
    topic: str
    previous: Opinions | None
    # The count that it is ranked by, step by step, from the period before if that has comments.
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


def _summed(counts: Counts, keys: Sequence[Hashable], wanted: Sequence[Hashable]) -> Counts:
    """The rows of `counts` added up by key, in the order of `wanted`."""
    places = {key: at for at, key in enumerate(wanted)}
    sums = np.zeros((len(wanted) + 1, *counts.shape[1:]), np.int64)
    np.add.at(sums, np.array([places.get(key, -1) for key in keys], int), counts)
    return sums[:-1]


def _busiest(split: dict[str, Volume]) -> list[str]:
    return sorted(split, key=lambda name: (-split[name].comments, name))


class _Counted:
    """One period, read once and then added up each way."""

    def __init__(
        self,
        connection: Connection,
        topics: Topics,
        chosen: Filter,
        span: tuple[datetime, datetime],
        grain: Grain,
        zone: tzinfo,
    ) -> None:
        self.chosen, self._span, self._zone = chosen, span, zone
        self.volumes = volumes(connection, chosen, grain)
        self.subjects = _busiest(self.volumes.subject)[:SUBJECTS]
        self._mentions = Mentions(connection, topics, chosen, grain, self.subjects)
        self._starts = sorted({*steps(*span, grain, zone), *self.volumes.start})
        self.by_topic = self._mentions.by_topic()

    def follow(self, numbers: list[int], focus: int | None) -> None:
        """Counts these topics apart, and from now on reports `focus` alone, if given."""
        slots = self._mentions.by_slot(numbers)
        self._slots = slots.sum(1) if focus is None else slots[:, numbers.index(focus)]
        sums = _summed(slots, [slot.start for slot in self._mentions.slots], self._starts)
        self.trends = dict(zip(self._starts, sums, strict=True))
        self.total = self._slots.sum(0)

    def splits(self, by: str, names: list[str]) -> list[Breakdown]:
        sums = _summed(self._slots, [getattr(slot, by) for slot in self._mentions.slots], names)
        volume = getattr(self.volumes, by)
        return [
            Breakdown(*opinions(counts), volume[name].comments, volume[name].rating, name)
            for name, counts in zip(names, sums, strict=True)
        ]

    def _step(self, start: date, counts: Counts, model_changed: bool) -> Step:
        volume = self.volumes.start.get(start, Volume())
        moment = start if isinstance(start, datetime) else midnight(start, self._zone)
        return Step(*opinions(counts), volume.comments, volume.rating, moment, model_changed)

    def period(self, changes: set[date]) -> Period:
        slots, volume = self._mentions.slots, self.volumes.total
        sums = _summed(self._slots, [slot.start for slot in slots], self._starts)
        return Period(
            *opinions(self.total),
            volume.comments,
            volume.rating,
            *self._span,
            volume.not_scored,
            volume.comments - volume.not_scored - sum(slot.comments for slot in slots),
            list(map(self._step, self._starts, sums, (at in changes for at in self._starts))),
        )


def _span(connection: Connection, chosen: Filter, now: datetime) -> tuple[datetime, datetime]:
    """Where a period is open, the chart goes as far as the comments do, or up to now."""
    zone = read_state(connection).zone
    since = end = now
    if days := extent(connection, chosen):
        since, end = midnight(days[0], zone), midnight(days[1] + timedelta(1), zone)
    since = chosen.since or since
    until = chosen.until or (now if chosen.since else min(end, now))
    return min(since, until), until


def overview(connection: Connection, chosen: Filter, now: datetime, listed: int = 8) -> Overview:
    zone, topics = read_state(connection).zone, Topics(connection)
    span = _span(connection, chosen, now)
    grain, before = grain_for(*span), period_before(chosen, zone, now)
    rows = comments_around(connection, *span)
    if before and before.since and before.until:
        rows += comments_around(connection, before.since, before.until)
    if grain == "hour" and rows > MOST_BY_HOUR:
        grain = "day"
    if too_many := bool(chosen.search) and rows > MOST_SEARCHED:
        chosen, before = replace(chosen, search=None), before and replace(before, search=None)
    current, previous = _Counted(connection, topics, chosen, span, grain, zone), None
    if before and before.since and before.until:
        previous = _Counted(connection, topics, before, (before.since, before.until), grain, zone)
    periods = [period for period in (previous, current) if period]
    reads = []
    if len({model for period in periods for model in period.volumes.model_version}) > 1:
        reads = [read for period in periods for read in readers(connection, period.chosen, grain)]
    changes = model_changes(reads)

    praise, complaints = (topics.ranked(current.by_topic[:, at], listed) for at in (0, 1))
    focus = (topics.number(chosen.topic) or 0) if chosen.topic else None
    numbers = sorted({number for number, _ in praise + complaints} | {focus or 0})
    for period in periods:
        period.follow(numbers, focus)
    parts = [item for period in periods if period.volumes.start for item in period.trends.items()]
    starts = sorted({start for start, _ in parts})
    trends = _summed(
        np.array([counts for _, counts in parts], int), [at for at, _ in parts], starts
    )

    def ranking(ranked: list[tuple[int, str]], polarity: int) -> list[RankedTopic]:
        return [
            RankedTopic(
                *opinions(current.by_topic[number]),
                name,
                Opinions(*opinions(previous.by_topic[number])) if previous else None,
                trends[:, numbers.index(number), polarity].tolist(),
            )
            for number, name in ranked
        ]

    return Overview(
        topic=chosen.topic and topics.rules.shown(chosen.topic),
        search_left_out=too_many,
        topic_ignored=bool(chosen.topic) and not topics.rules.members(chosen.topic or ""),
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
        sources=current.splits("source", _busiest(current.volumes.source)),
        subjects=current.splits("subject", current.subjects),
        ratings=[Stars(stars, v.comments) for stars, v in sorted(current.volumes.stars.items())],
    )
