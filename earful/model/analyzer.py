"""Texts in, aspects and points out."""

import ctypes
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import cast, get_args

import numpy as np

from earful.errors import EarfulError
from earful.model.decoding import Spans, decode
from earful.model.folder import BUNDLED, GRAPH, ModelConfig, read_config
from earful.model.language import may_be_english
from earful.model.points import VECTOR, decode_points, packed, span_means, token_features
from earful.model.runtimes.streams import BatchResult, Runtime, Streams
from earful.model.tokens import Array, Tokens, read_tokenizer
from earful.types import DEFAULT_DOMAIN, MAX_TEXT, Analysis, Aspect, Device, Point, storable

# Texts are tokenised this many characters at a time, which bounds the memory of a large call.
CHUNK_CHARACTERS = {"cpu": 120_000, "cuda": 500_000}

Names = str | Sequence[str]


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
    from earful.model.runtimes.torch import gpu_problem

    return gpu_problem() is None


def _open_runtime(folder: Path, config: ModelConfig, device: Device) -> Runtime:
    if device not in get_args(Device):
        raise EarfulError(f"Unknown device {device!r}. Use auto, cpu or cuda.")
    on_gpu = device == "cuda" or (device == "auto" and _has_gpu())
    if not on_gpu and (folder / GRAPH).exists():
        from earful.model.runtimes.onnx import OnnxRuntime

        return OnnxRuntime(folder, config)
    require_torch("Device 'cuda'" if on_gpu else f"A model without {GRAPH}")
    from earful.model.runtimes.cuda import CudaRuntime
    from earful.model.runtimes.torch import TorchRuntime, pick_device

    chosen = pick_device(device)
    kind = CudaRuntime if chosen.type == "cuda" and config.is_plain else TorchRuntime
    return kind(folder, config, chosen)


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
        results = self._read(texts, domain, source, with_points=False)
        return [found.aspects if found else None for found in results]

    def read(
        self, texts: Iterable[str], domain: Names = DEFAULT_DOMAIN, source: Names | None = None
    ) -> list[Analysis | None]:
        """Each text's aspects and points, or None where the text is clearly not English.

        If this model marks no points, they come from the bundled one.
        """
        if self.config.space:
            return self._read(texts, domain, source, with_points=True)
        texts = _checked(texts)
        pairs = zip(self.score(texts, domain, source), self._bundled.read(texts), strict=True)
        return [other and Analysis(aspects or [], other.points) for aspects, other in pairs]

    def embed(self, texts: Iterable[str]) -> list[bytes]:
        """A vector for each whole text, such as a search, to compare with those of points."""
        if not self.config.space:
            return self._bundled.embed(texts)
        texts = _checked(texts)
        tokens = self.tokenize(texts, self._embeddings(DEFAULT_DOMAIN, None, len(texts)))
        features = token_features(tokens, self.run(tokens))
        return packed(span_means(features, tokens.bounds[:-1], tokens.bounds[1:])[:, VECTOR])

    def tokenize(self, texts: list[str], embeddings: Array) -> Tokens:
        return Tokens(storable(texts), embeddings, self._tokenizer, self.config)

    def run(self, tokens: Tokens) -> list[BatchResult]:
        with Streams(self._runtime) as streams:
            return streams.read(tokens)

    @cached_property
    def _bundled(self) -> "Analyzer":
        return Analyzer(None, cast(Device, self.device))

    def _read(
        self, texts: Iterable[str], domain: Names, source: Names | None, with_points: bool
    ) -> list[Analysis | None]:
        texts = _checked(texts)
        domains = self._embeddings(domain, source, len(texts))
        calibration = np.array(self.config.calibration_by_row)
        results: list[Analysis | None] = [None] * len(texts)

        def read_chunk(rows: list[int]) -> None:
            chunk = [texts[row] for row in rows]
            tokens = self.tokenize(chunk, domains[rows])
            batches = streams.read(tokens)
            aspects = decode(chunk, tokens, self._spans(batches), calibration[domains[rows]])
            points: list[list[Point]] = [[] for _ in rows]
            if with_points:
                points = decode_points(chunk, tokens, token_features(tokens, batches))
            for row, found in zip(rows, map(Analysis, aspects, points), strict=True):
                results[row] = found

        with Streams(self._runtime) as streams:
            streams.each(read_chunk, _chunks(texts, CHUNK_CHARACTERS[self.device]))
        return results

    def _embeddings(self, domain: Names, source: Names | None, count: int) -> Array:
        if isinstance(domain, str) and (source is None or isinstance(source, str)):
            return np.full(count, self.config.row(domain, source))
        domains, sources = _each(domain, count, "domains"), _each(source or "", count, "sources")
        return np.array(list(map(self.config.row, domains, sources)), np.int64)

    def _spans(self, batches: list[BatchResult]) -> Spans:
        found = [Spans(*np.empty((5, 0), np.int64))]
        for text, token, _, can_start, _, (score, last, polarity, *_) in batches:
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
    if hasattr(texts, "columns") or isinstance(texts, Mapping):
        raise TypeError("Expected a list of texts. Pass one column, or use `earful.explore`.")
    texts = list(texts)
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"Text {row} is {type(text).__name__}, not str.")
        if len(text) > MAX_TEXT:
            raise EarfulError(
                f"Text {row} has {len(text):,} characters. The limit is {MAX_TEXT:,}."
            )
    return texts


def _chunks(texts: list[str], characters: int) -> Iterator[list[int]]:
    """The rows that the network must read."""
    rows, size = [], 0
    for row, text in enumerate(texts):
        if may_be_english(text):
            rows.append(row)
            size += len(text) + 1
        if size >= characters:
            yield rows
            rows, size = [], 0
    if rows:
        yield rows
