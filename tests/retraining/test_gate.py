"""The gate's decisions, on made-up labels and models of a known skill."""

from random import Random

import pytest
from msgspec.structs import replace

from earful.learning.gate import (
    BETTER,
    GENERAL_CHECK,
    Trial,
    compare,
    decide,
    is_held_out,
    split,
    too_few,
)
from earful.model.labels import fingerprint, read_labels
from earful.model.metrics import score_predictions
from earful.model.noise import Findings
from earful.types import POLARITIES, Aspect, Label
from tests.retraining.common import with_shuffled_polarities

WORDS = 12


def word(at, polarity):
    return Aspect(5 * at, 5 * at + 4, "word", polarity)


def made_up(count, random, weights=(5, 4, 1)):
    def aspects():
        places = random.sample(range(WORDS), random.choice([0, 1, 1, 2, 3]))
        return [word(at, *random.choices(POLARITIES, weights)) for at in places]

    return [Label("word " * WORDS, aspects()) for _ in range(count)]


def read(labels, skill, random):
    """Its F1 is about `skill`. Two models mostly find the same aspects hard, as real ones do."""

    def guess(row, aspect):
        hardness = (Random(row * 100 + aspect.start) if random.random() < 0.8 else random).random()
        return aspect if hardness < skill else replace(aspect, end=aspect.end - 1)

    return [[guess(row, a) for a in label.aspects] for row, label in enumerate(labels)]


def trial(count, live, candidate, seed=0, **options):
    labels = made_up(count, random := Random(seed), **options)
    return Trial(labels, read(labels, live, random), read(labels, candidate, random))


SAME = Trial(*trial(200, 0.7, 0.7)[:2], trial(200, 0.7, 0.7).live)


def test_a_fifth_is_held_out_for_good_whatever_the_case_and_punctuation():
    held = [n for n in range(5000) if is_held_out(f"Comment {n}")]
    assert 900 < len(held) < 1100
    assert held[:4] == [0, 1, 16, 21]
    assert held == [n for n in range(5000) if is_held_out(f"  COMMENT, {n}!")]
    training, held_out = split([Label(f"{w} {n}", []) for n in range(50) for w in ("a", "A:")])
    assert len(training) + 2 * len(held_out) == 100


def test_too_few_texts_or_aspects():
    labels = made_up(20, Random(0))
    assert too_few(labels) is None
    assert "has 19" in too_few(labels[1:])
    assert "hold an opinion" in too_few([Label("Hello", [])] * 100)


def test_the_scores_are_those_of_evaluate():
    one = trial(100, 0.5, 0.7)
    score = compare(one, "source")
    assert [score.live, score.candidate] == [score_predictions(one.labels, x).f1 for x in one[1:]]


@pytest.mark.parametrize(("gain", "least", "most"), [(0.05, 60, 100), (0, 0, 33), (-0.05, 0, 8)])
def test_how_often_a_gain_passes_at_500_labels(gain, least, most):
    trials = (trial(100, 0.6, 0.6 + gain, seed) for seed in range(100))
    assert least <= sum(compare(one, "source").better >= BETTER for one in trials) <= most


def test_the_same_model_is_not_better():
    assert "Not surely better" in decide({"s": SAME}, SAME, {}).reason


def test_a_gain_does_not_excuse_a_clear_loss_elsewhere():
    gain, loss = trial(300, 0.4, 0.8), trial(80, 0.8, 0.6)
    assert decide({"a": gain, "b": SAME, "c": trial(3, 1, 0)}, SAME, {}).passed
    for sources, general, where in [
        ({"a": gain, "b": loss}, SAME, "on the source 'b'."),
        ({"a": gain}, loss, "on the general check."),
    ]:
        judgement = decide(sources, general, {})
        assert not judgement.passed
        assert judgement.reason.endswith(where)


def test_labels_of_one_polarity_are_not_taken_for_shuffled():
    assert decide({"complaints": trial(100, 0.4, 0.8, weights=(0, 1, 0))}, SAME, {}).passed


@pytest.mark.parametrize("seed", range(3))
def test_a_candidate_that_wins_on_shuffled_polarities_is_refused(seed):
    honest = trial(100, 0.2, 0.9, seed)
    shuffled = honest._replace(labels=with_shuffled_polarities(honest.labels))
    rest = trial(400, 0.2, 0.2, seed + 100)
    unseen = {"s": Findings(with_shuffled_polarities(rest.labels), rest.live)}
    majority = [[replace(a, polarity="positive") for a in found] for found in honest.candidate]
    for candidate in (honest.candidate, majority):
        for others in ({}, {"honest": trial(300, 0.4, 0.8)}):
            sources = {"s": shuffled._replace(candidate=candidate)} | others
            judgement = decide(sources, SAME, unseen)
            assert judgement.scores[0].better > 0.95
            assert not judgement.passed
            assert "polarities in the labels of 's'" in judgement.reason


@pytest.mark.parametrize("guesses", [0, 1, 4, WORDS])
def test_a_candidate_that_learned_random_words_is_refused(guesses):
    labels = made_up(100, random := Random(guesses), weights=(1, 0, 0))
    found = [[word(at, "positive") for at in random.sample(range(WORDS), guesses)] for _ in labels]
    judgement = decide({"s": Trial(labels, [[]] * 100, found)}, SAME, {})
    assert not judgement.passed
    assert "little better than guessing" in judgement.reason


def test_the_general_check_is_sound_and_varied():
    labels = read_labels(GENERAL_CHECK)
    assert len({fingerprint(label.text) for label in labels}) == len(labels) >= 200
    assert {aspect.polarity for label in labels for aspect in label.aspects} == set(POLARITIES)
    assert 30 < sum(not label.aspects for label in labels) < 60
