"""earful with a network that takes no time, in a GPU's batches: the rest is what a GPU waits for.

Run as `python -m benchmarks.speed.no_network COMMAND`.
"""

from collections.abc import Iterator, Sequence
from typing import Any
from unittest.mock import patch

import numpy as np

from earful.cli.main import main
from earful.model import analyzer
from earful.model.tokens import Array, Inputs, like_lengths


class NoNetwork:
    device, streams = "cuda", 2

    def __init__(self, *_: object) -> None:
        pass

    def batches(self, lengths: Array) -> Iterator[Array]:
        return like_lengths(lengths, 16_384, 0.9)

    def run(self, batch: Inputs) -> Sequence[Array]:
        """Each window's second token is an aspect."""
        rows, width = batch.ids.shape
        score, last = np.zeros((rows, width), np.float32), np.tile(np.arange(width), (rows, 1))
        score[:, 2] = 0.99
        return score, last, last % 3, score, score


def without_network() -> Any:
    return patch.object(analyzer, "_open_runtime", NoNetwork)


if __name__ == "__main__":
    with without_network():
        main()
