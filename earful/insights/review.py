"""The review queue: the comments whose labels would teach the model most."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import cycle
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection

from earful.storage.learning.labels import count_labels
from earful.storage.learning.review import Candidate, draw_candidates, latest_labels
from earful.storage.queries.comments import ShownComment, read_comments

Reason = Literal["unsure", "nothing_found", "random"]

# Random ones catch the mistakes that the model is sure of, and keep the labels typical.
MIX: tuple[Reason, ...] = ("unsure", "random", "unsure", "nothing_found")
DRAWN = 1500
LABELS_COMPARED = 3000
# Texts that share this much of their words are near-duplicates.
ALIKE = 0.7

Words = frozenset[str]
# Copies of a post differ in their links, handles and numbers.
_INCIDENTAL = re.compile(r"https?://\S+|@\S+")
_WORD = re.compile(r"[^\W\d_]+")


class Offer(Struct):
    reason: Reason
    comment: ShownComment


class ReviewQueue(Struct):
    offers: list[Offer]
    # Of all sources.
    labels: int


def _words(text: str) -> Words:
    return frozenset(_WORD.findall(_INCIDENTAL.sub(" ", text).casefold()))


class _Seen:
    """Texts, by their words, so that a new one is compared only with those that may be like it."""

    def __init__(self) -> None:
        self._with: dict[str, list[Words]] = defaultdict(list)

    def add(self, words: Words) -> None:
        for word in words:
            self._with[word].append(words)

    def has_like(self, words: Words) -> bool:
        # A text that is alike lacks few of these words, so it has one of the rarest.
        rarest = sorted((self._with[word] for word in words), key=len)
        return any(
            len(words & other) >= ALIKE * len(words | other)
            for others in rarest[: len(words) - int(ALIKE * len(words)) + 1]
            for other in others
        )


def _chance_of_a_miss(texts: list[tuple[Candidate, Words]]) -> Callable[[Words], float]:
    """The model keeps no score where it finds nothing. A word that is mostly an aspect hints."""
    met = Counter(word for _, words in texts for word in words)
    marked = Counter(word for one, _ in texts for word in _words(" ".join(one.terms)))
    return lambda words: max(marked[word] / (met[word] + 1) for word in words)


def review_queue(connection: Connection, source: str | None, limit: int) -> ReviewQueue:
    drawn = [(one, _words(one.text)) for one in draw_candidates(connection, source, DRAWN)]
    drawn = [(one, words) for one, words in drawn if words]
    known = [(one, _words(one.text)) for one in latest_labels(connection, source, LABELS_COMPARED)]
    seen, missed = _Seen(), _chance_of_a_miss(drawn + known)
    for _, words in known:
        seen.add(words)
    found = sorted((pair for pair in drawn if pair[0].terms), key=lambda p: p[0].confidence or 0)
    empty = sorted((pair for pair in drawn if not pair[0].terms), key=lambda p: -missed(p[1]))
    lines = {"unsure": iter(found), "nothing_found": iter(empty), "random": iter(drawn)}
    reasons: dict[tuple[str, str], Reason] = {}
    for reason in cycle(MIX):
        if pair := next((pair for pair in lines[reason] if not seen.has_like(pair[1])), None):
            seen.add(pair[1])
            reasons[pair[0].source, pair[0].id] = reason
        if len(reasons) == limit or (reason == "random" and not pair):
            break
    comments = read_comments(connection, list(reasons))
    offers = [Offer(reasons[comment.source, comment.id], comment) for comment in comments]
    return ReviewQueue(offers, count_labels(connection))
