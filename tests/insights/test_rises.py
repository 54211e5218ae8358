import numpy as np
import pytest

from earful.insights.chance import share_moved
from earful.insights.meaning_shift import clearest_shift
from earful.insights.rises import find_rises

DAYS, WEEK = 28, 21
SHARES = 0.12 / np.arange(1, 21) ** 0.8


def month(random, shares=None, per_day=40):
    """One source's counts and totals. `shares` has a row for each theme."""
    totals = random.poisson(per_day, (1, DAYS))
    return random.binomial(totals, steady() if shares is None else shares)[:, None], totals


def steady():
    return np.repeat(SHARES[:, None], DAYS, 1)


def rises(counts, totals):
    return find_rises(counts, totals, WEEK, WEEK - 7)


@pytest.mark.parametrize("start", [10, 17, 21, 24])
def test_a_rise_is_found_and_dated_wherever_it_starts(start):
    random, shares = np.random.default_rng(start), steady()
    shares[3, start:] = 0.2
    found = [rises(*month(random, shares)) for _ in range(40)]
    right = [f and f[0].theme == 3 and abs(f[0].start - start) <= 1 for f in found]
    assert sum(map(bool, right)) >= 32
    assert sum(bool(f) and f[0].theme == 3 and f[0].stop == DAYS for f in found) >= 36


@pytest.mark.parametrize(("per_day", "swing"), [(4, 0), (40, 0), (5000, 0), (500, 0.25)])
def test_chance_alone_seldom_makes_a_rise_even_in_themes_that_swing(per_day, swing):
    random = np.random.default_rng(per_day)
    trials = (steady() * random.lognormal(0, swing, (20, DAYS)) for _ in range(200))
    assert np.mean([bool(rises(*month(random, s, per_day))) for s in trials]) <= (
        0.1 if swing else 0.05
    )


def test_a_spike_that_has_passed_has_an_end():
    shares = steady()
    shares[3, 22:24] = 0.5
    (found,) = rises(*month(np.random.default_rng(0), shares, 100))
    assert (found.theme, found.start, found.stop) == (3, 22, 24)


def test_more_comments_or_another_mix_of_sources_is_no_rise():
    random = np.random.default_rng(1)
    old, new = month(random), month(random, steady()[::-1], 300)
    counts, totals = np.concatenate([old[0], new[0]], 1), np.concatenate([old[1], new[1]])
    counts[:, 1, :WEEK] = totals[1, :WEEK] = 0
    assert rises(counts, totals) == []
    assert rises(0 * counts, 0 * totals) == []


def test_one_share_against_another():
    assert share_moved(8, 200, 40, 200) == 1 == -share_moved(40, 200, 8, 200)
    assert share_moved(8, 200, 14, 200) == share_moved(0, 0, 40, 200) == 0
    assert share_moved(8, 200, 19, 200) == 1 != share_moved(8, 200, 19, 200, tests=20)


def test_nearness_finds_a_shift_within_sources_and_seldom_one_in_noise():
    random = np.random.default_rng(0)
    later, sources = np.arange(400) >= 300, np.arange(400) % 2

    def nearness():
        return random.random((10, 400)) * (random.random((10, 400)) < 0.1)

    assert sum(clearest_shift(nearness(), sources, later, 0.05) is not None for _ in range(60)) <= 6
    risen = nearness()
    risen[7, -20:] = 0.8
    assert clearest_shift(risen, sources, later, 0.05) == 7
    assert clearest_shift(risen, later, later, 0.05) is None  # a new source is no rise
