"""Texts in, aspects out."""

import ctypes
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Protocol, get_args

import numpy as np

from earful.errors import EarfulError
from earful.model.decoding import Spans, decode
from earful.model.folder import BUNDLED, GRAPH, ModelConfig, read_config
from earful.model.language import may_be_english
from earful.model.tokens import Array, Batch, Outputs, Tokens, read_tokenizer
from earful.types import DEFAULT_DOMAIN, MAX_TEXT, Aspect, Device, storable

# Texts are tokenised this many characters at a time, which bounds the memory of a large call.
CHUNK_CHARACTERS = 300_000
# A batch takes in shorter windows only down to this share of its longest.
LEAST_FILL = 0.7

Names = str | Sequence[str]


class Runtime(Protocol):
    device: str
    batch_tokens: int
    streams: int

    def run(self, batch: Batch) -> Sequence[Array]:
        """The outputs of `Cascade.forward`. Called from up to `streams` threads at once."""


class Read(NamedTuple):
    """One batch: each row's text, each cell's token, and what the network made of them."""

    text: Array
    token: Array
    can_start: Array
    can_end: Array
    outputs: Outputs


def _has_torch() -> bool:
    return bool(find_spec("torch") and find_spec("transformers"))


def require_torch(purpose: str) -> None:
    if not _has_torch():
        raise EarfulError(
            f"{purpose} needs earful's `train` extra: pip install '.[train]' in a clone."
        )


def _has_gpu() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")  # far quicker than importing torch to ask
    except OSError:
        return False
    if not _has_torch():
        return False
    import torch

    return torch.cuda.is_available()


def _open_runtime(folder: Path, config: ModelConfig, device: Device) -> Runtime:
    if device not in get_args(Device):
        raise EarfulError(f"Unknown device {device!r}. Use auto, cpu or cuda.")
    on_gpu = device == "cuda" or (device == "auto" and _has_gpu())
    if not on_gpu and (folder / GRAPH).exists():
        from earful.model.runtime_onnx import OnnxRuntime

        return OnnxRuntime(folder)
    require_torch("Device 'cuda'" if on_gpu else f"A model without {GRAPH}")
    from earful.model.runtime_torch import TorchRuntime

    return TorchRuntime(folder, config, device)


class Analyzer:
    """A loaded model. It may be shared between threads."""

    def __init__(self, model: str | PathLike[str] | None = None, device: Device = "auto") -> None:
        folder = BUNDLED if model is None else Path(model).expanduser()
        self.config = read_config(folder)
        self._tokenizer = read_tokenizer(folder)
        self._runtime = _open_runtime(folder, self.config, device)

    @property
    def version(self) -> str:
        return self.config.version

    @property
    def domains(self) -> list[str]:
        return list(self.config.domains)

    @property
    def device(self) -> str:
        return self._runtime.device

    def analyze(
        self, texts: Iterable[str], domain: Names = DEFAULT_DOMAIN, source: Names | None = None
    ) -> list[list[Aspect]]:
        """Each text's aspects, in reading order.

        `domain` and `source` are one name, or one for each text. Where the model has learned a
        source's own embedding, that takes the domain's place.
        """
        return [aspects or [] for aspects in self.score(texts, domain, source)]

    def score(
        self, texts: Iterable[str], domain: Names = DEFAULT_DOMAIN, source: Names | None = None
    ) -> list[list[Aspect] | None]:
        """As `analyze`, but with None for a text that is not scored, being clearly not English."""
        texts = _checked(texts)
        domains = self._embeddings(domain, source, len(texts))
        results: list[list[Aspect] | None] = [None] * len(texts)
        for rows in _english_chunks(texts):
            chunk = [texts[row] for row in rows]
            tokens = self.tokenize(chunk, domains[rows])
            found = decode(chunk, tokens, self._spans(tokens), self.config.calibration)
            for row, aspects in zip(rows, found, strict=True):
                results[row] = aspects
        return results

    def tokenize(self, texts: list[str], embeddings: Array) -> Tokens:
        return Tokens(storable(texts), embeddings, self._tokenizer, self.config)

    def read(self, tokens: Tokens) -> list[Read]:
        def run(windows: Array) -> Read:
            batch, token, can_start = tokens.batch(windows)
            outputs = Outputs(*self._runtime.run(batch))
            return Read(tokens.text[windows], token, can_start, batch.can_end, outputs)

        batches = list(_batches(tokens.lengths, self._runtime.batch_tokens))
        if len(batches) < 2:
            return list(map(run, batches))
        with ThreadPoolExecutor(self._runtime.streams) as pool:
            return list(pool.map(run, batches))

    def _embeddings(self, domain: Names, source: Names | None, count: int) -> Array:
        if isinstance(domain, str) and (source is None or isinstance(source, str)):
            return np.full(count, self.config.row(domain, source))
        domains, sources = _each(domain, count, "domains"), _each(source or "", count, "sources")
        return np.array(list(map(self.config.row, domains, sources)), np.int64)

    def _spans(self, tokens: Tokens) -> Spans:
        found = [Spans(*np.empty((5, 0), np.int64))]
        for text, token, can_start, _, (score, last, polarity, *_) in self.read(tokens):
            cells = rows, columns = np.nonzero(can_start & (score >= self.config.threshold))
            first = token[cells]
            reach = last[cells] - columns
            found.append(Spans(text[rows], first, first + reach, polarity[cells], score[cells]))
        return Spans(*map(np.concatenate, zip(*found, strict=True)))


def _each(names: Names, count: int, kind: str) -> Sequence[str]:
    if isinstance(names, str):
        return [names] * count
    if len(names) != count:
        raise EarfulError(f"Got {len(names)} {kind} for {count} texts. Give one, or one each.")
    return names


def _checked(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise TypeError("Expected a list of texts. For one text, pass [text].")
    texts = list(texts)
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"Text {row} is {type(text).__name__}, not str.")
        if len(text) > MAX_TEXT:
            raise EarfulError(
                f"Text {row} has {len(text):,} characters. The limit is {MAX_TEXT:,}."
            )
    return texts


def _english_chunks(texts: list[str]) -> Iterator[list[int]]:
    rows, size = [], 0
    for row, text in enumerate(texts):
        if may_be_english(text):
            rows.append(row)
            size += len(text) + 1
        if size >= CHUNK_CHARACTERS:
            yield rows
            rows, size = [], 0
    if rows:
        yield rows


def _batches(lengths: Array, tokens: int) -> Iterator[Array]:
    """Windows of like length, longest first, so that little is padding and streams end together."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        longest = lengths[order[0]]
        batch = order[: max(1, tokens // longest)]
        batch = batch[lengths[batch] >= LEAST_FILL * longest]
        yield batch
        order = order[len(batch) :]
