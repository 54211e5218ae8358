"""What the model's table of words says of their meaning. No network is run."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from earful.insights.chance import Array
from earful.model.folder import TOKENIZER, WEIGHTS


@lru_cache(1)
def _load(model: Path) -> tuple[Any, Array, Array]:
    from safetensors import safe_open
    from tokenizers import Tokenizer

    with safe_open(model / WEIGHTS, "numpy") as weights:
        stored = (key for key in weights.keys() if "embeddings." in key)  # noqa: SIM118
        sizes = {key: weights.get_slice(key).get_shape() for key in stored}
        table = weights.get_tensor(max(sizes, key=lambda key: sizes[key]))
    return Tokenizer.from_file(str(model / TOKENIZER)), table, _unit(table[::16]).mean(0)


def _unit(rows: Array) -> Array:
    rows = rows.astype(np.float32)
    unit: Array = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)
    return unit


def word_vectors(model: Path, names: list[str]) -> tuple[list[int], Array]:
    """Which of `names` are one whole token, and their directions. Pieces of words would mislead."""
    tokenizer, table, centre = _load(model)
    tokens = {
        at: ids[0]
        for at, name in enumerate(names)
        if name.isascii()
        and name.isalpha()
        and len(ids := tokenizer.encode(f" {name}", add_special_tokens=False).ids) == 1
    }
    return list(tokens), _unit(_unit(table[list(tokens.values())]) - centre)
