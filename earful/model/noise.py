"""Tells labels that follow from their texts from labels that do not."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from earful.model.metrics import judge
from earful.types import POLARITIES, Aspect, Label

# How often noise may get past each test.
CHANCE = 0.002
DRAWS = 10_000
# How far from guessing to perfect a model must get. Noise has habits that can be learned, such
# as marking long words, so to beat guessing at all is not enough.
LEAST_SKILL = 0.2
# What a pair of polarities adds to the agreement: opposite ones say more than a neutral does.
SIGNS = np.array([{"positive": 1, "negative": -1, "neutral": 0}[name] for name in POLARITIES])


class Findings(NamedTuple):
    """Labels, and what a model that was not trained on them found in their texts."""

    labels: Sequence[Label]
    found: Sequence[Sequence[Aspect]]


def _agreement(findings: Findings) -> np.ndarray:
    """The labelled aspects, counted by their polarity and by what the model made of that place.

    A model that misses a span still shows what it thinks: by its nearest aspect, or by having none.
    """
    table = np.zeros((len(POLARITIES),) * 2, np.int64)
    for label, found in zip(*findings, strict=True):
        for aspect in label.aspects:
            nearest = min(found, key=lambda other: abs(other.start - aspect.start), default=None)
            said = nearest.polarity if nearest else "neutral"
            table[POLARITIES.index(aspect.polarity), POLARITIES.index(said)] += 1
    return table


def spans_are_noise(findings: Sequence[Findings], least: int) -> bool:
    """Whether the model hits the labelled spans about as often as words picked at random would."""
    pairs = [pair for each in findings for pair in zip(*each, strict=True)]
    if sum(len(label.aspects) for label, _ in pairs) < least:
        return False
    odds = [
        min(1, len(label.aspects) / max(len(label.text.split()), 1))
        for label, found in pairs
        for _ in found
    ]
    hits, expected = sum(span for each in findings for span, _ in judge(*each)), sum(odds)
    if hits - expected <= LEAST_SKILL * (len(odds) - expected):
        return True
    guesses = np.random.default_rng(0).binomial(len(odds), expected / len(odds), DRAWS)
    return bool(np.mean(guesses >= hits) > CHANCE)


def polarities_are_noise(findings: Sequence[Findings], least_rare: int) -> bool:
    """A permutation test: would the models agree as well if the polarities were shuffled?

    Where nearly all labels have one polarity, a shuffle changes nothing, and so this is False.
    """
    tables = [_agreement(each) for each in findings]
    if sum(table.sum() - table.sum(1).max() for table in tables) < least_rare:
        return False
    random, agreed = np.random.default_rng(0), np.zeros(DRAWS, np.int64)
    for table in tables:
        # Deals the labels' polarities to the spans that the model gave each polarity in turn.
        deck = np.tile(table.sum(1), (DRAWS, 1))
        for said, count in enumerate(table.sum(0)):
            wanted = np.full(DRAWS, count)
            for kind in range(len(POLARITIES)):
                dealt = random.hypergeometric(deck[:, kind], deck[:, kind + 1 :].sum(1), wanted)
                deck[:, kind] -= dealt
                wanted -= dealt
                agreed += dealt * SIGNS[kind] * SIGNS[said]
    return bool(np.mean(agreed >= sum(SIGNS @ table @ SIGNS for table in tables)) > CHANCE)
