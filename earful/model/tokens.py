"""Texts as tokens, windows and padded batches. Training and inference share all three."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Regex, Tokenizer, normalizers

from earful.model.folder import TOKENIZER, ModelConfig, damaged
from earful.model.hashtags import hashtag_cuts, spaced_at

Array = NDArray[Any]

URL = r"(?i:\bhttps?://|\bwww\.)\S+"
HANDLE = r"(?<![\w@])@\w+(?:[.@-]\w+)*"
ADDRESS = re.compile(f"{URL}|{HANDLE}")
# Tokens of context on each side of a cut that falls inside a sentence.
MARGIN = 12


def may_hold_address(text: str) -> bool:
    """Spares most texts the search for `ADDRESS`, which takes twenty times as long."""
    return "@" in text or "://" in text or "w." in text or "W." in text


def like_lengths(lengths: Array, tokens: int, least_fill: float = 0.7) -> Iterator[Array]:
    """Batches of windows, the longest first so that streams end together.

    A batch takes in shorter windows only down to `least_fill` of its longest.
    """
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        longest = lengths[order[0]]
        batch = order[: max(1, tokens // longest)]
        batch = batch[lengths[batch] >= least_fill * longest]
        yield batch
        order = order[len(batch) :]


def adapt_tokenizer(tokenizer: Tokenizer) -> Tokenizer:
    """Teach an encoder's tokenizer about posts. Its normalizers keep offsets into the raw text."""
    steps = [
        normalizers.Replace(Regex(URL), "http://url"),
        normalizers.Replace(Regex(HANDLE), "@user"),
        normalizers.Replace(Regex("[\u2018\u2019]"), "'"),
        normalizers.Replace(Regex("[\u201c\u201d]"), '"'),
        # Otherwise a word that touches an emoji becomes one unknown token with it.
        normalizers.Replace(
            Regex(r"(?<=[\p{L}\p{N}])(?=\p{So})|(?<=[\p{So}\p{Sk}\ufe0f])(?=[\p{L}\p{N}])"), " "
        ),
        normalizers.Replace(Regex(r"\s{2,}|[^\S ]"), " "),
    ]
    if tokenizer.normalizer is not None:
        steps.append(tokenizer.normalizer)
    tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def read_tokenizer(folder: Path) -> Tokenizer:
    try:
        return Tokenizer.from_file(str(folder / TOKENIZER))
    except Exception as error:  # it raises nothing narrower
        raise damaged(folder, error) from None


class Inputs(NamedTuple):
    """The network's inputs, a row per window."""

    ids: Array
    mask: Array
    domain: Array
    can_end: Array


class Outputs(NamedTuple):
    """The network's outputs: at each cell, the best span that starts there."""

    score: Array
    last: Array
    polarity: Array
    # The logits behind them, which a student learns from.
    boundaries: Array
    polarities: Array
    # What each token says of the point around it. See `points.TAGS` for the columns.
    points: Array | None = None


class Tokens:
    """The tokens of many texts, end to end, and the windows that cover them."""

    def __init__(
        self, texts: Sequence[str], domains: Array, tokenizer: Tokenizer, config: ModelConfig
    ) -> None:
        tokenizer.encode_special_tokens = True  # "[SEP]" in a comment is plain text
        cuts = hashtag_cuts(texts, tokenizer) if config.splits_hashtags else {}
        spaced = [
            spaced_at(text, cuts[at]) if at in cuts else text for at, text in enumerate(texts)
        ]
        encodings = tokenizer.encode_batch(spaced, add_special_tokens=False)
        self._texts = texts
        self._domains = domains
        self._config = config
        self._joiners = [tokenizer.token_to_id(sign) or -1 for sign in "'-"]
        self.bounds = np.cumsum([0, *map(len, encodings)])
        self.ids = np.fromiter(chain.from_iterable(e.ids for e in encodings), np.int64)
        offsets = chain.from_iterable(chain.from_iterable(e.offsets for e in encodings))
        places = np.fromiter(offsets, np.int64).reshape(-1, 2)
        for text, at in cuts.items():
            own = places[self.bounds[text] : self.bounds[text + 1]]
            own -= np.searchsorted(at + np.arange(len(at)), own)
        self.starts, self.ends = places.T

        words = np.fromiter(chain.from_iterable(e.word_ids for e in encodings), np.int64)
        edges = np.ones(len(words) + 1, bool)
        edges[1:-1] = words[1:] != words[:-1]
        edges[self.bounds] = True
        self.can_start, self.can_end = edges[:-1], edges[1:]

        windows = [window for text in range(len(texts)) for window in self._windows(text)]
        # A window reads `low:high`, and answers for the spans that start in `own_low:own_high`.
        columns = np.array(windows, np.int64).reshape(-1, 5).T
        self.text, self.low, self.high, self.own_low, self.own_high = columns
        self.lengths = self.high - self.low + len(config.markers)

    def locate(self, text: int, start: int, end: int) -> tuple[int, int] | None:
        """The first and last token of the whole words under a span of characters."""
        low, high = self.bounds[text : text + 2]
        first = low + np.searchsorted(self.ends[low:high], start, "right")
        last = low + np.searchsorted(self.starts[low:high], end) - 1
        if first > last:
            return None
        while not self.can_start[first]:
            first -= 1
        while not self.can_end[last]:
            last += 1
        return int(first), int(last)

    def batch(self, rows: Array) -> tuple[Inputs, Array, Array]:
        """The inputs for some windows, each cell's token, and the cells where a span may start."""
        lengths = self.lengths[rows, None]
        column = np.arange(lengths.max())
        inside = (column > 0) & (column < lengths - 1)
        token = np.where(inside, self.low[rows, None] + column - 1, 0)
        opening, closing = self._config.markers
        ids = np.where(inside, self.ids[token], closing)
        ids[:, 0] = opening
        domain = self._domains[self.text[rows]]
        inputs = Inputs(ids, column < lengths, domain, inside & self.can_end[token])
        return inputs, token, self.owned(rows, len(column)) & self.can_start[token]

    def text_of(self, tokens: Array) -> Array:
        """The text that each token is in."""
        return np.searchsorted(self.bounds, tokens, "right") - 1

    def opens_word(self) -> Array:
        """As `can_start`, but "I've" and "log-in" are each one word."""
        joins = np.isin(self.ids, self._joiners)
        opens: Array = self.can_start.copy()
        opens[1:] &= (self.starts[1:] > self.ends[:-1]) | ~(joins[1:] | joins[:-1])
        opens[self.bounds[self.bounds < len(opens)]] = True
        return opens

    def owned(self, rows: Array, width: int) -> Array:
        """The cells of a batch whose tokens these windows answer for."""
        token = self.low[rows, None] + np.arange(width) - 1
        cells: Array = (token >= self.own_low[rows, None]) & (token < self.own_high[rows, None])
        return cells

    def _windows(self, text: int) -> list[tuple[int, int, int, int, int]]:
        size = self._config.window
        own, stop = self.bounds[text : text + 2].tolist()
        low, windows = own, []
        while stop - low > size:
            cut = self._sentence_break(text, own, low + size)
            margin = 0 if cut else min(MARGIN, size // 4)
            cut = cut or low + size - margin
            windows.append((text, low, cut + margin, own, cut))
            low, own = cut - margin, cut
        if own < stop:
            windows.append((text, low, stop, own, stop))
        return windows

    def _sentence_break(self, text: int, low: int, high: int) -> int | None:
        """The last token in `low + 1 ..= high` that opens a sentence."""
        string = self._texts[text]
        for token in range(high, low, -1):
            end, start = self.ends[token - 1], self.starts[token]
            if end < start and (string[end - 1] in ".!?" or "\n" in string[end:start]):
                return token
        return None
