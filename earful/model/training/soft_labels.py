"""Training targets in character offsets: from a label, or a teacher's probabilities."""

from collections.abc import Sequence
from random import Random

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from earful.model.analyzer import Analyzer
from earful.model.points import (
    FLAGS,
    KIND,
    VECTOR,
    point_spans,
    softmax,
    span_means,
    token_features,
)
from earful.model.runtimes.streams import BatchResult
from earful.model.tokens import Array, Tokens
from earful.types import POLARITIES, Label

# A teacher's chances below this count as none, which keeps soft labels small.
FAINTEST = 0.01
MOST_JOINED = 5
# Of the texts that end in a full stop, the share that a varied pass reads without it.
UNSTOPPED = 0.15


class SpanStart(Struct, array_like=True, gc=False):
    """The chance that a span starts here; and if one does, where it ends and how it is judged."""

    start: int
    end: int
    chance: float
    polarity: list[float]


class SoftPoint(Struct, array_like=True, gc=False):
    """A span, with whatever is known of it as a point. Vectors are float16."""

    start: int
    end: int
    # The chance of each kind, then of being vague and of leaving.
    traits: list[float] | None = None
    vector: bytes | None = None
    # The sentence encoder's vector for the span's own words.
    literal: bytes | None = None


class SoftLabel(Struct, array_like=True, gc=False):
    text: str
    starts: list[SpanStart]
    # Where a span may end, and the chance that one does.
    ends: list[tuple[int, float]]
    points: list[SoftPoint] = []
    # The stretches of the text in which every point is in `points`.
    tagged: list[tuple[int, int]] = []


def from_label(label: Label) -> SoftLabel:
    starts = [
        SpanStart(a.start, a.end, 1.0, [float(a.polarity == name) for name in POLARITIES])
        for a in label.aspects
    ]
    return SoftLabel(label.text, starts, [(aspect.end, 1.0) for aspect in label.aspects])


def stored(vector: Array) -> bytes:
    return vector.astype(np.float16).tobytes()


def mark_points(labels: list[SoftLabel], tokens: Tokens, batches: list[BatchResult]) -> None:
    """Gives each label the points that a model found in its text."""
    features = token_features(tokens, batches)
    first, stop = point_spans(tokens, features)
    means = span_means(features, first, stop)
    traits = np.hstack([softmax(means[:, KIND]), 1 / (1 + np.exp(-means[:, FLAGS]))])
    for label in labels:
        label.tagged = [(0, len(label.text))]
    for at, text in enumerate(tokens.text_of(first)):
        span = int(tokens.starts[first[at]]), int(tokens.ends[stop[at] - 1])
        labels[text].points.append(SoftPoint(*span, traits[at].tolist(), stored(means[at, VECTOR])))


def from_teacher(
    teacher: Analyzer, texts: list[str], domain: str, temperature: float, space: str | None = None
) -> list[SoftLabel]:
    """At temperature 0, the teacher's aspects.

    Above it, its doubts as well, and its points if their vectors are in `space`.
    """
    if not temperature:
        return [from_label(label) for label in map(Label, texts, teacher.analyze(texts, domain))]
    labels = [SoftLabel(text, [], []) for text in texts]
    tokens = teacher.tokenize(texts, np.full(len(texts), teacher.config.row(domain)))
    batches = teacher.run(tokens)
    if space and space == teacher.config.space:
        mark_points(labels, tokens, batches)
    for text, token, _, can_start, can_end, outputs in batches:
        chances = 1 / (1 + np.exp(-outputs.boundaries / temperature))
        polarities = softmax(outputs.polarities / temperature).round(3)
        for row, column in np.argwhere(can_start & (chances[..., 0] >= FAINTEST)):
            first = token[row, column]
            last = first + outputs.last[row, column] - column
            opening = SpanStart(
                int(tokens.starts[first]),
                int(tokens.ends[last]),
                round(float(chances[row, column, 0]), 3),
                polarities[row, column].tolist(),
            )
            labels[text[row]].starts.append(opening)
        for row, column in np.argwhere(can_end & (chances[..., 1] >= FAINTEST)):
            end, chance = tokens.ends[token[row, column]], chances[row, column, 1]
            labels[text[row]].ends.append((int(end), round(float(chance), 3)))
    return labels


def joined(labels: Sequence[SoftLabel]) -> SoftLabel:
    whole, shift = SoftLabel(" ".join(label.text for label in labels), [], []), 0
    for label in labels:
        whole.starts += [
            SpanStart(o.start + shift, o.end + shift, o.chance, o.polarity) for o in label.starts
        ]
        whole.ends += [(end + shift, chance) for end, chance in label.ends]
        whole.points += [replace(m, start=m.start + shift, end=m.end + shift) for m in label.points]
        whole.tagged += [(start + shift, end + shift) for start, end in label.tagged]
        shift += len(label.text) + 1
    return whole


def _unstopped(label: SoftLabel) -> SoftLabel:
    text = label.text.rstrip(". ")
    if any(end > len(text) for end, _ in label.ends):
        return label
    return replace(
        label,
        text=text,
        starts=[o for o in label.starts if o.end <= len(text)],
        points=[replace(m, end=min(m.end, len(text))) for m in label.points if m.start < len(text)],
        tagged=[(start, min(end, len(text))) for start, end in label.tagged],
    )


def varied(labels: Sequence[SoftLabel], share: float, random: Random) -> list[SoftLabel]:
    """As text arrives: `share` of it run together into longer comments, some without its stop."""
    if not share:
        return list(labels)
    pool = [
        _unstopped(label) if random.random() < UNSTOPPED else label
        for label in random.sample(labels, len(labels))
    ]
    at = len(pool) - int(share * len(pool))
    result = pool[:at]
    while at < len(pool):
        size = random.randint(2, MOST_JOINED)
        result.append(joined(pool[at : at + size]))
        at += size
    return result
