"""The points of a run's texts, as targets for the head that finds points."""

from collections.abc import Sequence

import numpy as np

from earful.model.points import BEGIN, INSIDE, OUTSIDE
from earful.model.tokens import Array, Tokens
from earful.model.training.sentence_vectors import unit
from earful.model.training.soft_labels import SoftLabel, SoftPoint
from earful.types import KINDS, VECTOR_WIDTH

NEIGHBOURS = 2048
UNKNOWN = -1


def _vectors(stored: Sequence[bytes | None]) -> Array:
    joined = b"".join(vector or bytes(2 * VECTOR_WIDTH) for vector in stored)
    return np.frombuffer(joined, np.float16).reshape(-1, VECTOR_WIDTH).astype(np.float32)


class PointExamples:
    def __init__(self, tokens: Tokens, labels: Sequence[SoftLabel]) -> None:
        self._tokens = tokens
        self._tags = np.full(len(tokens.ids), UNKNOWN)
        self._marks: list[list[tuple[int, int, SoftPoint]]] = [[] for _ in labels]
        for text, label in enumerate(labels):
            for start, end in label.tagged:
                if span := tokens.locate(text, start, end):
                    self._tags[span[0] : span[1] + 1] = OUTSIDE
            for mark in label.points:
                if span := tokens.locate(text, mark.start, mark.end):
                    first, last = span
                    self._marks[text].append((first, last, mark))
                    if self._tags[first] != UNKNOWN:
                        self._tags[first], self._tags[first + 1 : last + 1] = BEGIN, INSIDE
        known = sorted({mark.vector for x in labels for mark in x.points if mark.vector})
        chosen = np.random.default_rng(0).permutation(len(known))[:NEIGHBOURS]
        self._neighbours = unit(_vectors([known[at] for at in chosen]))

    def batch(self, rows: Array) -> tuple[Array, ...]:
        """The fields of `PointTargets`. A span that leaves its window teaches only its tags."""
        tokens = self._tokens
        _, token, can_start = tokens.batch(rows)
        width, spans, marks = token.shape[1], [], []
        for row, window in enumerate(rows):
            low, high = tokens.low[window], tokens.high[window]
            for first, last, mark in self._marks[tokens.text[window]]:
                if low <= first and last < high:
                    spans.append((row * width + first - low + 1, last - first + 1))
                    marks.append(mark)
        members = np.zeros((len(marks), token.size), np.float32)
        for cells, (start, length) in zip(members, spans, strict=True):
            cells[start : start + length] = 1 / length
        unknown = [0.0] * (len(KINDS) + 2)
        return (
            np.where(can_start, self._tags[token], UNKNOWN),
            members,
            np.array([m.traits or unknown for m in marks], np.float32).reshape(-1, len(unknown)),
            _vectors([mark.vector for mark in marks]),
            _vectors([mark.literal for mark in marks]),
            self._neighbours,
        )
