"""What `earful analyze` found, as JSON Lines, CSV or Parquet."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any

import msgspec
from msgspec.structs import asdict

from earful.insights.export import WRITERS, write_file
from earful.types import QUESTION_TAG, Analysis, Comment, Point

FORMATS = ("jsonl", "csv", "parquet")
# A table has a row for each aspect and each point, and one for a comment that has neither.
COLUMNS = {
    "id": "string",
    "question": "string",
    "text": "string",
    "scored": "bool",
    "type": "string",
    "start": "int32",
    "end": "int32",
    "topic": "string",
    "term": "string",
    "polarity": "string",
    "confidence": "double",
    "quote": "string",
    "kind": "string",
    "vague": "bool",
    "leaving": "bool",
}

# None for a comment that is not English.
Analysed = tuple[Comment, Analysis | None]


def _point(point: Point) -> dict[str, Any]:
    return {name: value for name, value in asdict(point).items() if name != "vector"}


def _comment(comment: Comment, found: Analysis | None) -> dict[str, Any]:
    question = (comment.tags or {}).get(QUESTION_TAG)
    fields = {"id": comment.id, "text": comment.text, "scored": found is not None}
    return fields | {"question": question} if isinstance(question, str) else fields


def _line(comment: Comment, found: Analysis | None) -> bytes:
    aspects, points = (found.aspects, found.points) if found else ([], [])
    line = _comment(comment, found) | {"aspects": aspects, "points": list(map(_point, points))}
    return msgspec.json.encode(line) + b"\n"


def _rows(chunk: list[Analysed]) -> Iterator[dict[str, Any]]:
    from earful.storage.topics.folding import fold

    for comment, found in chunk:
        aspects, points = (found.aspects, found.points) if found else ([], [])
        spans = [asdict(a) | {"type": "aspect", "topic": fold(a.term)} for a in aspects]
        spans += [_point(point) | {"type": "point"} for point in points]
        yield from (_comment(comment, found) | span for span in spans or [{}])


def write_analyses(
    chunks: Iterable[list[Analysed]], form: str, file: IO[bytes], saved: bool
) -> None:
    """`saved` is true for a file on disk, which Excel may open, and false for a pipe."""
    if form == "jsonl":
        for chunk in chunks:
            file.write(b"".join(_line(*analysed) for analysed in chunk))
            file.flush()
    elif form == "csv":
        rows = ([*map(row.get, COLUMNS)] for row in chain.from_iterable(map(_rows, chunks)))
        if saved:
            write_file(list(COLUMNS), rows, form, file)
        else:
            WRITERS[form](list(COLUMNS), rows, file)
    else:
        import pyarrow
        from pyarrow import parquet

        schema = pyarrow.schema(COLUMNS.items())
        with parquet.ParquetWriter(file, schema) as writer:
            for chunk in chunks:
                writer.write_table(pyarrow.Table.from_pylist(list(_rows(chunk)), schema))
