"""Files of labels. The ending of the name tells the format, and JSON Lines is the default."""

import io
import logging
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from gzip import BadGzipFile
from pathlib import Path
from typing import TextIO, TypeVar
from xml.etree.ElementTree import ParseError

import msgspec

from earful.encoding import detect_encoding, open_bytes, read_head
from earful.errors import EarfulError
from earful.model.labels.atepc import read_atepc
from earful.model.labels.json_lines import (
    LabelLine,
    TextLine,
    add_line,
    decode_lines,
    read_json_lines,
)
from earful.model.labels.label_studio import read_label_studio
from earful.model.labels.semeval import read_semeval
from earful.model.labels.spans import LabelFile
from earful.types import Label

log = logging.getLogger(__name__)

T = TypeVar("T")
Reader = Callable[[TextIO, LabelFile], None]


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        with io.TextIOWrapper(open_bytes(path), detect_encoding(read_head(path))) as file:
            yield file
    except UnicodeError:
        raise EarfulError(f"{path} is not all in one encoding. Save it as UTF-8.") from None
    except (ValueError, ParseError, EOFError, RecursionError, zlib.error, BadGzipFile) as error:
        raise EarfulError(f"{path}: {error}.") from None


def _read_array(file: TextIO, found: LabelFile) -> None:
    """Label Studio's export, or earful's own labels saved as one array."""
    items = msgspec.json.decode(file.read(), type=list[dict[str, object]])
    if not any("aspects" in item for item in items):
        return read_label_studio(items, found)
    for number, line in enumerate(msgspec.convert(items, list[LabelLine], strict=False), 1):
        add_line(f"item {number}", line, found)
    return None


def _reader(path: Path) -> Reader:
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if ending == ".json":
        with _opened(path) as file:
            if file.read(1024).lstrip().startswith("["):
                return _read_array
    return {".xml": read_semeval, ".atepc": read_atepc}.get(ending, read_json_lines)


def read_label_file(path: Path) -> LabelFile:
    read, found = _reader(path), LabelFile()
    with _opened(path) as file:
        read(file, found)
    why = "".join(f" {line}" for line in found.left_out.lines())
    if not found.labels:
        raise EarfulError(f"{path} holds no labels that can be used.{why}")
    # Such a file would teach a model that nothing is ever an aspect.
    if (why or read is not read_json_lines) and not any(label.aspects for label in found.labels):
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
    if _reader(path) is not read_json_lines:
        return [label.text for label in read_label_file(path).labels]
    with _opened(path) as file:
        return [row.text for _, row in decode_lines(file, TextLine)]


def read_rows(path: Path, kind: type[T]) -> list[T]:
    """The lines of a JSON Lines file, for fields that no other format has."""
    if _reader(path) is not read_json_lines:
        return []
    with _opened(path) as file:
        return [row for _, row in decode_lines(file, kind)]


def read_stated_domains(path: Path) -> dict[str, str]:
    """By text, the `domain` that its line states."""
    return {row.text: row.domain for row in read_rows(path, TextLine) if row.domain}
