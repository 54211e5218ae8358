"""Encoders that others trained: a transformer, or word vectors."""

import gzip
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from transformers import AutoModel, AutoTokenizer

from earful.errors import EarfulError
from earful.model.folder import WORD_VECTORS
from earful.model.research.word_vectors import WordVectors
from earful.model.tokens import Array

# Files of vectors list the commonest words first, and the rest would only swell the model.
MOST_WORDS = 100_000
SPECIAL = ("[START]", "[END]", "[UNK]")


class Pretrained(NamedTuple):
    encoder: Any
    tokenizer: Tokenizer
    shape: dict[str, Any]
    markers: tuple[int, int]


def read_transformer(name: str, keep: list[int] | None) -> Pretrained:
    transformers.logging.set_verbosity_error()  # it lists the pretraining heads that it drops
    transformers.logging.disable_progress_bar()
    try:
        words = AutoTokenizer.from_pretrained(name, add_prefix_space=True)
        encoder = AutoModel.from_pretrained(name, attention_probs_dropout_prob=0.0, dtype="float32")
    except (OSError, TypeError, ValueError) as error:
        problem = str(error).splitlines()[0]
        raise EarfulError(f"Cannot load {name!r} as a BERT or RoBERTa encoder: {problem}") from None
    if keep:
        layers = encoder.encoder.layer
        if max(keep) >= len(layers):
            raise EarfulError(f"`layers` counts from 0, and {name} has {len(layers)}.")
        encoder.encoder.layer = torch.nn.ModuleList(layers[at] for at in keep)
        encoder.config.num_hidden_layers = len(keep)
    markers = words.cls_token_id, words.sep_token_id
    return Pretrained(encoder, words.backend_tokenizer, encoder.config.to_diff_dict(), markers)


def _vectors(path: Path) -> dict[str, Array]:
    found: dict[str, Array] = {}
    width = 0
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        for number, line in enumerate(lines, 1):
            cells = line.rstrip().split(" ")
            if len(cells) <= 2:  # word2vec's header, or an empty line
                continue
            width = width or len(cells) - 1
            try:
                vector = np.array(cells[1:][-width:], np.float32).reshape(width)
            except ValueError:
                raise EarfulError(
                    f"{path}, line {number}: not a word and {width} numbers."
                ) from None
            found.setdefault(" ".join(cells[:-width]).lower(), vector)
            if len(found) == MOST_WORDS:
                break
    if not found:
        raise EarfulError(f"{path} holds no word vectors.")
    return found


def read_vectors(path: Path) -> Pretrained:
    """From the text format of GloVe, word2vec and fastText. Letter case is ignored."""
    found = _vectors(path)
    known = torch.from_numpy(np.stack(list(found.values())))
    table = torch.cat([torch.randn(len(SPECIAL), known.shape[1]) * known.std(), known])
    encoder = WordVectors(*table.shape)
    encoder.words.weight.data = table
    vocabulary = {word: at for at, word in enumerate([*SPECIAL, *found])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token=SPECIAL[2]))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    shape = {"model_type": WORD_VECTORS, "vocab_size": len(table), "hidden_size": table.shape[1]}
    return Pretrained(encoder, tokenizer, shape, (0, 1))
