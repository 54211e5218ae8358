"""Names a group of points, with a phrase that earful knows or else in a customer's words."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from itertools import count as numbers

import numpy as np

from earful.themes.phrases import lemmas, phrases_for
from earful.themes.space import Array, centred, unit

# Handles, links, and a conjunction that joined the quote to the rest of its sentence.
CLUTTER = re.compile(r"@\w+|https?://\S+|^(and|but)\b|\b(and|but|or|because)\W*$", re.IGNORECASE)
LONGEST_NAME = 60
CANDIDATES = 150
QUOTES_READ = 400
# A name's merit is its similarity to the points, less this much for each word that they should
# have said and did not. That keeps "Uncomfortable seats" from naming complaints about beds.
UNSUPPORTED = 0.35
# A word is fully supported when this share of the points say it, for each unit of its literalness.
ENOUGH = 0.3
# A word that customers seldom use themselves still costs this share of `UNSUPPORTED`.
LEAST_COST = 0.3
# A phrase that stood for many training points is a general one, and gains this for each tenfold.
GENERALITY = 0.045
# A customer's words must fit this much better than a known phrase, since they read worse.
OWN_WORDS = 0.17
# A single word, such as "Rooms", seldom says what is wrong.
ONE_WORD = 0.12

Candidate = tuple[float, str, int | None]


def _tidied(quote: str) -> str:
    words = " ".join(CLUTTER.sub("", quote).split()).strip(".,;:!- ")
    words = words.lower() if words.isupper() else words
    if len(words) > LONGEST_NAME:
        words = words[:LONGEST_NAME].rsplit(" ", 1)[0] + "…"
    return words[:1].upper() + words[1:] or "Unnamed"


def _centrality(vectors: Array, mean: Array) -> tuple[Array, Array]:
    points = centred(vectors, mean)
    return points, points @ unit(points.mean(0))


def _candidates(vectors: Array, quotes: Sequence[str], mean: Array) -> Iterator[Candidate]:
    """Known phrases and short quotes, each with its merit before its words are checked."""
    points, centrality = _centrality(vectors, mean)
    phrases = phrases_for(mean)
    merits = phrases.similarity(unit(points.mean(0)), mean) + GENERALITY * np.log10(phrases.uses)
    for at in np.argsort(-merits, kind="stable")[:CANDIDATES]:
        yield merits[at], phrases.texts[at], None
    lengths = np.array(list(map(len, quotes)))
    merits = centrality - OWN_WORDS - 0.004 * np.abs(lengths - 25)
    for at in np.argsort(-merits, kind="stable")[:CANDIDATES]:
        yield merits[at], _tidied(quotes[at]), int(at)


def name(
    vectors: Array, quotes: Sequence[str], mean: Array, taken: Collection[str] = ()
) -> tuple[str, int | None]:
    """The name, and the row whose quote it is, if it is one."""
    some = quotes[:: -(-len(quotes) // QUOTES_READ)]
    said = Counter(chain.from_iterable(map(lemmas, some)))
    words = phrases_for(mean).literalness

    def unsupported(word: str) -> float:
        literalness = words.get(word, 1.0)
        missing = max(0, 1 - said[word] / len(some) / (ENOUGH * literalness))
        return missing * (LEAST_COST + (1 - LEAST_COST) * literalness)

    def merit(candidate: Candidate) -> float:
        fit, text, _ = candidate
        unsaid = sum(map(unsupported, sorted(lemmas(text))))
        return fit - UNSUPPORTED * unsaid - ONE_WORD * (" " not in text)

    ranked = sorted(_candidates(vectors, quotes, mean), key=merit, reverse=True)
    _, best, row = ranked[0]
    numbered = ((f"{best} ({number})", row) for number in numbers(2))
    used = {other.casefold() for other in taken}
    names = chain((candidate[1:] for candidate in ranked), numbered)
    return next(named for named in names if named[0].casefold() not in used)


def typical(vectors: Array, quotes: Sequence[str], mean: Array, count: int) -> list[int]:
    """The rows of quotes that are central, of a readable length, and unlike each other."""
    if not len(vectors):
        return []
    points, centrality = _centrality(vectors, mean)
    lengths = np.array(list(map(len, quotes)))
    merit = centrality - 0.005 * (np.maximum(35 - lengths, 0) + np.maximum(lengths - 90, 0))
    folded = np.array([_tidied(quote).casefold() for quote in quotes])
    chosen: list[int] = []
    likeness = np.zeros(len(points))
    while len(chosen) < count and np.isfinite(merit).any():
        row = int((merit - 0.5 * likeness).argmax())
        chosen.append(row)
        merit[folded == folded[row]] = -np.inf
        likeness = np.maximum(likeness, points @ points[row])
    return chosen
