"""How far counts move by chance alone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# People answer each other, so counts vary more than independent ones would: by this factor.
CLUMPING = 1.5
# A net that rests on fewer mentions is marked wherever it is shown.
FEW = 20
# The standard errors that one move must exceed not to be noise: 5% of moves by chance do.
CLEAR = 1.96


def share(part: Array, whole: Array) -> Array:
    """0 where the whole is."""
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


def count_move(before: Array, after: Array, later_part: float) -> Array:
    """The move in a count, in standard errors, if `later_part` of it would fall after."""
    both = before + after
    deviance = sum(
        count * np.log(share(np.maximum(count, 1), both * part) + (both == 0))
        for count, part in ((before, 1 - later_part), (after, later_part))
    )
    size = np.sqrt(np.maximum(2 * deviance / CLUMPING, 0))
    move: Array = np.copysign(size, after - both * later_part)
    return move
