"""How near points are to each other, and to a set of themes.

One product's points share much of their direction, so every comparison is made after subtracting
their mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earful.types import VECTOR_WIDTH

Array = NDArray[Any]

# A point that is less similar than this to every centre has no theme.
LEAST_SIMILARITY = 0.45
NO_THEME = -1
# Directions are rounded to multiples of one over this. Float32 then adds their products exactly,
# so a point's theme depends neither on its batch nor on the machine.
GRID = 2048


def matrix(vectors: Sequence[bytes]) -> Array:
    return np.frombuffer(b"".join(vectors), np.int8).reshape(-1, VECTOR_WIDTH)


def unit(vectors: Array) -> Array:
    vectors = vectors.astype(np.float32)
    scaled: Array = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
    return scaled


def direction(centres: Array, mean: Array) -> Array:
    rounded: Array = np.rint(unit(centres - mean) * GRID) / GRID
    return rounded


def centred(vectors: Array, mean: Array) -> Array:
    return direction(unit(vectors), mean)


def nearest(points: Array, centres: Array) -> tuple[Array, Array]:
    """For each point, the row of the nearest centre or `NO_THEME`, and the similarity."""
    if not len(centres):
        return np.full(len(points), NO_THEME), np.zeros(len(points), np.float32)
    similarities = points @ centres.T
    rows = similarities.argmax(1)
    best = similarities[np.arange(len(rows)), rows]
    return np.where(best >= LEAST_SIMILARITY, rows, NO_THEME), best


@dataclass(frozen=True, eq=False)
class Theme:
    id: int | None
    name: str
    # Means of points' unit vectors. A point belongs to the theme that has the nearest centre.
    centres: Array
    # A user has shaped it, so finding themes again leaves it alone.
    fixed: bool = False
    # The row whose quote became the name, when the name is new and is a customer's words.
    named_by: int | None = None


@dataclass(frozen=True, eq=False)
class ThemeSet:
    mean: Array
    themes: list[Theme]

    def assign(self, vectors: Array) -> tuple[Array, Array]:
        """For each point, its theme's place in `themes` or -1, and its similarity to that."""
        centres = np.vstack([np.empty((0, VECTOR_WIDTH)), *(t.centres for t in self.themes)])
        owners = [at for at, theme in enumerate(self.themes) for _ in theme.centres]
        rows, similarity = nearest(centred(vectors, self.mean), direction(centres, self.mean))
        return np.array([*owners, NO_THEME])[rows], similarity

    def similarity(self, vectors: Array, query: bytes) -> Array:
        similarity: Array = centred(vectors, self.mean) @ centred(matrix([query]), self.mean)[0]
        return similarity
