"""Finds and ranks the themes of points that are in memory, as an import does in the database."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, get_args

import numpy as np

from earful import themes as arrays
from earful.types import Point, Side

LISTED_IN_ORDER = ("complaint", "request", "praise")


class ThemeRow(NamedTuple):
    theme: str
    side: str
    kind: str
    comments: int
    share: float
    quote: str


def find_themes(
    comments: Sequence[Sequence[Point]],
) -> tuple[dict[tuple[int, int], str], list[ThemeRow]]:
    """The theme of each point that has one, by its comment and place, and the ranked themes."""
    assigned: dict[tuple[int, int], str] = {}
    ranked: list[ThemeRow] = []
    for side in get_args(Side):
        places = [
            (at, place)
            for at, points in enumerate(comments)
            for place, point in enumerate(points)
            if point.side == side and not (point.vague or point.leaving)
        ]
        points = [comments[at][place] for at, place in places]
        vectors = arrays.matrix([point.vector for point in points])
        drawn = np.sort(np.random.default_rng(0).permutation(len(points))[: arrays.SAMPLE])
        taken = [row.theme for row in ranked]
        found = arrays.find(vectors[drawn], [points[at].quote for at in drawn], None, taken).themes
        members = defaultdict(list)
        for at, theme in enumerate(found.assign(vectors)[0].tolist() if found.themes else ()):
            if theme >= 0:
                members[found.themes[theme].name].append(at)
        for name, rows in members.items():
            assigned |= {places[at]: name for at in rows}
            count = len({places[at][0] for at in rows})
            requests = sum(points[at].kind == "request" for at in rows)
            kind = "request" if 2 * requests > len(rows) else "complaint"
            quotes = [points[at].quote for at in rows]
            quote = quotes[arrays.typical(vectors[rows], quotes, found.mean, 1)[0]]
            kind = "praise" if side == "praise" else kind
            ranked.append(ThemeRow(name, side, kind, count, count / len(comments), quote))
    ranked.sort(key=lambda row: (LISTED_IN_ORDER.index(row.kind), -row.comments, row.theme))
    return assigned, ranked
