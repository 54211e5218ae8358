"""The rule for a burst: far more mentions than in the same hours of earlier days."""

from itertools import product
from typing import NamedTuple

import numpy as np

from earful.insights.chance import CLUMPING, Array

HISTORY_DAYS = 28
# A source is watched once it has this much history.
LEAST_DAYS, LEAST_COMMENTS = 2, 30
# A smaller count never raises an alert, so its history is not read.
LEAST_COUNT = 8


class Level(NamedTuple):
    """A count must be `times` the usual, and as unlikely by chance as e ** -surprise.

    Or, in place of the surprise, a sharp rise must explain it e ** odds times better than chance.
    """

    times: float
    surprise: float
    odds: float = np.inf


# A sharp rise is one to this many times the usual.
SHARP = 5
# By the hours that are looked back over. The short window is quick, and the long ones catch slow
# rises. The test on the odds lets a smaller count raise an alert in quiet hours, as at night.
RAISE = {1: Level(2.0, 15.0, 11.3), 6: Level(2.0, 17.0), 24: Level(2.0, 17.0)}
WINDOWS = tuple(RAISE)
# An incident goes on while it reaches this lower level, so one that wavers stays one incident.
HOLD = Level(1.5, 4.6)


def samples(hours: int) -> list[tuple[int, int]]:
    """Offsets in days and hours: the window itself, then the earlier ones that show the usual.

    One hour a day is too little to go on, so the hours before and after it count too.
    """
    aside = (-1, 0, 1) if hours == 1 else (0,)
    return [(0, 0), *product(range(1, HISTORY_DAYS + 1), aside)]


def day_levels(comments: Array) -> Array:
    """How busy each day's weekday is for a source, beside its other weekdays.

    `comments` has a count for each day, from yesterday back, or NaN. The result starts with today.
    It is 0 for a day that says nothing of what is usual, as when the source was not collected.
    """
    levels = np.ones(len(comments) + 1)
    known = np.nan_to_num(comments, nan=-1)
    if (known > 0).any():
        least = max(np.quantile(known[known > 0], 0.75) / 4, known[:2].mean() / 10)
        known[known < (least if least >= 5 else 0)] = -1
    usable = known >= 0
    if usable.sum() < LEAST_DAYS or known[usable].sum() < LEAST_COMMENTS:
        return 0 * levels
    for back in range(7):
        same = known[(back - 1) % 7 :: 7]
        # A weekday that has not been seen may be as busy as any that has.
        typical = np.median(same[same >= 0]) if (same >= 0).any() else known.max()
        # Adding 20 keeps a small source's ups and downs from being taken for a weekly rhythm.
        levels[back::7] = (typical + 20) / (np.median(known[usable]) + 20)
    levels = levels.clip(0.25, 2)
    levels[1:] *= usable
    return levels


def span_levels(days: Array, ends: Array) -> Array | None:
    """The level of each span, from the days back on which it starts and ends. The first is now.

    None where too few of them tell what is usual.
    """
    levels: Array = days[ends].mean(1) * days[ends].all(1)
    levels[0] = levels[0] or days[0]
    return levels if np.count_nonzero(levels[1:]) >= LEAST_DAYS else None


def usual(past: Array, levels: Array, hours: int) -> tuple[Array, Array]:
    """The mean and variance of today's count. The last axis of `past` has the earlier samples."""
    usable = levels[1:] > 0
    counts = past[..., usable] * (levels[0] / levels[1:][usable])
    taken = counts.shape[-1]
    days = taken * HISTORY_DAYS / len(samples(hours)[1:])
    # High counts are capped, so that an earlier incident does not raise the usual.
    high = np.quantile(counts, 0.8, axis=-1, keepdims=True)
    counts = np.minimum(counts, high + 3 * np.sqrt(CLUMPING * (high + 1)))
    mean = (counts.sum(-1) + 0.5) / taken
    # Allow for counts that swing more than chance would, and for more where the history is short.
    swing = np.maximum(counts.var(-1) - 2 * CLUMPING * mean, (0.6 * mean / days**2) ** 2)
    return mean, CLUMPING * mean * (1 + 1 / taken) + swing


def _rarity(count: Array, mean: Array, variance: Array) -> Array:
    """Minus the log of the chance of the count. A negative binomial, by Stirling's formula."""
    size = mean**2 / (variance - mean)
    deviance = count * np.log(count / mean) - (count + size) * np.log(
        (count + size) / (mean + size)
    )
    found: Array = deviance + np.log(2 * np.pi * count * (count + size) / size) / 2
    return found


def surprise(count: Array, mean: Array, variance: Array) -> Array:
    """Minus the log of the chance of such a count or more. The tail falls off like a series."""
    count, size = np.maximum(count, mean + 1), mean**2 / (variance - mean)
    falling = mean / (mean + size) * np.maximum((count + size) / (count + 1), 1)
    found: Array = _rarity(count, mean, variance) + np.log1p(-falling)
    return found


def odds(count: Array, mean: Array, variance: Array) -> Array:
    """The log of how much likelier the count is after a sharp rise than without one."""
    count = np.maximum(count, 1)
    found: Array = _rarity(count, mean, variance) - _rarity(count, SHARP * mean, SHARP * variance)
    return found


def reaches(level: Level, count: Array, mean: Array, variance: Array) -> Array:
    found: Array = (count >= level.times * mean) & (
        (surprise(count, mean, variance) >= level.surprise)
        | (odds(count, mean, variance) >= level.odds)
    )
    return found
