"""From what the network says of each token to points in characters."""

import numpy as np

from earful.model.runtimes.streams import BatchResult
from earful.model.tokens import Array, Tokens
from earful.types import KINDS, VECTOR_WIDTH, Point

# The columns of a token's features. A point's kind, flags and vector are means over its tokens.
TAGS = slice(0, 3)
KIND = slice(TAGS.stop, TAGS.stop + len(KINDS))
FLAGS = slice(KIND.stop, KIND.stop + 2)
VECTOR = slice(FLAGS.stop, FLAGS.stop + VECTOR_WIDTH)
OUTSIDE, BEGIN, INSIDE = range(3)

# A word belongs to a point above the first chance. A point needs the second, on average.
WORD_THRESHOLD, POINT_THRESHOLD = 0.3, 0.55
# Added to the logit of beginning a point. Two points run together cost more than one cut in two.
BEGIN_BIAS = 0.5
# Taken from the sum of the chances in a point, so that a short one must be surer than a long one.
DOUBT = 0.2
# The logit above which a flag is set. At this value it is set about as often as in the dev labels.
FLAG_THRESHOLD = -1.4


def softmax(logits: Array) -> Array:
    powers = np.exp(logits - logits.max(-1, keepdims=True), dtype=np.float64)
    shares: Array = powers / powers.sum(-1, keepdims=True)
    return shares


def token_features(tokens: Tokens, batches: list[BatchResult]) -> Array:
    """A row for each token, from the window that answers for it."""
    features = np.empty((len(tokens.ids), VECTOR.stop), np.float32)
    for batch in batches:
        assert batch.outputs.points is not None
        features[batch.token[batch.owned]] = batch.outputs.points[batch.owned]
    return features


def span_means(features: Array, first: Array, stop: Array) -> Array:
    """The mean row of each span. An empty span gives zeros."""
    means = np.zeros((len(first), *features.shape[1:]), np.float32)
    for row, (low, high) in enumerate(zip(first.tolist(), stop.tolist(), strict=True)):
        means[row] = np.add.reduce(features[low:high]) / max(high - low, 1)
    return means


def packed(vectors: Array) -> list[bytes]:
    peaks = np.abs(vectors).max(1, keepdims=True, initial=1e-9)
    return [row.tobytes() for row in np.rint(vectors * (127 / peaks)).astype(np.int8)]


def point_spans(tokens: Tokens, features: Array) -> tuple[Array, Array]:
    """Each point's first token, and the token after its last. A point may cross windows."""
    # A word's first token speaks for the whole word.
    opens = tokens.opens_word()
    word = np.flatnonzero(opens)[opens.cumsum() - 1]
    tags = softmax(features[word, TAGS] + BEGIN_BIAS * np.eye(3)[BEGIN])
    chance = 1 - tags[:, OUTSIDE]
    within = chance >= WORD_THRESHOLD
    edges = np.ones(len(word) + 1, bool)
    begins = opens & (tags[:, BEGIN] > tags[:, INSIDE])
    edges[1:-1] = begins[1:] | (within[1:] != within[:-1])
    edges[tokens.bounds] = True
    # Where a point seems to begin at two tokens in a row, it begins at the first.
    edges[1:-1] &= ~(edges[:-2] & within[:-1] & within[1:])
    edges[tokens.bounds] = True
    first, stop = np.flatnonzero(edges[:-1] & within), np.flatnonzero(edges[1:] & within) + 1
    sums = np.concatenate([[0], chance.cumsum()])
    sure = sums[stop] - sums[first] - DOUBT >= POINT_THRESHOLD * (stop - first)
    return _trimmed(tokens, softmax(features[word, TAGS]), opens, first[sure], stop[sure])


def _trimmed(
    tokens: Tokens, tags: Array, opens: Array, first: Array, stop: Array
) -> tuple[Array, Array]:
    """Moves each edge inwards to its likeliest place, which drops a stray "and" or "but"."""
    within = 1 - tags[:, OUTSIDE]
    goes_on = np.append(np.where(opens, tags[:, INSIDE], np.inf)[1:], 0)
    goes_on[tokens.bounds[1:] - 1] = 0
    begins, ends = np.where(opens, tags[:, BEGIN], -np.inf), within - goes_on
    for at, (low, high) in enumerate(zip(first.tolist(), stop.tolist(), strict=True)):
        reach = max((high - low) // 2, 1)
        first[at] = low + begins[low : low + reach].argmax()
        stop[at] = high - reach + 1 + ends[high - reach : high].argmax()
    return first, stop


def decode_points(texts: list[str], tokens: Tokens, features: Array) -> list[list[Point]]:
    first, stop = point_spans(tokens, features)
    means = span_means(features, first, stop)
    results: list[list[Point]] = [[] for _ in texts]
    for text, start, end, kind, (vague, leaving), vector in zip(
        tokens.text_of(first).tolist(),
        tokens.starts[first].tolist(),
        tokens.ends[stop - 1].tolist(),
        means[:, KIND].argmax(1).tolist(),
        (means[:, FLAGS] > FLAG_THRESHOLD).tolist(),
        packed(means[:, VECTOR]),
        strict=True,
    ):
        quote = texts[text][start:end]
        results[text].append(Point(start, end, quote, KINDS[kind], vague, leaving, vector))
    return results
