"""Soft labels as token targets, and their order in a run."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from earful.errors import EarfulError
from earful.model.folder import ModelConfig
from earful.model.tokens import Array, Inputs, Tokens
from earful.model.training.datasets import Dataset
from earful.model.training.emoji import emoji_rows
from earful.model.training.point_examples import PointExamples
from earful.model.training.recipe import Recipe
from earful.model.training.soft_labels import SoftLabel, varied
from earful.types import POLARITIES

# Batches are cut from shuffled pools this many batches large, each sorted by length.
POOL = 50
# Of the passes over a text that has a narrower domain, the share made under that domain.
NARROWED = 0.3


class Targets(NamedTuple):
    can_start: Array
    # The chances that a span starts, and that one ends, at each token.
    boundaries: Array
    # For the span that starts at each token.
    last: Array
    polarities: Array


def _passes(
    recipe: Recipe, datasets: Sequence[Dataset], config: ModelConfig
) -> Iterator[tuple[SoftLabel, int, int]]:
    """Every reading of a text in the run, with its epoch and its embedding."""
    random = Random(recipe.seed)
    for epoch in range(recipe.epochs):
        pools: dict[int, list[SoftLabel]] = {}
        for data, labels, narrower in datasets:
            wide = config.row(data.domain, data.source)
            for label in labels * data.passes(epoch):
                narrowed = label.text in narrower and random.random() < NARROWED
                row = config.row(narrower[label.text]) if narrowed else wide
                pools.setdefault(row, []).append(label)
        for row, pool in pools.items():
            yield from ((label, epoch, row) for label in varied(pool, recipe.joined, random))


class Examples:
    """Every window that a run reads."""

    def __init__(
        self, recipe: Recipe, datasets: Sequence[Dataset], tokenizer: Tokenizer, config: ModelConfig
    ) -> None:
        self._recipe = recipe
        self.trained_words = emoji_rows(tokenizer) if recipe.social else []
        passes = list(_passes(recipe, datasets, config))
        if not any(label.text.strip() for label, _, _ in passes):
            raise EarfulError("The recipe leaves no text to train on.")
        labels, epochs, rows = zip(*passes, strict=True)
        self.tokens = Tokens([label.text for label in labels], np.array(rows), tokenizer, config)
        self._epoch, self._row = np.array([epochs, rows])[:, self.tokens.text]
        self.weights = np.ones(len(self._row), np.float32)
        for domain, weight in recipe.domain_weights.items():
            self.weights[self._row == config.row(domain)] = weight

        count = len(self.tokens.ids)
        self._boundaries = np.zeros((count, 2), np.float32)
        self._reach = np.zeros(count, np.int64)
        self._polarities = np.zeros((count, len(POLARITIES)), np.float32)
        for text, label in enumerate(labels):
            self._mark(text, label)
        self.points = PointExamples(self.tokens, labels)

    def _mark(self, text: int, label: SoftLabel) -> None:
        # A teacher may cut one of our words in two. Its likelier part then speaks for the word.
        for opening in sorted(label.starts, key=lambda opening: opening.chance):
            if span := self.tokens.locate(text, opening.start, opening.end):
                first, last = span
                self._boundaries[first, 0] = opening.chance
                self._reach[first] = last - first
                self._polarities[first] = opening.polarity
        for end, chance in sorted(label.ends, key=lambda closing: closing[1]):
            end = len(label.text[:end].rstrip())
            if span := self.tokens.locate(text, end - 1, end):
                self._boundaries[span[1], 1] = chance

    def schedule(self) -> list[Array]:
        """The windows of each step. They depend on the seed alone, so a run can resume."""
        random, steps = np.random.default_rng(self._recipe.seed), []
        for epoch in range(self._recipe.epochs):
            rows = np.flatnonzero(self._epoch == epoch)
            steps += (self._alternating if self._recipe.alternate else self._batches)(rows, random)
        return steps

    def _alternating(self, rows: Array, random: np.random.Generator) -> list[Array]:
        """Each batch from one domain. The domains take turns, a larger one more often."""
        turns = []
        for domain in np.unique(self._row[rows]):
            batches = self._batches(rows[self._row[rows] == domain], random)
            turns += [((at + 0.5) / len(batches), batch) for at, batch in enumerate(batches)]
        return [batch for _, batch in sorted(turns, key=lambda turn: turn[0])]

    def _batches(self, rows: Array, random: np.random.Generator) -> list[Array]:
        size, rows, batches = self._recipe.batch_size, random.permutation(rows), []
        for low in range(0, len(rows), size * POOL):
            pool = rows[low : low + size * POOL]
            pool = pool[np.argsort(self.tokens.lengths[pool], kind="stable")]
            batches += [pool[at : at + size] for at in range(0, len(pool), size)]
        return [batches[at] for at in random.permutation(len(batches))]

    def batch(self, rows: Array) -> tuple[Inputs, Targets]:
        inputs, token, can_start = self.tokens.batch(rows)
        column, final = np.arange(token.shape[1]), self.tokens.lengths[rows, None] - 2
        last = np.minimum(column + self._reach[token], final)
        boundaries = self._boundaries[token] * ((column > 0) & (column <= final))[..., None]
        return inputs, Targets(can_start, boundaries, last, self._polarities[token])
