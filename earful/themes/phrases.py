"""The model-written phrases from which themes take their names."""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earful.themes.space import Array

PHRASES = Path(__file__).with_name("phrases.npz")


class Phrases(NamedTuple):
    texts: Array
    vectors: Array
    # The number of training points that each phrase stood for.
    uses: Array
    words: Array
    # For each word, how often a phrase's points said that word themselves. This is high for things,
    # such as "seat", and low for the words of a report, such as "poor".
    literalness: Array


@cache
def read_phrases() -> Phrases:
    with np.load(PHRASES) as stored:
        return Phrases(**stored)


@lru_cache(maxsize=50_000)
def _lemma(word: str) -> str:
    import simplemma  # slow to import

    return simplemma.lemmatize(word, "en").lower()


def lemmas(text: str) -> set[str]:
    return set(map(_lemma, re.findall(r"\w+(?:'\w+)?", text.lower().replace("’", "'"))))
