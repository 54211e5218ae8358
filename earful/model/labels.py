"""Labelled texts in JSON Lines."""

import gzip
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from earful.errors import EarfulError
from earful.types import Label

T = TypeVar("T")


class _Text(msgspec.Struct):
    text: str


def _read_lines(path: Path, kind: type[T]) -> Iterator[tuple[int, T]]:
    decoder = msgspec.json.Decoder(kind)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    yield number, decoder.decode(line)
                except msgspec.DecodeError as error:
                    raise EarfulError(f"{path}, line {number}: {error}.") from None


def read_texts(path: Path) -> list[str]:
    return [row.text for _, row in _read_lines(path, _Text)]


def read_labels(path: Path) -> list[Label]:
    labels = []
    for number, label in _read_lines(path, Label):
        previous = 0
        for aspect in sorted(label.aspects, key=lambda aspect: aspect.start):
            where = f"{path}, line {number}: {aspect.term!r} at {aspect.start}:{aspect.end}"
            inside = 0 <= aspect.start < aspect.end <= len(label.text)
            if not inside or label.text[aspect.start : aspect.end] != aspect.term:
                raise EarfulError(f"{where} does not match the text. Offsets count code points.")
            if aspect.start < previous:
                raise EarfulError(f"{where} overlaps another aspect.")
            previous = aspect.end
        labels.append(label)
    if not labels:
        raise EarfulError(f"{path} holds no labels.")
    return labels


def fingerprint(text: str) -> str:
    """Equal for texts that differ only in case, spacing or punctuation."""
    letters = re.sub("[^a-z0-9]", "", text.lower())
    return hashlib.sha1(letters.encode(), usedforsecurity=False).hexdigest()
