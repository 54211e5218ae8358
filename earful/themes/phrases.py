"""The model-written phrases from which themes take their names."""

import re
from functools import cache, lru_cache
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earful.themes.space import Array, unit

PHRASES = Path(__file__).with_name("phrases.npz")


class Phrases(NamedTuple):
    texts: list[str]
    units: Array
    # How good a name each phrase is, before any points are seen.
    priors: Array
    # For each word, how often a phrase's points said that word themselves. This is high for things,
    # such as "seat", and low for the words of a report, such as "poor".
    literalness: dict[str, float]
    mean: Array

    def similarity(self, direction: Array, mean: Array) -> Array:
        """Each phrase's cosine with `direction` once `mean` is subtracted from the phrase."""
        lengths = np.sqrt(1 - 2 * self.units @ mean + mean @ mean)
        cosines: Array = (self.units @ direction - mean @ direction) / lengths
        return cosines


@cache
def _sides() -> list[Phrases]:
    with np.load(PHRASES) as stored:
        texts, words = (stored[name].astype(str).tolist() for name in ("texts", "words"))
        literalness = dict(zip(words, stored["literalness"].tolist(), strict=True))
        units, priors, praise = unit(stored["vectors"]), stored["priors"], stored["praise"]
    return [
        Phrases(
            list(compress(texts, own)), units[own], priors[own], literalness, units[own].mean(0)
        )
        for own in (~praise, praise)
    ]


def phrases_for(mean: Array) -> Phrases:
    """The phrases of praise or of problems, whichever side's points have this mean."""
    return max(_sides(), key=lambda side: float(unit(side.mean) @ mean))


@lru_cache(maxsize=50_000)
def _lemma(word: str) -> str:
    import simplemma  # slow to import

    return simplemma.lemmatize(word, "en").lower()


def lemmas(text: str) -> set[str]:
    return set(map(_lemma, re.findall(r"\w+(?:'\w+)?", text.lower().replace("’", "'"))))
