"""What a text teaches, in characters: a label's certainties, or a teacher's chances."""

from collections.abc import Sequence
from random import Random

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from earful.model.analyzer import Analyzer
from earful.model.points import softmax
from earful.types import POLARITIES, Label

# A teacher's chances below this count as none, which keeps lessons small.
FAINTEST = 0.01
MOST_JOINED = 5
# Of the texts that end in a full stop, the share that a varied pass reads without it.
UNSTOPPED = 0.15


class Opening(Struct, array_like=True, gc=False):
    """The chance that a span starts here; and if one does, where it ends and how it is judged."""

    start: int
    end: int
    chance: float
    polarity: list[float]


class Mark(Struct, array_like=True, gc=False):
    """A span, with whatever is known of it as a point. Vectors are float16."""

    start: int
    end: int
    # The chance of each kind, then of being vague and of leaving.
    traits: list[float] | None = None
    vector: bytes | None = None
    # The sentence encoder's vector for the span's own words.
    literal: bytes | None = None


class Lesson(Struct, array_like=True, gc=False):
    text: str
    openings: list[Opening]
    # Where a span may end, and the chance that one does.
    closings: list[tuple[int, float]]
    marks: list[Mark] = []
    # The stretches of the text in which every point is among the marks.
    tagged: list[tuple[int, int]] = []


def from_label(label: Label) -> Lesson:
    openings = [
        Opening(a.start, a.end, 1.0, [float(a.polarity == name) for name in POLARITIES])
        for a in label.aspects
    ]
    return Lesson(label.text, openings, [(aspect.end, 1.0) for aspect in label.aspects])


def from_teacher(
    teacher: Analyzer, texts: list[str], domain: str, temperature: float
) -> list[Lesson]:
    """At temperature 0, the teacher's aspects. Above it, its doubts as well."""
    if not temperature:
        return [from_label(label) for label in map(Label, texts, teacher.analyze(texts, domain))]
    lessons = [Lesson(text, [], []) for text in texts]
    tokens = teacher.tokenize(texts, np.full(len(texts), teacher.config.row(domain)))
    for text, token, _, can_start, can_end, outputs in teacher.run(tokens):
        chances = 1 / (1 + np.exp(-outputs.boundaries / temperature))
        polarities = softmax(outputs.polarities / temperature).round(3)
        for row, column in np.argwhere(can_start & (chances[..., 0] >= FAINTEST)):
            first = token[row, column]
            last = first + outputs.last[row, column] - column
            opening = Opening(
                int(tokens.starts[first]),
                int(tokens.ends[last]),
                round(float(chances[row, column, 0]), 3),
                polarities[row, column].tolist(),
            )
            lessons[text[row]].openings.append(opening)
        for row, column in np.argwhere(can_end & (chances[..., 1] >= FAINTEST)):
            end, chance = tokens.ends[token[row, column]], chances[row, column, 1]
            lessons[text[row]].closings.append((int(end), round(float(chance), 3)))
    return lessons


def joined(lessons: Sequence[Lesson]) -> Lesson:
    whole, shift = Lesson(" ".join(lesson.text for lesson in lessons), [], []), 0
    for lesson in lessons:
        whole.openings += [
            Opening(o.start + shift, o.end + shift, o.chance, o.polarity) for o in lesson.openings
        ]
        whole.closings += [(end + shift, chance) for end, chance in lesson.closings]
        whole.marks += [replace(m, start=m.start + shift, end=m.end + shift) for m in lesson.marks]
        whole.tagged += [(start + shift, end + shift) for start, end in lesson.tagged]
        shift += len(lesson.text) + 1
    return whole


def _unstopped(lesson: Lesson) -> Lesson:
    text = lesson.text.rstrip(". ")
    if any(end > len(text) for end, _ in lesson.closings):
        return lesson
    return replace(
        lesson,
        text=text,
        openings=[o for o in lesson.openings if o.end <= len(text)],
        marks=[replace(m, end=min(m.end, len(text))) for m in lesson.marks if m.start < len(text)],
        tagged=[(start, min(end, len(text))) for start, end in lesson.tagged],
    )


def varied(lessons: Sequence[Lesson], share: float, random: Random) -> list[Lesson]:
    """As text arrives: `share` of it run together into longer comments, some without its stop."""
    if not share:
        return list(lessons)
    pool = [
        _unstopped(lesson) if random.random() < UNSTOPPED else lesson
        for lesson in random.sample(lessons, len(lessons))
    ]
    at = len(pool) - int(share * len(pool))
    result = pool[:at]
    while at < len(pool):
        size = random.randint(2, MOST_JOINED)
        result.append(joined(pool[at : at + size]))
        at += size
    return result
