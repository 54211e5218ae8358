"""Finds the words in a hashtag, so that "#terribleservice" is read as "#terrible service"."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from tokenizers import Tokenizer, models

HASHTAG = re.compile(r"(?<![\w&/])#([A-Za-z]{5,60})")
# A tag that falls into shorter pieces than this, on average, is a name and stays whole.
SHORTEST_WORDS = 2.5


@lru_cache(maxsize=4)
def _segmenter(tokenizer: Tokenizer) -> Tokenizer:
    # A vocabulary lists common words first, so a word's rank stands in for its frequency.
    vocabulary = tokenizer.get_vocab()
    words = sorted(
        filter(re.compile("[a-z]{2,}").fullmatch, vocabulary), key=vocabulary.__getitem__
    )
    scores = [(word, -math.log(10 * rank)) for rank, word in enumerate(["a", "i", *words], 1)]
    return Tokenizer(models.Unigram([("?", 0.0), *scores], unk_id=0))


def _cuts(text: str, tokenizer: Tokenizer) -> list[int]:
    cuts = []
    for tag in HASHTAG.finditer(text):
        words = _segmenter(tokenizer).encode(tag[1].lower())
        if 0 not in words.ids and len(tag[1]) >= SHORTEST_WORDS * len(words):
            cuts += [tag.start(1) + start for start, _ in words.offsets[1:]]
    return cuts


def hashtag_cuts(texts: Sequence[str], tokenizer: Tokenizer) -> dict[int, list[int]]:
    """For each text that has any, the offsets at which a new word starts inside a hashtag."""
    found = ((at, _cuts(text, tokenizer)) for at, text in enumerate(texts) if "#" in text)
    return {at: cuts for at, cuts in found if cuts}


def spaced_at(text: str, cuts: list[int]) -> str:
    return " ".join(text[start:end] for start, end in pairwise([0, *cuts, len(text)]))
