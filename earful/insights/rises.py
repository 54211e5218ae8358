"""Finds the themes whose share of comments rose beyond chance, and when. Arrays in, no SQL.

Counts have the shape (theme, source, step), and totals (source, step). A source is compared only
with its own past, so that adding a feed, or a change in the mix of feeds, is no rise.
"""

import math
from typing import NamedTuple

import numpy as np

from earful.insights.chance import FALSE_ALARMS, Array, count_move, share, share_move, threshold

# Counts are one of two tests for a rise, which share the false alarms. See `meaning_shift`.
ALARMS = FALSE_ALARMS / 2
# A rise has at least this many comments, and this many times the earlier share.
LEAST_COMMENTS, LEAST_RATIO = 5, 1.25
# A theme's own swings are averaged with those of all themes, which count as this many steps.
POOLED_STEPS = 20
# Swings are only estimated, and go further up than down, so this many times them are allowed for.
SWING_MARGIN = 1.5
# The period's first step is kept as the start unless another fits this much better, in deviance.
BETTER_FIT = 2.0

_erfc = np.vectorize(math.erfc, otypes=[float])


class Rise(NamedTuple):
    theme: int
    # It is compared with the steps from `baseline`, and lasts from `start` until before `stop`.
    baseline: int
    start: int
    stop: int
    # An upper bound on the chance of so clear a rise in a theme that is steady.
    chance: float
    standard_errors: float


def _tail(moves: Array) -> Array:
    chance: Array = _erfc(moves / math.sqrt(2)) / 2
    return chance


def _moves(counts: Array, totals: Array) -> Array:
    """For each theme and step, the move from all steps before it to the rest, in standard errors.

    Sources are combined as in the Mantel-Haenszel test.
    """
    whole = totals.sum(-1, keepdims=True)
    later = share(whole - totals.cumsum(-1) + totals, whole)
    found = counts.sum(-1, keepdims=True)
    # A source with comments on only one side of a step says nothing about that step.
    both_sides = (later > 0) & (later < 1)
    after = ((found - counts.cumsum(-1) + counts) * both_sides).sum(1)
    both = (found * both_sides).sum(1)
    later_part = share((found * later * both_sides).sum(1), both)
    variance = (found * (1 - share(found, whole)) * later * (1 - later)).sum(1)
    scale = share(variance, both * later_part * (1 - later_part))
    # The deviance overstates a rise from none, so none counts as a third of a comment.
    after = np.minimum(after, np.maximum(both - 1 / 3, 0))
    return count_move(both - after, after, later_part, np.where(scale > 0, scale, np.inf))


def _dispersion(counts: Array, totals: Array, starts: Array) -> Array:
    """How many times the variance of independent comments each theme had before its start."""
    earlier = np.arange(totals.shape[-1]) < starts[:, None, None]
    counts, exposed = counts * earlier, totals * earlier
    rates = share(counts.sum(-1, keepdims=True), exposed.sum(-1, keepdims=True))
    variance = (exposed * rates * (1 - rates)).sum(1)
    squares = share((counts - exposed * rates).sum(1) ** 2, variance).sum(-1)
    steps = (variance > 0).sum(-1)
    freedom, size = np.maximum(steps - 1, 0), share(variance.sum(-1), steps)
    # Swings grow with a theme's size, and the larger themes show them best. The median keeps one
    # theme's earlier incident from making all the others look noisy.
    swings = share(squares - freedom, freedom * size)[(freedom > 0) & (size >= np.median(size))]
    pooled = 1 + size * (max(np.median(swings), 0) if len(swings) else 0)
    own = (squares + POOLED_STEPS * pooled) / (freedom + POOLED_STEPS)
    dispersion: Array = 1 + SWING_MARGIN * (np.maximum(own, pooled) - 1)
    return dispersion


def _chance_of_best(best: Array, totals: Array, earliest: int) -> Array:
    """A bound on the chance of such a move at any step from `earliest` (Efron, 1997).

    Neighbouring steps give nearly the same test, so they count as less than one each.
    """
    by_step = totals.sum(0)
    passed = np.unique(share(by_step.cumsum() - by_step, by_step.sum())[earliest:])
    odds = share(passed, 1 - passed)[(passed > 0) & (passed < 1)]
    angles = np.arccos(np.sqrt(odds[:-1] / odds[1:]))
    best = np.maximum(best, 1)
    crossings = (1 - 2 * _tail(best[:, None] * angles / 2)).sum(1) / best
    chance: Array = _tail(best) + np.exp(-(best**2) / 2) / math.sqrt(2 * math.pi) * crossings
    return chance


def _rate(counts: Array, totals: Array, low: int, high: int) -> float:
    return float(share(counts[low:high].sum(), totals[low:high].sum()))


def _stop(counts: Array, totals: Array, start: int, usual: float) -> int:
    """The step at which the share clearly went back to the usual, or else the number of steps."""
    steps = len(totals)
    during, of_during = counts[start:].cumsum(), totals[start:].cumsum()
    falls = -share_move(during, of_during, during[-1] - during, of_during[-1] - of_during)
    stop = start + int(falls.argmax()) + 1
    is_over = _rate(counts, totals, stop, steps) <= 1.5 * usual
    return stop if is_over and falls.max() > threshold(steps - start) else steps


def find_rises(
    counts: Array, totals: Array, period: int, compared: int = 0, earliest: int = 1
) -> list[Rise]:
    """The rises that show in the period, which begins at step `period`. The clearest is first.

    The period is compared with the steps from `compared`, and with all steps before it. Every step
    from `earliest` is also tried as the start. The threshold allows for all these tests.
    """
    steps, tested = totals.shape[-1], np.flatnonzero(counts.sum((1, 2)) >= LEAST_COMMENTS)
    if not len(tested) or max(period, earliest) >= steps:
        return []
    counts, totals = counts[tested].astype(float), totals.astype(float)
    moves = {low: _moves(counts[..., low:], totals[:, low:]) for low in {0, compared}}
    scan = moves[0][:, earliest:]
    spread = np.sqrt(_dispersion(counts, totals, earliest + scan.argmax(1)))
    tests = [(low, _tail(moves[low][:, period - low] / spread)) for low in sorted(moves)]
    tests.append((0, _chance_of_best(scan.max(1) / spread, totals, earliest)))
    chances = len(tests) * np.array([chance for _, chance in tests])

    rises, by_step = [], totals.sum(0)
    for at in np.flatnonzero(chances.min(0) * len(tested) < ALARMS).tolist():
        low = tests[chances[:, at].argmin()][0]
        fits = np.pad(np.maximum(moves[low][at], 0), (low, 0)) / spread[at]
        start = earliest + int(fits[earliest:].argmax())
        if fits[start] ** 2 - fits[period] ** 2 < BETTER_FIT:
            start = period
        own = counts[at].sum(0)
        usual = _rate(own, by_step, low, start)
        stop = _stop(own, by_step, start, usual)
        in_period = _rate(own, by_step, max(start, period), stop)
        if own[start:stop].sum() >= LEAST_COMMENTS and in_period > LEAST_RATIO * usual:
            chance = float(chances[:, at].min())
            rises.append(Rise(int(tested[at]), low, start, stop, chance, float(fits[start])))
    # What began before both periods is old news, however clear it has become.
    return sorted(rises, key=lambda r: (r.start < compared, r.chance, -r.standard_errors))


def rise_at(counts: Array, totals: Array, theme: int, start: int) -> Rise | None:
    """The rise of a theme from a step, where other evidence chose both, so that it is one test."""
    counts, totals = counts.astype(float), totals.astype(float)
    spread = np.sqrt(_dispersion(counts, totals, np.full(len(counts), start)))[theme]
    move = float(_moves(counts[[theme]], totals)[0, start] / spread)
    own, by_step, steps = counts[theme].sum(0), totals.sum(0), totals.shape[-1]
    is_large = _rate(own, by_step, start, steps) > LEAST_RATIO * _rate(own, by_step, 0, start)
    if move > threshold(1) and is_large and own[start:].sum() >= LEAST_COMMENTS:
        return Rise(theme, 0, start, steps, float(_tail(np.array(move))), move)
    return None
