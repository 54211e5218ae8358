"""CSV, TSV and plain text."""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from earful.ingest.files.headers import Header, find_header, is_number_or_date
from earful.ingest.files.lines import LONGEST_LINE, Opener, bounded_lines
from earful.ingest.files.objects import open_objects
from earful.ingest.files.table import (
    SAMPLE_CHARACTERS,
    Rows,
    SplitCells,
    Table,
    filled,
    named_rows,
)

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
# For a file of one column, whose commas are part of its text.
NO_SEPARATOR = "\uffff"
DIALECT_ROWS = 300
# Far past the longest comment, so that one too long is refused as such and not misread.
csv.field_size_limit(LONGEST_LINE)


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
                if len(taken) > 1 and (apart := _joined_by_stray_quotes(taken, cells, separator)):
                    for row in apart:
                        yield (number := number + 1), row
                else:
                    yield (number := number + 1), cells
                taken.clear()
            return
        except csv.Error:
            again.extendleft(reversed(taken[1:]))
            yield (number := number + 1), taken[0].rstrip("\r\n").split(separator)
            taken.clear()


def _joined_by_stray_quotes(lines: list[str], cells: list[str], separator: str) -> list[list[str]]:
    """The rows that lie between two stray quotes, as in `2,"Awful` and `5,Too small at 15"`.

    Each line must be a whole row by itself, with its numbers and dates where the others have them.
    """
    if any(line.count(separator) != len(cells) - 1 for line in lines):
        return []
    rows = [line.rstrip("\r\n").split(separator) for line in lines]
    shapes = {tuple(is_number_or_date(cell.strip()) for cell in row) for row in rows}
    if len(shapes) > 1 or not any(shapes.pop()):
        return []
    first = SplitCells(rows[0])
    first.joined = cells
    return [first, *rows[1:]]


class _Dialect(NamedTuple):
    separator: str
    header: Header
    regular_share: float


def _dialects(start: str, text_columns: Sequence[str], is_csv: bool) -> Iterator[_Dialect]:
    """Each way in which the start of a file reads as a table."""
    for separator in (*SEPARATORS, NO_SEPARATOR):
        if separator in SEPARATORS and separator not in start:
            continue
        numbered = split_rows(io.StringIO(start, newline=""), separator)
        rows = [cells for _, cells in islice(numbered, DIALECT_ROWS)]
        if not (header := find_header(rows, text_columns)):
            continue
        width = len(rows[header.start])
        below = [row for row in rows[header.start :] if filled(row)]
        share = sum(len(row) == width for row in below) / max(1, len(below))
        # Lines of prose also have commas, though seldom the same number each.
        regular = share >= 0.9 and len(below) >= (2 if is_csv else 10)
        if separator == NO_SEPARATOR:
            fits = header.names_text
        else:
            fits = width > 1 and (regular or (header.names_text and (share >= 0.5 or is_csv)))
        if fits:
            yield _Dialect(separator, header, share)


def _likelihood(dialect: _Dialect) -> tuple[object, ...]:
    header = dialect.header
    return header.names_text, dialect.regular_share >= 0.5, len(header.columns), dialect.separator


def read_delimited(open_text: Opener, text_columns: Sequence[str], is_csv: bool) -> Table:
    with open_text() as file:
        start = file.read(SAMPLE_CHARACTERS // 4) + next(bounded_lines(file), "")
    dialect = max(_dialects(start, text_columns, is_csv), key=_likelihood, default=None)
    separator = dialect.separator if dialect else NO_SEPARATOR
    header = dialect.header if dialect else Header(["text"], 0, 0, False)

    def rows() -> Rows:
        with open_text() as file:
            lines = bounded_lines(file)
            if dialect or is_csv:
                cells = islice(split_rows(lines, separator), header.end, None)
                yield from named_rows(header.columns, cells)
            else:
                plain = enumerate(([line.rstrip("\r\n")] for line in lines), 1)
                yield from named_rows(header.columns, plain)

    if not dialect:
        return Table("one comment a line", header.columns, rows)
    kind = f"separated by {SEPARATORS[separator]}" if separator in SEPARATORS else "of one column"
    if header.start == header.end:
        kind += ", with no header"
    table = Table(f"a table {kind}", header.columns, rows, questions=header.questions)
    # Objects are slow to parse, so they are opened only where no column is named as the text.
    return table if header.names_text else open_objects(table, text_columns)
