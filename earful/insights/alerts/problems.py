"""What a set of comments complains about, by the meaning of its points."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from earful import themes
from earful.insights.alerts.bursts import LEAST_COUNT
from earful.insights.alerts.history import COMPLAINTS, Window, WindowCounts
from earful.insights.chance import CLUMPING, Array
from earful.storage.queries import activity
from earful.storage.queries.activity import problem_points
from earful.storage.queries.filters import Filter
from earful.storage.themes.catalog import side_mean
from earful.storage.themes.groups import COMPLAINING
from earful.storage.themes.points import Points, latest_points
from earful.storage.write.versions import Key
from earful.themes.finding import CLOSE
from earful.themes.space import centred, unit

# The most comments that are read for their meaning: the latest, and those of earlier days.
LATEST, EARLIER = 600, 2500
# A theme stands for a problem if this share of its earlier points say the same. This many are read.
TYPICAL, COMPARED = 1 / 3, 200


class Problem(NamedTuple):
    """Points that say the same thing."""

    points: Points
    # What is subtracted from all vectors before they are compared.
    mean: Array

    @property
    def centre(self) -> Array:
        return unit(centred(self.points.vectors, self.mean).mean(0))

    @property
    def theme(self) -> int | None:
        """The theme that most of the points have, if there is one."""
        theme, count = Counter(p.theme_id for p in self.points.shown).most_common(1)[0]
        return theme if 2 * count > len(self.points.shown) else None

    def name(self) -> str:
        return themes.name(self.points.vectors, self.points.quotes, self.mean)[0]

    def comments_near(self, others: Points, similarity: float = CLOSE) -> set[Key]:
        near = centred(others.vectors, self.mean) @ self.centre >= similarity
        return others.only(np.flatnonzero(near)).keys()


def main_problem(
    connection: Connection, points: Points, theme: int | None = None
) -> Problem | None:
    """The points of `theme` or, without one, the largest group that says the same thing."""
    mean = side_mean(connection, "problem")
    if theme:
        rows = [at for at, point in enumerate(points.shown) if point.theme_id == theme]
    else:
        rows = themes.densest(points.vectors, mean).tolist()
    return Problem(points.only(rows), mean) if rows else None


def is_new_to_theme(connection: Connection, problem: Problem, theme: int, since: datetime) -> bool:
    """Whether the theme was about something else until the day before, and is only the nearest."""
    earlier = latest_points(connection, Filter(until=since - timedelta(1)), theme, COMPARED)
    if len(earlier.shown) < LEAST_COUNT:
        return False
    return len(problem.comments_near(earlier)) < TYPICAL * len(earlier.keys())


class Complaints:
    """The complaints of one window, in which a problem may show before it has a theme."""

    def __init__(self, connection: Connection, window: Window) -> None:
        self._connection, self._window = connection, window
        self.counts = window.counts.get(COMPLAINING)
        keys = activity.recent_comments(connection, window.live, COMPLAINING) if self.counts else []
        self._looked_at = len(keys[:LATEST])
        self.points = self._complaints(keys[:LATEST])
        self._earlier: tuple[int, Points] | None = None

    def _complaints(self, keys: Sequence[Key]) -> Points:
        points = problem_points(self._connection, keys)
        return points.only(at for at, p in enumerate(points.shown) if p.kind == "complaint")

    def groups(self, unthemed_only: bool) -> list[Problem]:
        """The largest group among the points without a theme, and then among all of them."""
        unthemed = [at for at, point in enumerate(self.points.shown) if point.theme_id is None]
        pools = [self.points.only(unthemed), *([] if unthemed_only else [self.points])]
        found = filter(None, (main_problem(self._connection, pool) for pool in pools))
        return [group for group in found if len(group.comments_near(self.points)) >= LEAST_COUNT]

    def count(self, problem: Problem) -> tuple[set[Key], WindowCounts] | None:
        """The comments that have the problem, and their count beside the usual.

        The usual is its share of the complaints in the same hours of earlier days, times the usual
        number of complaints.
        """
        if not self.counts or not (keys := problem.comments_near(self.points)):
            return None
        if not self._earlier:
            sources = list(self._window.live.starts)
            past = activity.past_complaints(
                self._connection, self._window.earlier, sources, EARLIER
            )
            self._earlier = len(past), self._complaints(past)
        if not self._earlier[0] and self.counts.mean[COMPLAINTS] >= 1:
            return None  # retention has left no earlier complaint to compare with
        hits = len(problem.comments_near(self._earlier[1])) + 0.5
        share = hits / (self._earlier[0] + 0.5)
        observed, usual, variance = (figure[COMPLAINTS] for figure in self.counts)
        mean, swing = share * usual, share**2 * max(variance - CLUMPING * usual, 0)
        figures = (
            observed * len(keys) / self._looked_at,
            mean,
            CLUMPING * mean + swing + mean**2 / hits,
        )
        return keys, WindowCounts(*(np.full(2, figure) for figure in figures))
