"""Labels as token targets, and their order in a run."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from earful.errors import EarfulError
from earful.model.folder import ModelConfig
from earful.model.tokens import Array, Batch, Tokens
from earful.model.training.recipe import Recipe
from earful.types import POLARITIES, Label

NO_SPAN = -100
# Batches are cut from shuffled pools this many batches large, each sorted by length.
POOL = 50


class Targets(NamedTuple):
    can_start: Array
    is_end: Array
    last: Array
    polarity: Array


class Examples:
    """Every window of the recipe's training sets, given as one list of labels per set."""

    def __init__(
        self,
        recipe: Recipe,
        sets: Sequence[Sequence[Label]],
        tokenizer: Tokenizer,
        config: ModelConfig,
    ) -> None:
        self._recipe = recipe
        labels = [label for labels in sets for label in labels]
        origin = np.repeat(np.arange(len(sets)), [len(labels) for labels in sets])
        domains = np.array([config.domain_index(data.domain) for data in recipe.train])
        self.tokens = Tokens([label.text for label in labels], domains[origin], tokenizer, config)
        self._origin = origin[self.tokens.text]

        count = len(self.tokens.ids)
        self._is_end = np.zeros(count, bool)
        self._reach = np.zeros(count, np.int64)
        self._polarity = np.full(count, NO_SPAN)
        for text, label in enumerate(labels):
            for aspect in label.aspects:
                if span := self.tokens.locate(text, aspect.start, aspect.end):
                    first, last = span
                    self._is_end[last] = True
                    self._reach[first] = last - first
                    self._polarity[first] = POLARITIES.index(aspect.polarity)

    def schedule(self) -> list[Array]:
        """The windows of each step. They depend on the seed alone, so a run can resume."""
        recipe, steps = self._recipe, []
        random = np.random.default_rng(recipe.seed)
        size = recipe.batch_size
        for epoch in range(recipe.epochs):
            passes = np.array([data.passes(epoch) for data in recipe.train])[self._origin]
            rows = random.permutation(np.repeat(np.arange(len(passes)), passes))
            batches = []
            for low in range(0, len(rows), size * POOL):
                pool = rows[low : low + size * POOL]
                pool = pool[np.argsort(self.tokens.lengths[pool], kind="stable")]
                batches += [pool[at : at + size] for at in range(0, len(pool), size)]
            steps += [batches[at] for at in random.permutation(len(batches))]
        if not steps:
            raise EarfulError("The recipe leaves no text to train on.")
        return steps

    def batch(self, rows: Array) -> tuple[Batch, Targets]:
        inputs, token, can_start = self.tokens.batch(rows)
        last = np.minimum(
            np.arange(token.shape[1]) + self._reach[token], self.tokens.lengths[rows, None] - 2
        )
        polarity = np.where(can_start, self._polarity[token], NO_SPAN)
        return inputs, Targets(can_start, self._is_end[token], last, polarity)
