"""Merges that a person might want. None is ever applied here."""

import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import numpy as np
import simplemma
from msgspec import Struct
from sqlalchemy import Connection

from earful.insights.vectors import word_vectors
from earful.storage.queries.counts import latest_terms, topic_counts
from earful.storage.queries.filters import Filter

Why = Literal["spelling", "word form", "longer name", "similar meaning"]
Pairs = Iterator[tuple[int, int]]

# Merging rarer topics would move no number that anyone looks at.
CONSIDERED = 400
ALIKE_IN_SPELLING = 0.82
ALIKE_IN_MEANING = 0.4
SPELLINGS_READ = 50


class Suggestion(Struct):
    topic: str
    mentions: int
    into: str
    into_mentions: int
    why: Why


def _sharing(names: list[str], key: Callable[[str], str]) -> Pairs:
    first: dict[str, int] = {}
    for at, name in enumerate(names):
        if key(name) and first.setdefault(key(name), at) != at:
            yield first[key(name)], at


def _misspelt(names: list[str]) -> Pairs:
    """Two words that the dictionary knows are two words, as are "model 3" and "model 5"."""
    earlier = defaultdict[tuple[str, ...], list[str]](list)
    for at, name in enumerate(names):
        near = earlier[name[:1], *re.findall(r"\d+", name)]
        if len(name) >= 5 and not all(simplemma.is_known(word, "en") for word in name.split()):
            for match in difflib.get_close_matches(name, near, 1, ALIKE_IN_SPELLING):
                if abs(len(match) - len(name)) <= 2:
                    yield names.index(match), at
        near.append(name)


def _stem(name: str) -> str:
    return " ".join(simplemma.lemmatize(word, "en").casefold() for word in name.split())


def _longer(names: list[str]) -> Pairs:
    """A name that is another with one more word, such as "battery life"."""
    places = {name: at for at, name in enumerate(names)}
    for at, name in enumerate(names):
        words = name.split()
        shorter = {" ".join(words[1:]), " ".join(words[:-1])} & places.keys()
        if len(shorter) == 1:  # with two, it is a thing of its own: "screen price"
            yield places[shorter.pop()], at


def _is_proper_name(connection: Connection, topic: str) -> bool:
    """By the dictionary, or by how people write it."""
    if not simplemma.is_known(topic, "en") or not simplemma.lemmatize(topic, "en").islower():
        return True
    terms = latest_terms(connection, topic, SPELLINGS_READ)
    return 2 * sum(not term.islower() for term in terms) > len(terms)


def _similar(connection: Connection, names: list[str], model: Path) -> Pairs:
    """Words that the model holds nearer to each other than to any other topic.

    Proper names are left out, since the nearest word to a brand is its rival.
    """
    places, vectors = word_vectors(model, names)
    if len(places) < 2:
        return
    alike = vectors @ vectors.T - 2 * np.eye(len(places))
    nearest = alike.argmax(1)
    for one, other in enumerate(nearest):
        if one < other and nearest[other] == one and alike[one, other] >= ALIKE_IN_MEANING:
            pair = places[one], places[other]
            if not any(_is_proper_name(connection, names[at]) for at in pair):
                yield pair


def suggest_merges(connection: Connection, model: Path, limit: int = 30) -> list[Suggestion]:
    """Each into the more mentioned of the two. Those that would move most come first."""
    topics = topic_counts(connection, Filter(), CONSIDERED)
    names = [topic.topic.casefold() for topic in topics]
    kinds: list[tuple[Why, Pairs]] = [
        ("spelling", _sharing(names, lambda name: re.sub(r"[\s'._-]", "", name))),
        ("word form", _sharing(names, _stem)),
        ("spelling", _misspelt(names)),
        ("similar meaning", _similar(connection, names, model)),
        ("longer name", _longer(names)),
    ]
    found: dict[int, Suggestion] = {}
    for why, pairs in kinds:
        for common, rare in sorted(map(sorted, pairs), key=lambda pair: pair[1])[: limit // 2]:
            minor, major = topics[rare], topics[common]
            found.setdefault(
                rare, Suggestion(minor.topic, minor.mentions, major.topic, major.mentions, why)
            )
    return [found[at] for at in sorted(found)[:limit]]
