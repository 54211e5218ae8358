"""Files of labels. The ending of the name tells the format, and JSON Lines is the default."""

import codecs
import gzip
import io
import logging
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeVar, cast
from xml.etree.ElementTree import ParseError

import msgspec

from earful.errors import EarfulError
from earful.model.labels.atepc import read_atepc
from earful.model.labels.label_studio import read_label_studio
from earful.model.labels.semeval import read_semeval
from earful.model.labels.spans import LabelFile, Origin, Span
from earful.types import MAX_ID, Label, SourceName

log = logging.getLogger(__name__)

T = TypeVar("T")
Reader = Callable[[IO[bytes], LabelFile], None]

FORMATS = "JSON Lines, Label Studio's .json, SemEval's .xml and PyABSA's .atepc"


class _Text(msgspec.Struct):
    text: str


class _Sorted(_Text):
    domain: str | None = None


class _Aspect(msgspec.Struct):
    start: int
    end: int
    term: str
    polarity: str


class _Row(_Text):
    aspects: list[_Aspect]
    source: SourceName | None = None
    id: int | str | None = None


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        try:
            yield cast(IO[bytes], file)
        except UnicodeDecodeError:
            raise EarfulError(f"{path} is not in UTF-8.") from None
        except (ValueError, ParseError, EOFError, RecursionError, zlib.error) as error:
            raise EarfulError(f"{path}: {error}.") from None


def _rows(file: IO[bytes], kind: type[T]) -> Iterator[tuple[int, T]]:
    decoder = msgspec.json.Decoder(kind)
    for number, line in enumerate(io.TextIOWrapper(file, "utf-8-sig"), 1):
        if line.strip():
            try:
                yield number, decoder.decode(line)
            except msgspec.DecodeError as error:
                hint = "" if line.lstrip()[0] == "{" else f". earful reads {FORMATS}"
                raise ValueError(f"line {number}: {error}{hint}") from None


def _read_lines(file: IO[bytes], found: LabelFile) -> None:
    for number, row in _rows(file, _Row):
        id = None if row.id is None or len(str(row.id)) > MAX_ID else str(row.id)
        spans = [Span(a.start, a.end, a.term, a.polarity) for a in row.aspects]
        found.add(f"line {number}", row.text, spans, Origin(row.source, id))


def _reader(path: Path) -> Reader:
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if ending == ".json":
        with _opened(path) as file:
            if file.read(1024).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"["):
                return read_label_studio
    return {".xml": read_semeval, ".atepc": read_atepc}.get(ending, _read_lines)


def read_label_file(path: Path) -> LabelFile:
    read, found = _reader(path), LabelFile()
    with _opened(path) as file:
        read(file, found)
    why = "".join(f" {line}" for line in found.left_out.lines())
    if not found.labels:
        raise EarfulError(f"{path} holds no labels that can be used.{why}")
    # Such a file would teach a model that nothing is ever an aspect.
    if (why or read is not _read_lines) and not any(label.aspects for label in found.labels):
        raise EarfulError(f"{path} marks no span with a polarity, and earful needs those.{why}")
    return found


def read_labels(path: Path) -> list[Label]:
    """The file's usable labels, in order. What is left out is logged."""
    found = read_label_file(path)
    for line in found.left_out.lines():
        log.warning("%s: %s", path, line)
    return found.labels


def read_texts(path: Path) -> list[str]:
    """JSON Lines needs no labels here."""
    if _reader(path) is not _read_lines:
        return [label.text for label in read_label_file(path).labels]
    with _opened(path) as file:
        return [row.text for _, row in _rows(file, _Text)]


def read_rows(path: Path, kind: type[T]) -> list[T]:
    """The lines of a JSON Lines file, for fields that no other format has."""
    if _reader(path) is not _read_lines:
        return []
    with _opened(path) as file:
        return [row for _, row in _rows(file, kind)]


def read_stated_domains(path: Path) -> dict[str, str]:
    """By text, the `domain` that its line states."""
    return {row.text: row.domain for row in read_rows(path, _Sorted) if row.domain}
