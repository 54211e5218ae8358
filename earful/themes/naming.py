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
# A name with an "or" claims less, so its words cost only this share of that.
ALTERNATIVES = 0.7
# A word is fully supported when this share of the points say it, for each unit of its literalness.
ENOUGH = 0.3
# A word that customers seldom use themselves still costs this share of `UNSUPPORTED`.
LEAST_COST = 0.3
# A word this literal, which this share of the points say, is a thing that they are about.
LITERAL, COMMON = 0.6, 0.15
# A name gains this much for naming a thing, times the share of the points that say it.
THING = 0.15
# A name that is nearly the best, and differs from it in one word, may add that word after an "or".
RUNNERS_UP = 8
# A customer's words must fit this much better than a known phrase, since they read worse.
OWN_WORDS = 0.2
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
    merits = phrases.similarity(unit(points.mean(0)), mean) + phrases.priors
    for at in np.argsort(-merits, kind="stable")[:CANDIDATES]:
        yield merits[at], phrases.texts[at], None
    lengths = np.array(list(map(len, quotes)))
    merits = centrality - OWN_WORDS - 0.004 * np.abs(lengths - 25)
    for at in np.argsort(-merits, kind="stable")[:CANDIDATES]:
        yield merits[at], _tidied(quotes[at]), int(at)


class _Wording:
    """How well a name's words suit those of a theme's points."""

    def __init__(self, quotes: Sequence[str], literalness: dict[str, float]) -> None:
        self._quotes = list(map(lemmas, quotes[:: -(-len(quotes) // QUOTES_READ)]))
        self._said = Counter(chain.from_iterable(self._quotes))
        self._literalness = literalness

    def _share(self, word: str) -> float:
        return self._said[word] / len(self._quotes)

    def _is_thing(self, word: str) -> bool:
        return self._share(word) >= COMMON and self._literalness.get(word, 1.0) > LITERAL

    def _unsupported(self, word: str) -> float:
        literalness = self._literalness.get(word, 1.0)
        missing = max(0, 1 - self._share(word) / (ENOUGH * literalness))
        return missing**2 * (LEAST_COST + (1 - LEAST_COST) * literalness)

    def merit(self, text: str) -> float:
        words = sorted(lemmas(text) - {"and", "or"})
        unsaid = sum(map(self._unsupported, words)) * (ALTERNATIVES if " or " in text else 1)
        things = sum(map(self._share, filter(self._is_thing, words)))
        return THING * things - UNSUPPORTED * unsaid - ONE_WORD * (" " not in text)

    def _are_alternatives(self, one: str, other: str) -> bool:
        """Whether both words are common, and the points seldom say them together."""
        pair = lemmas(one) | lemmas(other)
        together = sum(pair <= quote for quote in self._quotes)
        fewer = min(map(self._said.__getitem__, pair), default=0)
        return len(pair) == 2 and fewer >= COMMON * len(self._quotes) and 3 * together < fewer

    def widened(self, text: str, others: list[str]) -> str:
        """Makes "Room too hot or cold" of "Room too hot" and "Room too cold"."""
        words = text.split()
        for rival in (other.lower().split() for other in others):
            if len(rival) == len(words) and "or" not in words:
                unlike = [at for at, word in enumerate(words) if word.lower() != rival[at]]
                if len(unlike) == 1 and self._are_alternatives(words[at := unlike[0]], rival[at]):
                    return " ".join([*words[: at + 1], "or", *rival[at:]])
        return text


def name(
    vectors: Array, quotes: Sequence[str], mean: Array, taken: Collection[str] = ()
) -> tuple[str, int | None]:
    """The name, and the row whose quote it is, if it is one."""
    wording = _Wording(quotes, phrases_for(mean).literalness)
    candidates = _candidates(vectors, quotes, mean)
    ranked = sorted(candidates, key=lambda one: one[0] + wording.merit(one[1]), reverse=True)
    _, best, row = ranked[0]
    known = [text for _, text, quoted in ranked[1 : 1 + RUNNERS_UP] if quoted is None]
    best = wording.widened(best, known)
    numbered = ((f"{best} ({number})", row) for number in numbers(2))
    used = {other.casefold() for other in taken}
    names = chain([(best, row)], (candidate[1:] for candidate in ranked), numbered)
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
