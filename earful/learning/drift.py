"""How far a retrained model's points, and their themes, are from those of the bundled model."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from earful.themes import find, matrix
from earful.types import Analysis, Point, Side

# Below these percentages, trends would show the change of model and not of opinion.
LEAST_POINTS_KEPT = 85
LEAST_THEMES_KEPT = 85


class Drift(NamedTuple):
    """Percentages: the F1 between the two models' points, and of those the share in one theme."""

    points_kept: float
    themes_kept: float

    @property
    def problem(self) -> str | None:
        for what, kept, least in (
            ("points", self.points_kept, LEAST_POINTS_KEPT),
            ("themes", self.themes_kept, LEAST_THEMES_KEPT),
        ):
            if kept < least:
                return (
                    f"The candidate's {what} have drifted: {int(kept)}% agree with those of the "
                    f"bundled model, and {least}% must."
                )
        return None


def is_same_span(one: Point, other: Point) -> bool:
    """Whether they share over half of the longer. So a point is the same as one other at most."""
    shared = min(one.end, other.end) - max(one.start, other.start)
    return 2 * shared > max(one.end - one.start, other.end - other.start)


def _pairs(before: list[Point], after: list[Point]) -> Iterator[tuple[Point, Point]]:
    for old in before:
        yield from ((old, new) for new in after if old.side == new.side and is_same_span(old, new))


def measure_drift(before: Sequence[Analysis | None], after: Sequence[Analysis | None]) -> Drift:
    """From two models' readings of the same texts."""
    texts = [
        (old.points, new.points) for old, new in zip(before, after, strict=True) if old and new
    ]
    pairs = [pair for old, new in texts for pair in _pairs(old, new)]
    total = sum(len(old) + len(new) for old, new in texts)
    same: list[bool] = []
    for side in get_args(Side):
        own = [pair for pair in pairs if pair[0].side == side and not pair[0].vague]
        was, now = (matrix([pair[model].vector for pair in own]) for model in (0, 1))
        themes = find(was, [old.quote for old, _ in own]).themes
        same += (themes.assign(was)[0] == themes.assign(now)[0]).tolist()
    return Drift(
        200 * len(pairs) / total if total else 100, 100 * sum(same) / len(same) if same else 100
    )
