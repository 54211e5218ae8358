"""How far counts move by chance alone."""

from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# The noise threshold: how often chance alone may pass for a finding, in one answer.
FALSE_ALARMS = 0.05
# People reply to each other, so counts have this many times the variance of independent ones.
CLUMPING = 1.5
# A net that rests on fewer mentions is marked wherever it is shown.
FEW = 20


def threshold(tests: int) -> float:
    """The standard errors that a move must exceed, as one of so many one-sided tests."""
    return -NormalDist().inv_cdf(FALSE_ALARMS / max(tests, 1))


# For a single move, up or down.
CLEAR = threshold(2)


def share(part: Array, whole: Array) -> Array:
    """`part / whole`, or `part` where the whole is 0."""
    quotient: Array = part / np.where(whole, whole, 1)
    return quotient


def net_of(counts: Array) -> Array:
    """The last axis of `counts` holds positive, negative and neutral."""
    return share(counts[..., 0] - counts[..., 1], counts.sum(-1))


def net_move(before: Array, after: Array) -> Array:
    """The move in net, in standard errors."""
    both, earlier, later = before + after, before.sum(-1), after.sum(-1)
    spread = share(both[..., 0] + both[..., 1], earlier + later) - net_of(both) ** 2
    variance = CLUMPING * np.maximum(spread, 0) * share(earlier + later, 1.0 * earlier * later)
    return share(net_of(after) - net_of(before), np.sqrt(variance))


def count_move(
    before: Array, after: Array, later_part: Array | float, clumping: Array | float = CLUMPING
) -> Array:
    """The move in a count, in standard errors, if by chance `later_part` of it would come after.

    This is the signed root of the binomial deviance, which also holds for small counts.
    """
    both = before + after
    deviance = sum(
        count * np.log(np.where(count > 0, share(count, both * part), 1))
        for count, part in ((before, 1 - later_part), (after, later_part))
    )
    size = np.sqrt(np.maximum(2 * deviance / clumping, 0))
    move: Array = np.copysign(size, after - both * later_part)
    return move


def share_move(before: Any, of_before: Any, after: Any, of_after: Any) -> Array:
    """The move from one share of comments to another, in standard errors."""
    before, of_before, after, of_after = map(np.asarray, (before, of_before, after, of_after))
    later_part = share(of_after, of_before + of_after)
    within = count_move(before, after, later_part, 1)
    outside = count_move(of_before - before, of_after - after, later_part, 1)
    move: Array = np.copysign(np.hypot(within, outside), within)
    return move


def share_moved(before: int, of_before: int, after: int, of_after: int, tests: int = 1) -> int:
    """1 if a share rose beyond chance, -1 if it fell, else 0. `tests` shares are looked at."""
    move = float(share_move(before, of_before, after, of_after))
    return int(np.sign(move)) if abs(move) > threshold(2 * tests) else 0
