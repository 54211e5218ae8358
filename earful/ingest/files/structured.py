"""JSON, JSON Lines and spreadsheets."""

import json
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from earful.errors import EarfulError
from earful.ingest.files.delimited import Opener
from earful.ingest.files.options import FileOptions
from earful.ingest.files.table import (
    SAMPLE_ROWS,
    Broken,
    Row,
    Table,
    column_names,
    find_header,
    named_rows,
)


def _flat(item: Any, prefix: str = "", depth: int = 0) -> Row:
    """Nested objects as dotted columns, such as `author.name`."""
    row: Row = {}
    for name, value in item.items():
        if isinstance(value, dict) and name != "tags" and depth < 3:
            row |= _flat(value, f"{prefix}{name}.", depth + 1)
        else:
            row[prefix + name] = value
    return row


def _as_row(item: Any) -> Row | Broken:
    if isinstance(item, str):
        return {"text": item}
    return _flat(item) if isinstance(item, dict) else Broken("it is not a JSON object")


def _json_table(
    description: str, unit: str, rows: Callable[[], Iterator[tuple[int, Row | Broken]]]
) -> Table:
    sample = [row for _, row in islice(rows(), SAMPLE_ROWS) if not isinstance(row, Broken)]
    columns = list(dict.fromkeys(name for row in sample for name in row))
    return Table(description, columns, rows, unit, open_ended=True)


def read_json_lines(open_text: Opener) -> Table:
    def rows() -> Iterator[tuple[int, Row | Broken]]:
        with open_text() as lines:
            for number, line in enumerate(lines, 1):
                try:
                    if line.strip():
                        yield number, _as_row(json.loads(line, strict=False))
                except (ValueError, RecursionError) as error:
                    yield number, Broken(f"it is not JSON ({getattr(error, 'msg', error)})")

    return _json_table("JSON Lines", "line", rows)


def read_json(open_text: Opener) -> Table:
    """An array, an object that wraps one array, or a single comment."""
    with open_text() as file:
        try:
            content = json.load(file, strict=False)
        except (json.JSONDecodeError, RecursionError) as error:
            raise EarfulError(f"it is not valid JSON: {error}.") from None
    if isinstance(content, dict) and "text" not in content:
        arrays = {
            name: value
            for name, value in _flat(content).items()
            if isinstance(value, list) and value and isinstance(value[0], dict)
        }
        if "data" in arrays:
            content = arrays["data"]
        elif len(arrays) > 1:
            raise EarfulError(f"it holds several arrays ({', '.join(arrays)}). Save one by itself.")
        elif arrays:
            (content,) = arrays.values()
    items = content if isinstance(content, list) else [content]
    return _json_table("JSON", "item", lambda: enumerate(map(_as_row, items), 1))


def read_workbook(path: Path, options: FileOptions) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if options.sheet and options.sheet not in book.sheet_names:
            raise EarfulError(
                f"it has no sheet {options.sheet!r}, only {', '.join(book.sheet_names)}."
            )
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in ([options.sheet] if options.sheet else book.sheet_names)
        }
    except CalamineError as error:
        raise EarfulError(f"it cannot be read as a spreadsheet: {error}.") from None

    text_column = options.columns.get("text")
    headers = {
        name: header
        for name, cells in sheets.items()
        if (header := find_header(cells[:SAMPLE_ROWS], text_column))
    }
    likely = [name for name, (_, named) in headers.items() if named] or list(headers)
    if len(likely) > 1:
        raise EarfulError(f"it has several sheets ({', '.join(likely)}). Choose one with --sheet.")
    if not likely:
        raise EarfulError("it is empty.")
    cells, (at, named) = sheets[likely[0]], headers[likely[0]]
    bare = not named and len(cells[at]) == 1
    columns, skipped = (["text"], at) if bare else (column_names(cells[at]), at + 1)
    return Table(
        f"the sheet {likely[0]!r}",
        columns,
        lambda: named_rows(columns, islice(enumerate(cells, 1), skipped, None)),
        sheet=likely[0],
    )
