"""Every format, seen as named columns and numbered rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

# Columns are chosen on this many rows, or on fewer if they are very long.
SAMPLE_ROWS = 1000
SAMPLE_CHARACTERS = 4_000_000
DEEPEST_NESTING = 6
# How databases, spreadsheets, R and pandas write a missing value into a text file.
MISSING = {"NULL", "null", "\\N", "N/A", "n/a", "#N/A", "NA", "<NA>", "NaN", "nan", "None", "-"}


class Broken(NamedTuple):
    """A row that cannot be read. None of it is kept, since any cell of it may be a name."""

    reason: str


class Question(NamedTuple):
    """What a survey's header says about a column."""

    wording: str
    # Whether people typed their answers. None where the header does not say.
    is_open: bool | None = None


Cells = Sequence[Any]
Row = dict[str, Any]
Rows = Iterator[tuple[int, Row | Broken]]


class SplitCells(list[str]):
    """The first of several lines that a stray quote joined, with the cells as they were joined."""

    joined: list[str]


class SplitRow(dict[str, Any]):
    """SplitCells under their header. Release 0.1 stored `joined`, so its id is made from that."""

    joined: Row


@dataclass
class Table:
    description: str
    columns: list[str]
    # Each call starts again from the top.
    rows: Callable[[], Rows]
    # What a row's number counts.
    unit: str = "row"
    # Whether rows may have fields that `columns` does not list.
    open_ended: bool = False
    sheet: str | None = None
    encoding: str | None = None
    questions: dict[str, Question] = field(default_factory=dict)


def sample_rows(rows: Rows) -> list[Row]:
    sample, size = [], 0
    for _, row in islice(rows, SAMPLE_ROWS):
        if not isinstance(row, Broken):
            sample.append(row)
            size += len(str(row))
            if size > SAMPLE_CHARACTERS:
                break
    return sample


def columns_of(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def flatten(item: Row, prefix: str = "", depth: int = 0) -> Row:
    """Nested objects as dotted columns, such as `author.name`."""
    if not prefix and dict not in map(type, item.values()):
        return item
    row: Row = {}
    for name, value in item.items():
        if type(value) is dict and name != "tags" and depth < DEEPEST_NESTING:
            row |= flatten(value, f"{prefix}{name}.", depth + 1)
        else:
            row[f"{prefix}{name}"] = value
    return row


def cell_text(value: Any) -> str:
    """A cell as it looked, though a spreadsheet hands 12 over as 12.0."""
    if type(value) is str:
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def filled(cells: Cells) -> int:
    return sum(bool(str(cell).strip()) for cell in cells)


def named_rows(columns: list[str], rows: Iterable[tuple[int, Cells]]) -> Rows:
    """Rows under their header. Empty rows go, and so does a header repeated further down."""
    width = len(columns)
    for number, cells in rows:
        # Nearly every row starts with a filled cell, which is much quicker to see.
        is_filled = (cells and str(cells[0]).strip()) or filled(cells)
        if not is_filled or (width > 1 and cells == columns):
            continue
        if type(cells) is SplitCells:
            row = SplitRow(zip(columns, cells, strict=False))
            row.joined = dict(zip(columns, cells.joined, strict=False))
            yield number, row
        elif len(cells) == width or (len(cells) > width and not filled(cells[width:])):
            yield number, dict(zip(columns, cells, strict=False))
        else:
            yield number, Broken(f"it has {len(cells)} cells, and the header has {width}")
