"""Every format, seen as named columns and numbered rows."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from earful.ingest.files.columns import names_text

# A header is looked for this far down, below titles and export details.
HEADER_DEPTH = 30
SAMPLE_ROWS = 300


class Broken(NamedTuple):
    """A row that cannot be read. None of it is kept, since any cell of it may be a name."""

    reason: str


Cells = Sequence[Any]
Row = dict[str, Any]


@dataclass
class Table:
    description: str
    columns: list[str]
    # Each call starts again from the top.
    rows: Callable[[], Iterator[tuple[int, Row | Broken]]]
    # What a row's number counts.
    unit: str = "row"
    # Whether rows may have fields that `columns` does not list.
    open_ended: bool = False
    sheet: str | None = None


def filled(cells: Cells) -> int:
    return sum(bool(str(cell).strip()) for cell in cells)


def find_header(rows: Sequence[Cells], text_column: str | None) -> tuple[int, bool] | None:
    """The likeliest header among a table's first rows, and whether it names a text column."""
    widths = Counter(len(row) for row in rows if filled(row))
    if not widths:
        return None
    width = max(widths, key=lambda size: (size > 1, widths[size]))
    full = [at for at, row in enumerate(rows[:HEADER_DEPTH]) if filled(row) >= min(2, width)]
    if not full:
        return None
    # A title, or a row of group names, leaves many cells empty.
    least = 0.6 * min(width, max(filled(rows[at]) for at in full))
    candidates = [at for at in full if filled(rows[at]) > least]
    for at in candidates:
        if any(names_text(str(cell), text_column) for cell in rows[at]):
            return at, True
        # A lone "review" further down is a comment, unless a gap sets it off from a title.
        if width == 1 and all(map(filled, rows[at + 1 : at + 2])):
            break
    return candidates[0], False


def column_names(header: Cells) -> list[str]:
    """A distinct name for each cell, up to the last that has one."""
    names = [str(cell).strip() for cell in header]
    while names and not names[-1]:
        names.pop()
    return [
        name if name and name not in names[:at] else f"{name or 'column'} {at + 1}"
        for at, name in enumerate(names)
    ]


def named_rows(
    columns: list[str], rows: Iterable[tuple[int, Cells | Broken]]
) -> Iterator[tuple[int, Row | Broken]]:
    """Rows under their header. Empty rows go, and so does a header repeated further down."""
    width = len(columns)
    for number, cells in rows:
        if isinstance(cells, Broken):
            yield number, cells
        elif not any(map(str.strip, map(str, cells))) or (width > 1 and cells == columns):
            continue
        elif len(cells) == width or (len(cells) > width and not filled(cells[width:])):
            yield number, dict(zip(columns, cells, strict=False))
        else:
            yield number, Broken(f"it has {len(cells)} cells, and the header has {width}")
