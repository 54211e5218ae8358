"""Groups points by their directions, into as many groups as the data bears."""

import numpy as np

from earful.themes.space import NO_THEME, Array, direction, nearest

# Ward's method takes memory by the square of the points. More points only refine its groups.
LINKED_POINTS = 4000
ROUNDS = 3
# Groups whose centres are more similar than this say the same thing.
SAME_THEME = 0.75
# The first cut makes this many groups for each square root of the number of points.
GROUPS_PER_ROOT = 0.7
MOST_GROUPS = 200
SMALLEST_GROUP = 3


def centres_of(units: Array, groups: Array) -> Array:
    """The mean of each group that has points, in the order of their numbers."""
    means = [units[groups == group].mean(0) for group in np.unique(groups[groups != NO_THEME])]
    return np.array(means, np.float32).reshape(-1, units.shape[1])


def refined(units: Array, mean: Array, centres: Array) -> Array:
    """Each point's group, after moving the centres to the points that are near them."""
    points = direction(units, mean)
    for _ in range(ROUNDS):
        centres = centres_of(units, nearest(points, direction(centres, mean))[0])
    return nearest(points, direction(centres, mean))[0]


def cut(units: Array, mean: Array, count: int) -> Array:
    """Each point's group, of at most `count`. A point far from them all has `NO_THEME`."""
    from scipy.cluster.hierarchy import fcluster, ward  # slow to import, and seldom needed

    linked = units[:: -(-len(units) // LINKED_POINTS)]
    groups = fcluster(ward(direction(linked, mean)), count, "maxclust")
    return refined(units, mean, centres_of(linked, groups))


def _joined(units: Array, mean: Array, groups: Array) -> Array:
    """The centres that remain when the most similar two are joined, again and again."""
    centres, sizes = centres_of(units, groups), np.unique_counts(groups[groups != NO_THEME]).counts
    while len(centres) > 1:
        directions = direction(centres, mean)
        similarities = np.triu(directions @ directions.T, 1)
        pair = list(np.unravel_index(similarities.argmax(), similarities.shape))
        if similarities[*pair] < SAME_THEME:
            break
        centres[pair[0]] = np.average(centres[pair], 0, sizes[pair])
        sizes[pair[0]] = sizes[pair].sum()
        centres, sizes = np.delete(centres, pair[1], 0), np.delete(sizes, pair[1])
    return centres


def cluster(units: Array, mean: Array) -> Array:
    """The centres of the themes in these points."""
    if len(units) < SMALLEST_GROUP:
        return units[:0]
    count = min(round(GROUPS_PER_ROOT * len(units) ** 0.5), MOST_GROUPS)
    groups = refined(units, mean, _joined(units, mean, cut(units, mean, count)))
    sizes = np.unique_counts(groups[groups != NO_THEME]).counts
    centres: Array = centres_of(units, groups)[sizes >= SMALLEST_GROUP]
    return centres
