"""Whether a candidate model may take the place of the live one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from earful.model.labels import fingerprint
from earful.model.metrics import judge
from earful.model.noise import Findings, polarities_are_noise, spans_are_noise
from earful.types import Aspect, Label

GENERAL_CHECK = Path(__file__).with_name("general_check.jsonl")

HELD_OUT_ONE_IN = 5
LEAST_TEXTS = 20
LEAST_ASPECTS = 10
RESAMPLES = 10_000
# The share of resamples in which the candidate must win. A hundred held-out labels measure a gain
# to within about 4 F1, so 95% would turn most real gains away, and to let in an equal costs little.
BETTER = 0.75
# What "clearly" means. Several sources share the remaining chance of a false alarm.
CLEARLY = 0.95
# A loss within this much F1 is never clear.
SLACK = 1.0
# With fewer texts than this a source counts only in the whole: a bootstrap would be too sure.
LEAST_TEXTS_ALONE = 10
# With fewer aspects than these, honest labels too could look like noise: all sources, and one.
LEAST_RARE, LEAST_RARE_ALONE, LEAST_ASPECTS_ALONE = 5, 30, 20

Predictions = Sequence[Sequence[Aspect]]


class Trial(NamedTuple):
    """What the two models made of labels that neither was trained on."""

    labels: Sequence[Label]
    live: Predictions
    candidate: Predictions


class Score(Struct):
    check: Literal["all sources", "source", "general"]
    source: str | None
    texts: int
    aspects: int
    live: float
    candidate: float
    # The shares of resamples in which the candidate wins, and loses by more than the slack.
    better: float
    worse: float


class Judgement(Struct):
    passed: bool
    reason: str
    scores: list[Score]


def is_held_out(text: str) -> bool:
    """For good, in every source, and alike for texts that differ only in case or punctuation."""
    return int(fingerprint(text), 16) % HELD_OUT_ONE_IN == 0


def split(labels: Sequence[Label]) -> tuple[list[Label], list[Label]]:
    """Those to train on, and those held out. Copies of a text are one piece of evidence."""
    training, held_out = [], dict[str, Label]()
    for label in labels:
        if is_held_out(label.text):
            held_out.setdefault(fingerprint(label.text), label)
        else:
            training.append(label)
    return training, list(held_out.values())


def too_few(held_out: Sequence[Label]) -> str | None:
    """Why these could not tell two models apart, if so."""
    aspects = sum(len(label.aspects) for label in held_out)
    if len(held_out) < LEAST_TEXTS:
        more = (LEAST_TEXTS - len(held_out)) * HELD_OUT_ONE_IN
        return (
            f"The gate needs {LEAST_TEXTS} held-out labels and has {len(held_out)}. "
            f"Label about {more} more comments."
        )
    if aspects < LEAST_ASPECTS:
        return (
            f"The gate needs {LEAST_ASPECTS} aspects among the held-out labels and has {aspects}. "
            "Label more comments that hold an opinion."
        )
    return None


def _counts(trial: Trial) -> np.ndarray:
    """A row per text: for each model, F1's numerator and denominator."""

    def parts(label: Label, found: Sequence[Aspect]) -> tuple[int, int]:
        right = sum(both for _, both in judge([label], [found]))
        return 2 * right, len(found) + len(label.aspects)

    return np.array([(parts(x, old), parts(x, new)) for x, old, new in zip(*trial, strict=True)])


def _f1(sums: np.ndarray) -> np.ndarray:
    f1: np.ndarray = 100 * sums[..., 0] / np.maximum(sums[..., 1], 1)
    return f1


def compare(
    trial: Trial, check: Literal["all sources", "source", "general"], source: str | None = None
) -> Score:
    """A paired bootstrap: both models are scored on the same resamples of the texts."""
    counts = _counts(trial)
    # Texts with equal counts are interchangeable, so the work does not grow with the labels.
    kinds, sizes = np.unique(counts, axis=0, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(counts), sizes / len(counts), RESAMPLES)
    gains = np.diff(_f1(np.tensordot(draws, kinds, 1)))
    live, candidate = _f1(counts.sum(0)).round(2).tolist()
    aspects = sum(len(label.aspects) for label in trial.labels)
    better, worse = float(np.mean(gains > 0)), float(np.mean(gains < -SLACK))
    return Score(check, source, len(counts), aspects, live, candidate, better, worse)


def _joined(trials: Sequence[Trial]) -> Trial:
    return Trial(
        [label for trial in trials for label in trial.labels],
        [found for trial in trials for found in trial.live],
        [found for trial in trials for found in trial.candidate],
    )


def _noise(trials: Mapping[str, Trial], unseen: Mapping[str, Findings]) -> str | None:
    """A candidate that learned noise may well win on held-out labels that are noise too."""
    tested = {source: Findings(t.labels, t.candidate) for source, t in trials.items()}
    groups = [(f"the labels of {s!r}", [s], LEAST_RARE_ALONE, LEAST_ASPECTS_ALONE) for s in tested]
    groups.append(("the labels", [*{*tested, *unseen}], LEAST_RARE, 0))
    for name, sources, least_rare, least_aspects in groups:
        own = [tested[source] for source in sorted(sources) if source in tested]
        if spans_are_noise(own, least_aspects):
            return (
                f"The candidate finds the aspects in {name} little better than guessing would. "
                "Check that they mark the right words."
            )
        others = [unseen[source] for source in sorted(sources) if source in unseen]
        if polarities_are_noise([*own, *others], least_rare):
            return (
                f"The polarities in {name} cannot be told from chance. Check them, or label more."
            )
    return None


def _change(score: Score) -> str:
    where = {"all sources": "the held-out labels", "general": "the general check"}
    place = where.get(score.check) or f"the source {score.source!r}"
    return f"F1 goes from {score.live:.1f} to {score.candidate:.1f} on {place}"


def decide(
    trials: Mapping[str, Trial], general: Trial, unseen: Mapping[str, Findings]
) -> Judgement:
    """`trials` has each source's held-out labels, and `unseen` its other labels as read by the
    model that the candidate started from, which was not trained on them."""
    whole, check = compare(_joined([*trials.values()]), "all sources"), compare(general, "general")
    each = [compare(trial, "source", source) for source, trial in sorted(trials.items())]
    scores = [whole, *each, check]

    alone = [score for score in each if score.texts >= LEAST_TEXTS_ALONE]
    clearly = 1 - (1 - CLEARLY) / max(len(alone), 1)
    # A large source with nothing left to learn must not hide a clear gain on a new one.
    gains = [whole] if whole.better >= BETTER else []
    gains += [s for s in alone if s.better >= clearly and whole.candidate > whole.live]
    losses = [s for s in alone if s.worse >= clearly] + [check] * (check.worse >= CLEARLY)

    if reason := _noise(trials, unseen):
        return Judgement(False, reason, scores)
    if not gains:
        reason = (
            f"Not surely better: {_change(whole)}. The candidate wins in "
            f"{int(100 * whole.better)}% of resamples, and needs {BETTER:.0%}."
        )
        return Judgement(False, reason, scores)
    if losses:
        reason = f"{_change(gains[0])}, but something else is clearly worse: {_change(losses[0])}."
        return Judgement(False, reason, scores)
    return Judgement(True, f"{_change(gains[0])}, and nothing else is clearly worse.", scores)
