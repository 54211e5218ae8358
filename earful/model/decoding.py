"""From the network's best span at each token to aspects in characters."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from earful.model.tokens import ADDRESS, Array, Tokens, may_hold_address
from earful.types import POLARITIES, Aspect


class Spans(NamedTuple):
    """Candidate spans, by their tokens' positions in `Tokens`."""

    text: Array
    first: Array
    last: Array
    polarity: Array
    score: Array


def logit(chance: Array) -> Array:
    chance = np.clip(chance.astype(np.float64), 1e-6, 1 - 1e-6)
    odds: Array = np.log(chance / (1 - chance))
    return odds


def _without_overlaps(spans: Spans) -> Array:
    """Positions in `spans`, in reading order. Of two that overlap, the better stays."""
    left = np.argsort(spans.first)
    kept = [left[:0]]
    while len(left):
        first, last = spans.first[left], spans.last[left]
        opens = np.ones(len(left), bool)
        opens[1:] = first[1:] > np.maximum.accumulate(last)[:-1]
        run = opens.cumsum() - 1
        best = np.lexsort((-spans.score[left], run))[opens]
        kept.append(left[best])
        # A weak, long span may have chained others that are clear of the best one.
        left = left[(last < first[best][run]) | (first > last[best][run])]
    chosen = np.concatenate(kept)
    return chosen[np.argsort(spans.first[chosen])]


def _outside_addresses(text: str, aspects: list[Aspect]) -> list[Aspect]:
    addresses = [match.span() for match in ADDRESS.finditer(text)]
    ends = [end for _, end in addresses]
    return [
        aspect
        for aspect in aspects
        if (at := bisect_right(ends, aspect.start)) == len(ends) or addresses[at][0] >= aspect.end
    ]


def decode(texts: list[str], tokens: Tokens, spans: Spans, lines: Array) -> list[list[Aspect]]:
    """`lines` has each text's calibration."""
    kept = _without_overlaps(spans)
    slope, intercept = lines[spans.text[kept]].T
    confidence = 1 / (1 + np.exp(-slope * logit(spans.score[kept]) - intercept))
    results: list[list[Aspect]] = [[] for _ in texts]
    for text, start, end, polarity, chance in zip(
        spans.text[kept].tolist(),
        tokens.starts[spans.first[kept]].tolist(),
        tokens.ends[spans.last[kept]].tolist(),
        spans.polarity[kept].tolist(),
        confidence.round(3).tolist(),
        strict=True,
    ):
        term = texts[text][start:end]
        if any(map(str.isalnum, term)):  # an emoji or a full stop names nothing
            results[text].append(Aspect(start, end, term, POLARITIES[polarity], chance))
    return [
        _outside_addresses(text, aspects) if aspects and may_hold_address(text) else aspects
        for text, aspects in zip(texts, results, strict=True)
    ]
