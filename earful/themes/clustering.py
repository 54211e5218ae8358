"""Groups points by their directions, into as many groups as the data bears."""

import numpy as np

from earful.themes.space import NO_THEME, Array, direction, nearest

# Ward's method takes memory by the square of the points. More points only refine its groups.
LINKED_POINTS = 4000
ROUNDS = 3
# Groups whose centres are more similar than this say the same thing.
SAME_THEME = 0.77
# The first cut makes this many groups for each square root of the number of points.
GROUPS_PER_ROOT = 0.6
FEWEST_GROUPS, MOST_GROUPS = 20, 200
# With few points there are fewer groups still, so that each has about this many.
POINTS_PER_GROUP = 10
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
    """The groups that remain when the most similar two are joined, again and again."""
    points, groups = direction(units, mean), groups.copy()
    numbers, sizes = np.unique_counts(groups[groups != NO_THEME])
    sums = centres_of(points, groups) * sizes[:, None]
    while len(numbers) > 1:
        # A small group's centre is noisy, which makes it seem unlike any other. Its length without
        # each point's product with itself is free of that noise.
        pairs = (sums**2).sum(1) - sizes
        lengths = np.where(sizes > 1, pairs * sizes / np.maximum(sizes - 1, 1), 1).clip(1e-3) ** 0.5
        similarities = np.triu(sums @ sums.T / np.outer(lengths, lengths), 1)
        one, other = np.unravel_index(similarities.argmax(), similarities.shape)
        if similarities[one, other] < SAME_THEME:
            break
        groups[groups == numbers[other]] = numbers[one]
        sums[one], sizes[one] = sums[one] + sums[other], sizes[one] + sizes[other]
        numbers, sums, sizes = (np.delete(each, other, 0) for each in (numbers, sums, sizes))
    return groups


def cluster(units: Array, mean: Array) -> Array:
    """The centres of the themes in these points."""
    if len(units) < SMALLEST_GROUP:
        return units[:0]
    fewest = min(FEWEST_GROUPS, len(units) / POINTS_PER_GROUP)
    count = round(min(max(GROUPS_PER_ROOT * len(units) ** 0.5, fewest), MOST_GROUPS))
    groups = _joined(units, mean, cut(units, mean, count))
    groups = refined(units, mean, centres_of(units, groups))
    sizes = np.unique_counts(groups[groups != NO_THEME]).counts
    centres: Array = centres_of(units, groups)[sizes >= SMALLEST_GROUP]
    return centres
