"""Chooses texts for a teacher to label: new ones mixed from old, or the hardest for the student."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from random import Random

from earful.model.analyzer import Analyzer
from earful.model.training.soft_labels import SoftLabel, from_teacher
from earful.types import Label

# The chances that a remix replaces a target, and any other word.
NEW_TARGET, NEW_WORD = 0.6, 0.12

Neighbours = tuple[str, str]


def targets(labels: Iterable[SoftLabel]) -> set[str]:
    return {x.text[o.start : o.end] for x in labels for o in x.starts if o.chance >= 0.5}


def _pieces(label: Label) -> Iterator[tuple[str, Neighbours | None]]:
    """The text in order: each target with None, and each word or gap with what surrounds it."""
    at = 0
    for aspect in [*sorted(label.aspects, key=lambda aspect: aspect.start), None]:
        parts = re.findall(r"[\w'’]+|[^\w'’]+", label.text[at : aspect.start if aspect else None])
        around = ["", "", *(part.lower() for part in parts), "", ""]
        for i, part in enumerate(parts):
            yield part, ("".join(around[i : i + 2]), "".join(around[i + 3 : i + 5]))
        if aspect:
            yield aspect.term, None
            at = aspect.end


def remix(labels: Sequence[Label], terms: set[str], count: int, random: Random) -> list[str]:
    """Up to `count` new texts. A word gives way only to one seen between the same neighbours."""
    frames = [list(_pieces(label)) for label in labels if label.aspects]
    stand_ins: dict[Neighbours | None, list[str]] = defaultdict(list)
    for label in labels:
        for piece, place in _pieces(label):
            stand_ins[place].append(piece)
    # Each term once, so that rare ones get as much practice as common ones.
    stand_ins[None] = sorted(terms.union(stand_ins[None]))
    texts = (
        "".join(
            random.choice(stand_ins[place])
            if random.random() < (NEW_WORD if place else NEW_TARGET)
            else piece
            for piece, place in random.choice(frames)
        )
        for _ in range(count if frames else 0)
    )
    known = {label.text for label in labels}
    return [text for text in dict.fromkeys(texts) if text not in known]


def _doubt(label: SoftLabel) -> float:
    """For its length, since training pays by the token."""
    opening = sum(o.chance * (2 - o.chance - max(o.polarity)) for o in label.starts)
    closing = sum(chance * (1 - chance) for _, chance in label.ends)
    return (opening + closing) / (len(label.text) + 40)


def hardest(student: Analyzer, texts: list[str], domain: str, share: float) -> list[str]:
    """The share of `texts` that `student` is least sure of."""
    ranked = sorted(from_teacher(student, texts, domain, 1.0), key=_doubt, reverse=True)
    return [label.text for label in ranked[: round(share * len(texts))]]
