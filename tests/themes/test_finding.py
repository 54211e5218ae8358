"""Finding themes among made-up vectors, whose true groups are known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earful.themes import ThemeSet, densest, describe, find, name, split, typical
from earful.types import VECTOR_WIDTH

DIRECTIONS = np.random.default_rng(0).normal(size=(61, VECTOR_WIDTH))


def points(sizes, seed=1):
    """Vectors, quotes and true groups. All share a direction, as one product's points do."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    np.random.default_rng(seed).shuffle(groups)
    noise = np.random.default_rng(seed).normal(size=(len(groups), VECTOR_WIDTH))
    vectors = DIRECTIONS[groups] + 0.5 * DIRECTIONS[-1] + 0.5 * noise
    return (
        (vectors * 20).clip(-127, 127).astype(np.int8),
        [f"thing{g} broke" for g in groups],
        groups,
    )


def numbered(themes):
    return ThemeSet(
        themes.mean, [replace(t, id=t.id or 100 + at) for at, t in enumerate(themes.themes)]
    )


def ids(themes, vectors):
    return np.array([*(theme.id for theme in themes.themes), None])[themes.assign(vectors)[0]]


@pytest.mark.parametrize("sizes", [[40], [8, 8], [60, 20, 10, 5], [200] * 60])
def test_it_finds_as_many_themes_as_there_are(sizes):
    vectors, quotes, groups = points(sizes)
    themes = find(vectors, quotes).themes
    assert len({theme.name.casefold() for theme in themes.themes}) == len(sizes)
    assert len(set(zip(themes.assign(vectors)[0], groups, strict=True))) == len(sizes)


def test_too_few_points_have_no_theme():
    vectors, quotes, _ = points([3, 3])
    assert set(find(vectors, quotes).themes.assign(vectors)[0]) == {-1}


def test_copies_of_one_point_are_one_theme():
    vectors, quotes, _ = points([1])
    themes = find(vectors.repeat(50, 0), quotes * 50).themes
    assert themes.assign(vectors)[0].tolist() == [0]


def test_themes_keep_their_ids_and_names_when_a_new_one_appears():
    vectors, quotes, _ = points([30, 30, 30])
    first = numbered(find(vectors, quotes).themes)
    again, merged = find(*points([50, 90, 40, 30], seed=2)[:2], first)
    assert not merged
    assert (ids(again, vectors) == ids(first, vectors)).all()
    assert {(t.id, t.name) for t in again.themes if t.id} == {(t.id, t.name) for t in first.themes}
    assert [theme.id for theme in again.themes].count(None) == 1


def test_a_users_merge_outlasts_finding_again():
    vectors, quotes, _ = points([30, 30, 30])
    first = numbered(find(vectors, quotes).themes)
    one, other, rest = first.themes
    mine = replace(one, name="Mine", centres=np.vstack([one.centres, other.centres]), fixed=True)
    again = find(*points([60, 60, 60], seed=2)[:2], ThemeSet(first.mean, [mine, rest])).themes
    assert [theme.name for theme in again.themes] == ["Mine", rest.name]
    assert (ids(again, vectors) == mine.id).sum() == 60


def test_two_halves_of_one_theme_are_merged():
    vectors, quotes, _ = points([60])
    mean = find(vectors, quotes).themes.mean
    halves = numbered(ThemeSet(mean, split(vectors, quotes, mean)))
    again, merged = find(vectors, quotes, halves)
    (left,) = again.themes
    assert merged == {({100, 101} - {left.id}).pop(): left.id}


@given(st.integers(0, 199), st.integers(1, 200))
def test_a_points_theme_does_not_depend_on_its_batch(start, size):
    vectors, quotes, _ = points([100, 100])
    themes = find(vectors, quotes).themes
    together, alone = themes.assign(vectors), themes.assign(vectors[start : start + size])
    assert all((a[start : start + size] == b).all() for a, b in zip(together, alone, strict=True))


def test_a_description_catches_its_points_and_a_burst_stands_out():
    vectors, quotes, groups = points([2] * 30 + [15])
    themes = ThemeSet(find(vectors, quotes).themes.mean, [])
    burst = np.flatnonzero(groups == 30)
    assert densest(vectors, themes.mean).tolist() == burst.tolist()
    described = find(vectors, quotes).themes.themes[0]
    mine = replace(described, centres=describe(vectors[burst[:1]], vectors, themes))
    caught = ThemeSet(themes.mean, [mine]).assign(vectors)[0]
    assert np.flatnonzero(caught == 0).tolist() == burst.tolist()


def test_a_name_is_never_taken_twice_and_quotes_are_never_repeated():
    vectors, quotes, _ = points([5])
    mean, taken = np.zeros(VECTOR_WIDTH), []
    for _ in range(4):
        taken.append(name(vectors, quotes, mean, [other.upper() for other in taken])[0])
    assert len(set(taken)) == 4
    assert len(typical(vectors, quotes, mean, 3)) == 1
