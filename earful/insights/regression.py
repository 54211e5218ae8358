"""How much lower a rating is with each theme, other themes allowed for. Arrays in, no SQL."""

import numpy as np

from earful.insights.chance import Array

# A column with fewer rows on either side is too thin to estimate.
LEAST_ROWS = 8


def effects(present: Array, ratings: Array) -> tuple[Array, Array]:
    """The least-squares effect of each column of `present` on the rating, and its standard error.

    The error is infinite where the data cannot tell a column's effect, as when two themes always
    come together.
    """
    rows, columns = present.shape
    design = np.column_stack([present, np.ones(rows)])
    products = design.T @ design
    inverse = np.linalg.pinv(products, hermitian=True, rcond=1e-10)
    fitted = inverse @ (design.T @ ratings)
    squares = (ratings - design @ fitted) ** 2 * rows / max(rows - columns - 1, 1)
    # Some themes divide opinion more than others, so the robust variance counts if it is larger.
    robust = inverse @ (design.T * squares) @ design @ inverse
    errors = np.sqrt(np.maximum(robust.diagonal(), inverse.diagonal() * squares.mean()))
    counts = design.sum(0)
    known = np.isclose((inverse @ products).diagonal(), 1) & (rows > 2 * columns)
    known &= np.minimum(counts, rows - counts) >= LEAST_ROWS
    return fitted[:-1], np.where(known, np.maximum(errors, 1e-9), np.inf)[:-1]
