"""Labelled points, which only earful's own JSON Lines format holds."""

from pathlib import Path

import msgspec

from earful.model.labels.files import read_rows
from earful.types import Kind

# The two gists that stand for a flag, and not for a meaning.
VAGUE, LEAVING = "overall", "leaving"


class LabelledPoint(msgspec.Struct):
    start: int
    end: int
    kind: Kind
    gist: str
    theme: str | None = None


class PointLabel(msgspec.Struct):
    text: str
    points: list[LabelledPoint] | None = None
    # A theme's name means one thing only within a product.
    product: str = ""


def read_points(path: Path) -> dict[str, PointLabel]:
    """By text, the lines that have `points`."""
    return {row.text: row for row in read_rows(path, PointLabel) if row.points is not None}
