"""Excel and OpenDocument spreadsheets."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

from earful.errors import EarfulError
from earful.ingest.files.headers import Header, find_header
from earful.ingest.files.options import FileOptions, NeedsOption
from earful.ingest.files.table import Table, named_rows

WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
HEADER_SAMPLE = 300
# A sheet is held in memory as a full rectangle, at about 40 bytes a cell, however empty it is.
MOST_EMPTY_CELLS = 5_000_000
# Sheets shrink about tenfold when they are zipped.
MOST_UNPACKED_BYTES, MOST_SHRINKING = 100_000_000, 100
_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>')


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            _refuse_if_huge(path)
        with path.open("rb") as file:
            yield CalamineWorkbook.from_filelike(file)
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        RuntimeError,
        OSError,
        ValueError,
        SyntaxError,
    ) as error:
        raise EarfulError(f"it cannot be read as a spreadsheet: {error}.") from None


def sheet_names(path: Path) -> list[str]:
    """Empty for a file that is no spreadsheet."""
    with path.open("rb") as file:
        if not file.read(4).startswith(WORKBOOKS):
            return []
    with _opened(path) as book:
        return list(book.sheet_names)


def read_workbook(path: Path, options: FileOptions) -> Table:
    with _opened(path) as book:
        if options.sheet and options.sheet not in book.sheet_names:
            raise EarfulError(
                f"it has no sheet {options.sheet!r}, only {', '.join(book.sheet_names)}."
            )
        sheets: dict[str, list[Any]] = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in ([options.sheet] if options.sheet else book.sheet_names)
        }

    headers = {
        name: header
        for name, cells in sheets.items()
        if (header := find_header(cells[:HEADER_SAMPLE], options.text_columns))
    }
    likely = [name for name, header in headers.items() if header.names_text] or list(headers)
    if len(likely) > 1:
        raise NeedsOption(f"it has several sheets ({', '.join(likely)}).", "--sheet", likely[0])
    if not likely:
        raise EarfulError("it is empty.")
    cells, header = sheets[likely[0]], headers[likely[0]]
    if not header.names_text and len(cells[header.start]) == 1:
        header = Header(["text"], header.start, header.start, False)
    return Table(
        f"the sheet {likely[0]!r}",
        header.columns,
        lambda: named_rows(header.columns, islice(enumerate(cells, 1), header.end, None)),
        sheet=likely[0],
        questions=header.questions,
    )


def _refuse_if_huge(path: Path) -> None:
    """Refuses a small file that would take gigabytes to load."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
        if unpacked > max(MOST_UNPACKED_BYTES, MOST_SHRINKING * path.stat().st_size):
            raise EarfulError(f"it unpacks to {unpacked / 1e6:,.0f} MB. Save the sheet as CSV.")
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                with archive.open(name) as sheet:
                    _refuse_stray_cells(sheet)
            elif name == "content.xml":
                with archive.open(name) as sheets:
                    _refuse_repeated_cells(sheets)


def _refuse_stray_cells(sheet: IO[bytes]) -> None:
    letters, last_row, count, rest = {b"A"}, 0, 0, b""
    while block := sheet.read(1 << 20):
        whole, end, rest = (rest + block).rpartition(b">")
        if cells := _CELL.findall(whole + end):
            columns, rows = zip(*cells, strict=True)
            letters.update(columns)
            last_row = max(last_row, *map(int, set(rows)))
            count += len(cells)
    last_column = max(letters, key=lambda name: (len(name), name)).decode()
    width = sum(26**at * (ord(letter) - 64) for at, letter in enumerate(reversed(last_column)))
    if width * last_row > MOST_EMPTY_CELLS + 20 * count:
        raise EarfulError(
            f"a sheet reaches as far as cell {last_column}{last_row}, and is nearly all empty. "
            "Delete the stray cells, or save the sheet as CSV."
        )


def _refuse_repeated_cells(sheets: IO[bytes]) -> None:
    """OpenDocument states a run of equal rows or cells, empty or not, as one with a count."""
    count = area = height = last_row = column = last_column = 0
    row_is_filled = False
    for _, element in ElementTree.iterparse(sheets):
        kind = element.tag.rpartition("}")[2]
        stated = {name.rpartition("}")[2]: value for name, value in element.items()}
        if kind.endswith("table-cell"):
            column += int(stated.get("number-columns-repeated", 1))
            if "value-type" in stated:
                count, last_column, row_is_filled = count + 1, max(last_column, column), True
        elif kind == "table-row":
            height += int(stated.get("number-rows-repeated", 1))
            last_row = height if row_is_filled else last_row
            column, row_is_filled = 0, False
            element.clear()
        elif kind == "table":
            area += last_row * last_column
            height = last_row = last_column = 0
    if area > MOST_EMPTY_CELLS + 20 * count:
        raise EarfulError(
            f"it repeats a few cells to fill {area:,}. "
            "Delete the stray cells, or save the sheet as CSV."
        )
