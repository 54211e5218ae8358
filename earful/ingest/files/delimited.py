"""CSV, TSV and plain text."""

import csv
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TextIO

from earful.ingest.files.table import (
    SAMPLE_ROWS,
    Broken,
    Row,
    Table,
    column_names,
    filled,
    find_header,
    named_rows,
)

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
# For a file of one column, whose commas are part of its text.
NO_SEPARATOR = "\uffff"
# Far past the longest comment, so that one too long is refused as such and not misread.
csv.field_size_limit(16_000_000)

Opener = Callable[[], TextIO]


def split_rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Rows with their numbers. A stray quote costs its own row at most, never those after it."""
    source = iter(lines)
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(source, ""):
            taken.append(line)
            yield line

    number = 0
    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=separator, skipinitialspace=True, strict=True
            ):
                taken.clear()
                yield (number := number + 1), cells
            return
        except csv.Error:
            again.extendleft(reversed(taken[1:]))
            yield (number := number + 1), taken[0].rstrip("\r\n").split(separator)
            taken.clear()


def _sample(open_text: Opener, separator: str) -> list[list[str]]:
    with open_text() as lines:
        return [cells for _, cells in islice(split_rows(lines, separator), SAMPLE_ROWS)]


class Layout(NamedTuple):
    named: bool
    mostly_regular: bool
    width: int
    separator: str
    header_at: int
    header: list[str]


def _layouts(open_text: Opener, text_column: str | None, is_csv: bool) -> Iterator[Layout]:
    """Each way in which the file reads as a table."""
    for separator in (*SEPARATORS, NO_SEPARATOR):
        rows = _sample(open_text, separator)
        if not (header := find_header(rows, text_column)):
            continue
        at, named = header
        width = len(rows[at])
        below = [row for row in rows[at:] if filled(row)]
        share = sum(len(row) == width for row in below) / len(below)
        # Lines of prose also have commas, though seldom the same number each.
        regular = share >= 0.9 and len(below) >= (2 if is_csv else 10)
        if separator == NO_SEPARATOR:
            fits = named
        else:
            fits = width > 1 and (regular or (named and (share >= 0.5 or is_csv)))
        if fits:
            yield Layout(named, share >= 0.5, width, separator, at, rows[at])


def read_delimited(open_text: Opener, text_column: str | None, is_csv: bool) -> Table:
    layout = max(_layouts(open_text, text_column, is_csv), default=None)
    separator, skipped = (layout.separator, layout.header_at + 1) if layout else (NO_SEPARATOR, 0)
    columns = column_names(layout.header) if layout else ["text"]

    def rows() -> Iterator[tuple[int, Row | Broken]]:
        with open_text() as lines:
            if layout or is_csv:
                cells = islice(split_rows(lines, separator), skipped, None)
                yield from named_rows(columns, cells)
            else:
                yield from named_rows(columns, enumerate(([x.rstrip("\r\n")] for x in lines), 1))

    if not layout:
        return Table("one comment a line", columns, rows)
    kind = f"separated by {SEPARATORS[separator]}" if separator in SEPARATORS else "of one column"
    return Table(f"a table {kind}", columns, rows)
