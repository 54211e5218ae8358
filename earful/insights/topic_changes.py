"""Splits the move in net between two periods over topics.

Net is the sum of each topic's share of the mentions times its own net. So a topic moves it in two
ways: its share changes (volume), or its own net changes (opinion). The parts add up to the whole
move. More talk of a topic lowers net only if that topic is liked less than the rest.
"""

from collections.abc import Collection
from datetime import datetime
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from earful.insights.chance import CLEAR, Array, count_move, net_move, net_of, threshold
from earful.insights.overview import Opinions, opinions
from earful.storage.queries.comments import ShownComment, typical_quotes
from earful.storage.queries.counts import Counts, counts_side_by_side
from earful.storage.queries.filters import Filter
from earful.types import POLARITIES

Reason = Literal[
    "new",
    "gone",
    "talked about more",
    "talked about less",
    "larger share",
    "smaller share",
    "liked more",
    "liked less",
    "burst of complaints",
]
QUOTES = 2
NEW_TOPICS = 5
# A topic with fewer mentions cannot stand out from noise. A new one is named from three.
TESTED_FROM = 8
NAMED_FROM = 3


class Side(Opinions):
    since: datetime
    until: datetime


class TopicChange(Struct):
    topic: str
    # Its part of the move in overall net: `from_volume + from_opinion`.
    part: float
    from_volume: float
    from_opinion: float
    # What moved by more than chance would, the weightier first.
    reasons: list[Reason]
    noise: bool
    before: Opinions
    after: Opinions
    quotes: list[ShownComment]


class NetChanges(Struct):
    before: Side
    after: Side
    # None if either period has no mentions. Otherwise `rest` plus every topic's `part`.
    change: float | None
    noise: bool
    summary: str
    topics: list[TopicChange] = []
    rest: float = 0.0
    other_topics: int = 0
    # The most mentioned of those that the earlier period does not have.
    new_topics: list[TopicChange] = []
    # More than one model scored the two periods. No topic then has a reason, and none is new.
    model_changed: bool = False


class Parts(NamedTuple):
    volume: Array
    opinion: Array


def split_move(before: Counts, after: Counts) -> Parts:
    """Both have a row for each topic, and at least one mention."""
    earlier, later = before.sum(1), after.sum(1)
    shares = earlier / earlier.sum(), later / later.sum()
    # A topic that one period lacks has no opinion to compare: all its part is from volume.
    old = np.where(earlier > 0, net_of(before), net_of(after))
    new = np.where(later > 0, net_of(after), old)
    overall = (net_of(before.sum(0)) + net_of(after.sum(0))) / 2
    volume = (shares[1] - shares[0]) * ((old + new) / 2 - overall)
    return Parts(volume, (shares[0] + shares[1]) / 2 * (new - old))


class Verdicts:
    """Which topics moved by more than chance, allowing for how many were looked at."""

    def __init__(self, before: Counts, after: Counts, later_time: float | None) -> None:
        """`later_time` is the later period's part of the time. Without it, only shares count."""
        self._earlier, self._later = earlier, later = before.sum(1), after.sum(1)
        tested = earlier + later >= TESTED_FROM
        # Each topic has two tests, each in two directions.
        clear = threshold(4 * max(1, tested.sum()))

        def beyond_chance(move: Array) -> Array:
            direction: Array = np.sign(move) * (tested & (abs(move) > clear))
            return direction

        later_mentions = later.sum() / (earlier.sum() + later.sum())
        share = count_move(earlier, later, later_mentions)
        self._count = count_move(earlier, later, later_time) if later_time else 0 * share
        # A surge elsewhere must not hide a topic that came from nothing.
        appeared = (earlier == 0) & (share > CLEAR)
        self._share = beyond_chance(np.where(appeared, np.maximum(share, self._count), share))
        self._opinion = beyond_chance(net_move(before, after))
        self.real = (self._share != 0) | (self._opinion != 0)

    def reasons(self, at: int, parts: Parts) -> list[Reason]:
        found: list[Reason] = []
        if not self._earlier[at] or not self._later[at]:
            return ["new" if self._later[at] else "gone"]
        if direction := self._share[at]:
            # A share also moves when it is the other topics that are talked about more, or less.
            if direction * self._count[at] > CLEAR:
                found.append("talked about more" if direction > 0 else "talked about less")
            else:
                found.append("larger share" if direction > 0 else "smaller share")
        if direction := self._opinion[at]:
            found.append("liked more" if direction > 0 else "liked less")
        return found if abs(parts.volume[at]) >= abs(parts.opinion[at]) else found[::-1]


def _summary(found: NetChanges) -> str:
    assert found.change is not None
    before, after = (f"{side.net:+z.2f}" for side in (found.before, found.after))
    moved = f"Net {'rose' if found.change > 0 else 'fell'} from {before} to {after}"
    if before == after:
        moved = f"Net stayed close to {after}"
    if found.model_changed:
        return (
            f"{moved}, but different models scored these comments, so that may not be opinion. "
            "`earful rescore` makes them comparable."
        )
    real = [topic for topic in found.topics if not topic.noise]
    if found.noise:
        beneath = f" Beneath it, {real[0].topic} did move." if real else ""
        return f"{moved}, which is within noise.{beneath}"
    if causes := [topic for topic in real if topic.part * found.change > 0]:
        lead = causes[0]
        # A topic's volume or opinion may push against the move, and is then not named as a cause.
        reasons = [
            reason
            for reason in lead.reasons
            if reason in ("new", "gone")
            or found.change * (lead.from_opinion if "liked" in reason else lead.from_volume) > 0
        ]
        return f"{moved}, led by {lead.topic}{': ' if reasons else ''}{' and '.join(reasons)}."
    return f"{moved}. No one topic stands out from noise."


def net_changes(
    connection: Connection,
    earlier: Filter,
    chosen: Filter,
    listed: int,
    comparable: bool,
    model_changed: bool,
    bursting: Collection[str],
) -> NetChanges:
    """Both filters have a start and an end. A topic in `bursting` has raised an alert."""
    since, until, end = earlier.since, earlier.until, chosen.until
    assert since and until and chosen.since and end
    names, (before, after) = counts_side_by_side(connection, [earlier, chosen])
    totals = before.sum(0), after.sum(0)
    sides = Side(*opinions(totals[0]), since, until), Side(*opinions(totals[1]), chosen.since, end)
    if sides[0].net is None or sides[1].net is None:
        which = "This period" if sides[1].net is None else "The earlier period"
        summary = f"{which} has no mentions, so nothing is compared."
        return NetChanges(*sides, None, True, summary, model_changed=model_changed)

    parts = split_move(before, after)
    whole = parts.volume + parts.opinion
    later_time = (end - chosen.since) / (end - chosen.since + (until - since))
    verdicts = Verdicts(before, after, later_time if comparable else None)
    # A burst of an hour may not show in a week, but it is no noise.
    bursts = np.array([name in bursting for name in names])
    real = (verdicts.real & (not model_changed)) | bursts

    def describe(at: int) -> TopicChange:
        name = names[at]
        # Quotes come from the side that grew the most or, if none did, from the one that shrank.
        growth = after[at] / totals[1].sum() - before[at] / totals[0].sum()
        side = int(growth.argmax() if growth.max() > 0 else growth.argmin())
        about = replace(chosen if after[at, side] else earlier, topic=name)
        reasons = [] if model_changed else verdicts.reasons(at, parts)
        if bursts[at] and not reasons:
            reasons = ["burst of complaints"]
        return TopicChange(
            name,
            float(whole[at]),
            float(parts.volume[at]),
            float(parts.opinion[at]),
            reasons,
            not real[at],
            Opinions(*opinions(before[at])),
            Opinions(*opinions(after[at])),
            typical_quotes(connection, about, POLARITIES[side], QUOTES),
        )

    order = np.lexsort((-abs(whole), ~real))
    described = {at: describe(at) for at in order[:listed].tolist()}
    # A topic is not new if only another model finds it, or if the data had hardly begun.
    unseen = np.where(before.any(1) | model_changed | (not comparable), 0, after.sum(1))
    newest = np.argsort(-unseen, kind="stable")[:NEW_TOPICS].tolist()
    found = NetChanges(
        *sides,
        change=sides[1].net - sides[0].net,
        noise=bool(abs(net_move(*totals)) < CLEAR),
        summary="",
        topics=list(described.values()),
        rest=float(whole[order[listed:]].sum()),
        other_topics=len(order[listed:]),
        new_topics=[described.get(at) or describe(at) for at in newest if unseen[at] >= NAMED_FROM],
        model_changed=model_changed,
    )
    return replace(found, summary=_summary(found))
