"""JSON Lines: earful's own labels, and doccano's export of a sequence labelling project."""

from collections.abc import Iterator
from typing import Any, TextIO, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from earful.model.labels.spans import LabelFile, Origin, Span
from earful.types import MAX_ID, SourceName

T = TypeVar("T")

FORMATS = "JSON Lines, Label Studio's .json, SemEval's .xml and PyABSA's .atepc"


class TextLine(Struct):
    text: str
    domain: str | None = None


class _Aspect(Struct):
    start: int
    end: int
    term: str
    polarity: str


class _Entity(Struct):
    start_offset: int
    end_offset: int
    label: str


class LabelLine(Struct):
    text: str
    aspects: list[_Aspect] | None = None
    source: SourceName | None = None
    id: int | str | None = None
    # doccano's spans, under the names of its different versions. Other tools use these names too.
    label: Any = None
    labels: Any = None
    entities: Any = None


def decode_lines(file: TextIO, kind: type[T]) -> Iterator[tuple[int, T]]:
    # Not strict, since pandas writes the offset 4 as 4.0, and some tools as "4".
    decoder = msgspec.json.Decoder(kind, strict=False)
    for number, line in enumerate(file, 1):
        if line.strip():
            try:
                yield number, decoder.decode(line.lstrip("\ufeff"))
            except msgspec.DecodeError as error:
                hint = "" if line.lstrip()[0] == "{" else f". earful reads {FORMATS}"
                raise ValueError(f"line {number}: {error}{hint}") from None


def read_json_lines(file: TextIO, found: LabelFile) -> None:
    for number, line in decode_lines(file, LabelLine):
        add_line(f"line {number}", line, found)


def add_line(place: str, line: LabelLine, found: LabelFile) -> None:
    if line.aspects is not None:
        id = None if line.id is None or len(str(line.id)) > MAX_ID else str(line.id)
        spans = [Span(a.start, a.end, a.term, a.polarity) for a in line.aspects]
        return found.add(place, line.text, spans, Origin(line.source, id))
    stated = [mark for mark in (line.label, line.labels, line.entities) if isinstance(mark, list)]
    if not stated:
        raise ValueError(f"{place} has no `aspects`")
    # A bare name is a label for the whole text.
    kind = list[tuple[int, int, str] | _Entity | str]
    marks = [
        astuple(mark) if isinstance(mark, _Entity) else mark
        for listed in stated
        for mark in msgspec.convert(listed, kind, strict=False)
        if not isinstance(mark, str)
    ]
    if not marks:  # doccano exports a text that nobody opened in the same way
        return found.left_out.add("text from doccano with no span", place)
    # Its `id` counts the project's texts, and names no comment.
    return found.add(place, line.text, [Span(a, b, line.text[a:b], name) for a, b, name in marks])
