"""Scores predictions against labels. Only the exact span counts."""

from collections.abc import Sequence

from msgspec import Struct

from earful.types import Aspect, Label


class Match(Struct):
    """Micro-averaged, from 0 to 100."""

    precision: float
    recall: float
    f1: float


class Scores(Match):
    """A match of span and polarity together, and then of each apart."""

    extraction: Match
    # Among the spans that were found exactly.
    polarity_accuracy: float
    texts: int
    gold: int
    predicted: int


def _percent(part: int, whole: int) -> float:
    return round(100 * part / whole, 2) if whole else 0.0


def _match(right: int, predicted: int, gold: int) -> tuple[float, float, float]:
    return _percent(right, predicted), _percent(right, gold), _percent(2 * right, predicted + gold)


def judge(
    labels: Sequence[Label], predictions: Sequence[Sequence[Aspect]]
) -> list[tuple[bool, bool]]:
    """For each predicted aspect: whether its span is right, and whether its polarity is too."""
    verdicts = []
    for label, aspects in zip(labels, predictions, strict=True):
        gold = {(aspect.start, aspect.end): aspect.polarity for aspect in label.aspects}
        for aspect in aspects:
            polarity = gold.pop((aspect.start, aspect.end), None)
            verdicts.append((polarity is not None, polarity == aspect.polarity))
    return verdicts


def score_predictions(labels: Sequence[Label], predictions: Sequence[Sequence[Aspect]]) -> Scores:
    verdicts = judge(labels, predictions)
    found = sum(span for span, _ in verdicts)
    right = sum(both for _, both in verdicts)
    predicted, gold = len(verdicts), sum(len(label.aspects) for label in labels)
    return Scores(
        *_match(right, predicted, gold),
        extraction=Match(*_match(found, predicted, gold)),
        polarity_accuracy=_percent(right, found),
        texts=len(labels),
        gold=gold,
        predicted=predicted,
    )
