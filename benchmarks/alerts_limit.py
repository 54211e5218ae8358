"""What an oracle catches that knows every true rate, for a given number of false alerts.

python -m benchmarks.alerts_limit [SEED] [MONTHS]

All 200 topics have 10 complaints an hour on average. Each minute the oracle weighs the last hour by
the exact odds of a fivefold rise against none, which is the most powerful test of that hour. Its
bar is set afterwards, on the very months that are counted.
"""

import sys
from collections.abc import Callable

import numpy as np

from earful.insights.chance import Array
from tests.support.alert_simulation import (
    DAY,
    MONTH,
    TOPICS,
    VARIANCE,
    draw,
    incidents,
    rhythm,
    running,
)

BUDGETS = (0.5, 2.0)
BARS = np.arange(7, 16, 0.05)
TRIALS = 20_000

Oracle = Callable[[Array, Array], Array]


def hourly(values: Array) -> Array:
    totals = running(np.atleast_2d(values))
    found: Array = totals[:, 60:] - totals[:, :-60]
    return found


def log_odds(counts: Array, means: Array) -> Array:
    size = np.broadcast_to(means / (VARIANCE - 1), counts.shape).ravel()
    odds, flat = -4 * size * np.log(VARIANCE), counts.ravel()
    left, step = np.flatnonzero(flat), 0
    while len(left):
        odds[left] += np.log((5 * size[left] + step) / (size[left] + step))
        step += 1
        left = left[flat[left] > step]
    found: Array = odds.reshape(counts.shape)
    return found


def by_the_hour(counts: Array, means: Array) -> Array:
    counts, means = hourly(counts), hourly(means)
    # Only to save time: a lower count has odds below every bar.
    return log_odds(counts * (counts > 2.2 * means + 6), means)


def by_the_minute(counts: Array, means: Array) -> Array:
    """It also knows that the simulation puts each clump of replies into a single minute."""
    return hourly(log_odds(counts, means))


def spread(random: np.random.Generator, counts: Array) -> Array:
    """The same complaints, each up to ten minutes later."""
    cells = np.repeat(np.arange(counts.size), counts.ravel())
    moved = np.bincount(cells + random.integers(11, size=len(cells)), minlength=counts.size)
    return moved[: counts.size].reshape(counts.shape)


def false_alerts(oracle: Oracle, seed: int, months: int, spreading: bool = False) -> Array:
    """A month's mean, for each of BARS."""
    random, found = np.random.default_rng(seed), np.zeros(len(BARS))
    for month in range(months):
        means = 10 / 60 * rhythm(MONTH, month)
        counts = draw(random, np.tile(means, (TOPICS, 1)))
        odds = oracle(spread(random, counts) if spreading else counts, means)
        topics, minutes = np.nonzero(odds >= BARS[0])
        odds = odds[topics, minutes]
        found += [incidents(topics[odds >= bar], minutes[odds >= bar]) for bar in BARS]
    return found / months


def peaks(oracle: Oracle, seed: int, exactly: bool) -> Array:
    """The highest odds in the first hour of each rise."""
    random = np.random.default_rng(seed)
    pace = rhythm(8, 0)[random.integers(7 * DAY, size=(TRIALS, 1)) + np.arange(119)]
    means = 10 / 60 * pace / (pace[:, [59]] if exactly else 1)
    found: Array = oracle(draw(random, means * np.where(np.arange(119) < 59, 1, 5)), means).max(1)
    return found


def main(seed: int = 1000, months: int = 30) -> None:
    for oracle in (by_the_hour, by_the_minute):
        wrong = false_alerts(oracle, seed, months)
        spoilt = false_alerts(oracle, seed, months // 3, spreading=True)
        rises = [peaks(oracle, seed, exactly) for exactly in (True, False)]
        for budget in BUDGETS:
            at = np.argmax(wrong <= budget)
            then, overall = ((found >= BARS[at]).mean() for found in rises)
            print(
                f"{oracle.__name__}, {wrong[at]:.2f} false alerts a month ({spoilt[at]:.1f} with "
                f"clumps spread over ten minutes): catches {then:.1%} of rises from 10 an hour at "
                f"that time, {overall:.1%} on average"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
