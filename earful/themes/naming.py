"""Names a group of points, with a phrase that earful knows or else in a customer's words."""

import re
from collections.abc import Collection, Sequence
from itertools import count as numbers

import numpy as np

from earful.themes.space import Array, centred, unit

LONGEST_NAME = 60


def _tidied(quote: str) -> str:
    words = " ".join(re.sub(r"@\w+|https?://\S+", "", quote).split()).strip(".,;:!- ")
    return (words[:1].upper() + words[1:])[:LONGEST_NAME] or "Unnamed"


def _centrality(vectors: Array, mean: Array) -> tuple[Array, Array]:
    points = centred(vectors, mean)
    return points, points @ unit(points.mean(0))


def name(
    vectors: Array, quotes: Sequence[str], mean: Array, taken: Collection[str] = ()
) -> tuple[str, int | None]:
    """The name, and the row whose quote it is, if it is one."""
    lengths = np.array(list(map(len, quotes)))
    row = int((_centrality(vectors, mean)[1] - 0.004 * np.abs(lengths - 25)).argmax())
    used, words = {other.casefold() for other in taken}, _tidied(quotes[row])
    tries = (words if at == 1 else f"{words} ({at})" for at in numbers(1))
    return next(one for one in tries if one.casefold() not in used), row


def typical(vectors: Array, quotes: Sequence[str], mean: Array, count: int) -> list[int]:
    """The rows of quotes that are central, of a readable length, and unlike each other."""
    if not len(vectors):
        return []
    points, centrality = _centrality(vectors, mean)
    lengths = np.array(list(map(len, quotes)))
    merit = centrality - 0.005 * (np.maximum(35 - lengths, 0) + np.maximum(lengths - 90, 0))
    folded = np.array([_tidied(quote).casefold() for quote in quotes])
    chosen: list[int] = []
    likeness = np.zeros(len(points))
    while len(chosen) < count and np.isfinite(merit).any():
        row = int((merit - 0.5 * likeness).argmax())
        chosen.append(row)
        merit[folded == folded[row]] = -np.inf
        likeness = np.maximum(likeness, points @ points[row])
    return chosen
