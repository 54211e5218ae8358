"""A pretrained sentence encoder's vectors, which a model's points are taught to match."""

from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from earful.errors import EarfulError
from earful.model.networks.point_head import GIST_WIDTH
from earful.model.runtimes.torch import autocast
from earful.model.tokens import Array, like_lengths
from earful.model.training.pretrained import read_transformer

BATCH_TOKENS = 1024
LONGEST = 64


def unit(vectors: Array) -> Array:
    scaled: Array = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scaled


@torch.inference_mode()
def _encode(name: str, texts: list[str]) -> Array:
    encoder, tokenizer, shape, _ = read_transformer(name, None)
    if shape["hidden_size"] != GIST_WIDTH:
        raise EarfulError(f"`gist_encoder` must give vectors of {GIST_WIDTH} numbers.")
    tokenizer.no_padding()
    tokenizer.enable_truncation(LONGEST)
    ids = [encoding.ids for encoding in tokenizer.encode_batch(texts)]
    vectors = np.empty((len(texts), GIST_WIDTH), np.float32)
    # Each batch holds texts of one length, so nothing is padded.
    batches = list(like_lengths(np.array(list(map(len, ids))), BATCH_TOKENS, least_fill=1))
    with autocast(torch.device("cpu")):
        for rows in tqdm(batches, "Embedding gists", mininterval=5):
            hidden = encoder(torch.tensor([ids[row] for row in rows]))[0]
            vectors[rows] = hidden.float().mean(1).numpy()
    return unit(vectors)


def sentence_vectors(name: str, texts: list[str], saved: Path) -> dict[str, Array]:
    """By text. They are kept in `saved`, for a run that is resumed."""
    texts = list(dict.fromkeys(texts))
    if not saved.exists():
        partial = saved.with_suffix(".partial.npy")
        np.save(partial, _encode(name, texts))
        partial.replace(saved)
    return dict(zip(texts, np.load(saved), strict=True))
