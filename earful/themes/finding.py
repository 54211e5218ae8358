"""Finds the themes in a sample of points, and keeps the identity of those found before."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from earful.themes.clustering import SAME_THEME, centres_of, cluster, cut
from earful.themes.naming import name
from earful.themes.space import NO_THEME, Array, Theme, ThemeSet, centred, direction, nearest, unit

SAMPLE = 30_000
FEWEST_POINTS = 12
# A theme keeps its name while its old and new points agree this well, as an F1.
SAME_POINTS = 0.7
# Points this similar to each other, or to a user's description, say the same thing.
CLOSE = 0.6
LONGEST_MEAN = 0.5


class Found(NamedTuple):
    themes: ThemeSet
    # The known themes that turned out to be part of another, each with that other's id.
    merged: dict[int, int]


def find(
    vectors: Array,
    quotes: Sequence[str],
    known: ThemeSet | None = None,
    taken: Collection[str] = (),
) -> Found:
    """The themes of one side. No name is in `taken`, and new themes have no id."""
    if len(vectors) < FEWEST_POINTS:
        return Found(known or ThemeSet(np.zeros(vectors.shape[1], np.float32), []), {})
    # The same points must give the same themes in any order.
    order = np.array(sorted(range(len(quotes)), key=lambda at: (vectors[at].tobytes(), quotes[at])))
    vectors, quotes = vectors[order], [quotes[at] for at in order]
    units = unit(vectors)
    mean = _mean(units)
    old = known.themes if known else []
    before = ThemeSet(mean, old).assign(vectors)[0]
    # A theme without points in the sample stays too, since older points may still belong to it.
    kept = [at for at, theme in enumerate(old) if theme.fixed or not (before == at).any()]
    centres = cluster(units[~np.isin(before, kept)], mean)
    if kept:
        others = direction(np.vstack([old[at].centres for at in kept]), mean)
        centres = centres[nearest(direction(centres, mean), others)[1] < SAME_THEME]

    themes = [replace(old[at], named_by=None) for at in kept]
    themes += [Theme(None, "", centre[None]) for centre in centres]
    after = ThemeSet(mean, themes).assign(vectors)[0]
    merged = _inherit(old, before, themes, after, kept)
    themes = [
        theme if theme.named_by is None else replace(theme, named_by=int(order[theme.named_by]))
        for theme in _named(themes, after, vectors, quotes, mean, taken)
    ]
    return Found(ThemeSet(mean, themes), merged)


def _mean(units: Array) -> Array:
    """The points' mean, kept short: where all say one thing, it would take away that very thing."""
    mean: Array = units.mean(0)
    return mean * min(1, LONGEST_MEAN / max(float(np.linalg.norm(mean)), 1e-9))


def _inherit(
    old: list[Theme], before: Array, themes: list[Theme], after: Array, kept: list[int]
) -> dict[int, int]:
    """Gives each old id to the new theme that took most of its points. Returns the merges."""
    merged: dict[int, int] = {}
    waiting = {at for at in range(len(old)) if at not in kept}
    for (was, now), shared in Counter(
        zip(before.tolist(), after.tolist(), strict=True)
    ).most_common():
        if was not in waiting or now == NO_THEME:
            continue
        waiting.remove(was)
        old_id, heir = old[was].id, themes[now].id
        if heir is None:
            same = 2 * shared >= SAME_POINTS * ((before == was).sum() + (after == now).sum())
            themes[now] = replace(themes[now], id=old_id, name=old[was].name if same else "")
        elif old_id is not None:
            merged[old_id] = heir
    themes += [replace(old[at], named_by=None) for at in sorted(waiting)]
    return merged


def _named(
    themes: list[Theme],
    members: Array,
    vectors: Array,
    quotes: Sequence[str],
    mean: Array,
    taken: Collection[str],
) -> list[Theme]:
    """Names the unnamed themes, the largest first, and drops those that have no points."""
    themes, used = list(themes), [*taken, *(theme.name for theme in themes)]
    for at, _ in Counter(members[members != NO_THEME].tolist()).most_common():
        if not themes[at].name:
            rows = np.flatnonzero(members == at)
            words, row = name(vectors[rows], [quotes[row] for row in rows.tolist()], mean, used)
            named_by = None if row is None else int(rows[row])
            themes[at] = replace(themes[at], name=words, named_by=named_by)
            used.append(words)
    return [theme for theme in themes if theme.name]


def split(
    vectors: Array,
    quotes: Sequence[str],
    mean: Array,
    parts: int = 2,
    taken: Collection[str] = (),
) -> list[Theme]:
    """One theme's points as up to `parts` new themes."""
    if len(vectors) < 2:
        return []
    units = unit(vectors)
    themes = [
        Theme(None, "", centre[None]) for centre in centres_of(units, cut(units, mean, parts))
    ]
    return _named(themes, ThemeSet(mean, themes).assign(vectors)[0], vectors, quotes, mean, taken)


def describe(examples: Array, vectors: Array, themes: ThemeSet) -> Array:
    """The centre of a theme that a user describes: half their words, half the points near them."""
    wanted = unit(examples).mean(0, keepdims=True)
    close = centred(vectors, themes.mean) @ direction(wanted, themes.mean)[0] >= CLOSE
    centre: Array = (wanted + unit(vectors[close]).mean(0)) / 2 if close.any() else wanted
    return centre


def densest(vectors: Array, mean: Array) -> Array:
    """The rows of the largest group of points that say the same thing."""
    if not len(vectors):
        return np.empty(0, np.int64)
    points = centred(vectors, mean)
    seeds = points[:: -(-len(points) // 500)]
    group = points @ seeds[(seeds @ points.T >= CLOSE).sum(1).argmax()] >= CLOSE
    return np.flatnonzero(points @ unit(points[group].mean(0)) >= CLOSE)
