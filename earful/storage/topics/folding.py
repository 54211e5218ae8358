"""The topic that a term is counted under."""

import re
import unicodedata
from functools import lru_cache

import inflection

LONGEST_TOPIC = 100
_PLURAL_ACRONYM = re.compile(r"(?<=[A-Z]{2})s$")
_LAST_WORD = re.compile(r"(?<![\w'])[a-z]+$")


def _singular(word: str) -> str:
    import simplemma  # not above, since it is a quarter of a report's start

    if simplemma.is_known(word, "en"):
        # The dictionary also undoes verb forms, and "syncing" is not a plural.
        lemma = simplemma.lemmatize(word, "en").casefold()
        regular = word.endswith("s") and word[0] == lemma[0]
        return lemma if regular or inflection.pluralize(lemma) == word else word
    # An unknown word is mostly a name, with a plain plural, or else a short acronym.
    return re.sub(r"(?<=..[^iosu])s$", "", word) if len(word) > 4 else word


@lru_cache(50_000)
def fold(term: str) -> str:
    """`term` without its case, its plural or odd spacing: "Batteries" gives "battery"."""
    term = _PLURAL_ACRONYM.sub("", unicodedata.normalize("NFKC", term))
    words = term.casefold().replace("’", "'").split()
    return _LAST_WORD.sub(lambda word: _singular(word[0]), " ".join(words))[:LONGEST_TOPIC]
