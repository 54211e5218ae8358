import numpy as np
import pytest

from earful.insights.cost import clear_costs
from earful.insights.segments import concentrated
from earful.storage.queries.sample import Rated, SegmentCount

CRASHES, PRICE, SLOW, HARMLESS, PRAISE = range(1, 6)
PROBLEMS = {CRASHES, PRICE, SLOW, HARMLESS}
DROPS = {CRASHES: 1.5, PRICE: 0.8, SLOW: 0.5, HARMLESS: 0, PRAISE: -0.4}


def reviews(seed, count=4000, source="shop", scale=1, drops=DROPS):
    """Whole stars with planted effects. The harmless theme mostly comes with crashes."""
    random = np.random.default_rng(seed)
    has = random.random((count, 5)) < [0.15, 0.12, 0.15, 0.03, 0.3]
    has[:, HARMLESS - 1] |= has[:, CRASHES - 1] & (random.random(count) < 0.6)
    stars = np.rint(3.9 - has @ list(drops.values()) + random.normal(0, 0.6, count)).clip(1, 5)
    return [
        Rated(source, str(n), scale * stars[n], [0, *(np.flatnonzero(has[n]) + 1).tolist()])
        for n in range(count)
    ]


@pytest.mark.parametrize("seed", range(5))
def test_planted_effects_are_recovered_within_a_fifth(seed):
    comments = reviews(seed)
    costs = clear_costs(comments, PROBLEMS)
    assert costs.keys() == {CRASHES, PRICE, SLOW}
    for theme, cost in costs.items():
        share = np.mean([theme in comment.themes for comment in comments])
        assert cost.per_comment == pytest.approx(DROPS[theme], rel=0.2)
        assert cost.stars == pytest.approx(DROPS[theme] * share, rel=0.2)


def test_noise_is_seldom_shown():
    trials = (reviews(seed, 200, drops=dict.fromkeys(DROPS, 0)) for seed in range(100))
    assert sum(bool(clear_costs(trial, PROBLEMS)) for trial in trials) <= 8


def test_scales_are_never_mixed():
    shop = reviews(0)
    survey = [r for r in reviews(1, 1000, "survey", scale=20) if PRICE not in r.themes]
    alone, together = clear_costs(shop, PROBLEMS), clear_costs(shop + survey, PROBLEMS)
    assert together[CRASHES].stars == alone[CRASHES].stars
    assert together[CRASHES].text == f"{alone[CRASHES].text} in shop"
    assert clear_costs(survey, PROBLEMS)[CRASHES].text.endswith(" points")


def test_the_answers_of_a_survey_row_count_as_one_rating():
    rows = reviews(0)
    answers = [row._replace(themes=[theme]) for row in rows for theme in row.themes]
    assert clear_costs(answers, PROBLEMS) == clear_costs(rows, PROBLEMS)


def test_themes_that_always_come_together_or_ratings_that_never_vary_have_no_cost():
    twins = [r._replace(themes=r.themes + [9] * (CRASHES in r.themes)) for r in reviews(0)]
    assert clear_costs(twins, PROBLEMS | {9}).keys() == {PRICE, SLOW}
    assert clear_costs([r._replace(rating=5) for r in reviews(0)], PROBLEMS) == {}
    assert clear_costs(reviews(0, 3), PROBLEMS) == clear_costs([], PROBLEMS) == {}


def versions(sizes, hits):
    each = enumerate(zip(sizes, hits, strict=True))
    tags = [SegmentCount("tag", "version", f"{n}.0", *counts) for n, counts in each]
    return [SegmentCount("source", "source", "shop", sum(sizes), sum(hits)), *tags]


def test_a_segment_is_named_only_beyond_chance():
    (found,) = concentrated(versions([100, 100, 100], [4, 5, 30]))
    assert (found.phrase, found.share, found.elsewhere) == ("mostly on version 2.0", 0.3, 0.045)
    random, sizes = np.random.default_rng(0), 600 // np.arange(1, 21)
    trials = (versions(sizes, random.binomial(sizes, 0.1)) for _ in range(300))
    assert np.mean([bool(concentrated(trial)) for trial in trials]) <= 0.05
