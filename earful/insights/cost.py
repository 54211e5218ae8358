"""What each problem costs in stars. Every source is fitted apart, since each has its own scale."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from earful.insights.chance import threshold
from earful.insights.regression import LEAST_ROWS, effects
from earful.storage.queries.filters import Filter
from earful.storage.queries.sample import Rated, rated_comments
from earful.storage.themes.catalog import list_themes
from earful.storage.themes.groups import NO_THEME

# Smaller themes than the largest this many are allowed for together, as one.
MOST_THEMES = 120

# Ratings on a scale other than five stars are in points.
Unit = Literal["stars", "points"]


class Cost(Struct):
    source: str
    unit: Unit
    # What the source's mean rating loses to the theme.
    stars: float
    # How much lower a rating is with the theme than without it, other themes allowed for.
    per_comment: float
    # The ratings with the theme that the estimate rests on.
    ratings: int
    text: str
    explanation: str


class _Estimate(NamedTuple):
    ratings: int
    theme: int
    source: str
    unit: Unit
    share: float
    drop: float
    error: float


def _estimates(comments: Sequence[Rated]) -> Iterator[_Estimate]:
    """For the themes of one source."""
    ratings = {comment.row: comment.rating for comment in comments}
    rows: dict[str, set[int]] = {row: set() for row in ratings}
    for comment in comments:
        # A vague verdict or a threat to leave follows from the problems, so it is no other cause.
        rows[comment.row].update(t for t in comment.themes if t > 0 or t == NO_THEME)
    counts = Counter(theme for themes in rows.values() for theme in themes)
    own = [theme for theme, count in counts.most_common(MOST_THEMES) if count >= LEAST_ROWS]
    columns = {theme: at for at, theme in enumerate(own)}
    present = np.zeros((len(rows), len(own) + 1))
    for at, themes in enumerate(rows.values()):
        present[at, [columns.get(theme, -1) for theme in themes]] = 1
    values = np.array(list(ratings.values()))
    unit: Unit = "stars" if values.min() > 0 and values.max() <= 5 else "points"
    for theme, effect, error in zip(own, *effects(present, values), strict=False):
        share = counts[theme] / len(rows)
        yield _Estimate(counts[theme], theme, comments[0].source, unit, share, -effect, error)


def _cost(found: _Estimate, names_source: bool) -> Cost:
    stars, drop = float(found.share * found.drop), float(found.drop)
    amount = f"{stars:.2f} {found.unit}" if stars >= 0.005 else f"under 0.01 {found.unit}"
    explanation = (
        f"In {found.source}, a comment with this problem rates {drop:.1f} {found.unit} lower, "
        f"allowing for what else it says. That takes {amount} off the mean rating."
    )
    text = f"{amount} in {found.source}" if names_source else amount
    return Cost(found.source, found.unit, stars, drop, found.ratings, text, explanation)


def clear_costs(comments: Sequence[Rated], problems: Collection[int]) -> dict[int, Cost]:
    """Each problem's cost in the source where it has the most ratings, if that is beyond chance."""
    by_source = defaultdict(list)
    for comment in comments:
        by_source[comment.source].append(comment)
    estimates = sorted(found for own in by_source.values() for found in _estimates(own))
    tested = {e.theme: e for e in estimates if e.theme in problems and np.isfinite(e.error)}
    return {
        theme: _cost(found, len(by_source) > 1)
        for theme, found in tested.items()
        if found.drop > threshold(len(tested)) * found.error
    }


def costs_in_stars(connection: Connection, chosen: Filter) -> dict[int, Cost]:
    """By theme. The filter's topic and theme are not used."""
    if chosen.ratings:  # among comments chosen by their rating, a theme's effect cannot be seen
        return {}
    problems = {theme.id for theme in list_themes(connection) if theme.side == "problem"}
    comments = rated_comments(connection, replace(chosen, topic=None, theme=None))
    return clear_costs(comments, problems)
