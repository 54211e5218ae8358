"""Rows on standard output: for a terminal, as JSON, as CSV or as a spreadsheet."""

import csv
import json
import sys
from collections.abc import Iterable, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any

import click
import msgspec
from rich.cells import cell_len

from earful.cli.terminal import harmless
from earful.errors import EarfulError

Rows = Iterable[Sequence[Any]]
# A spreadsheet runs a cell of a CSV file that starts with one of these.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
WIDEST_PADDING = 60


def _as_text(value: Any) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=_as_text)
    if isinstance(value, memoryview):
        return "\\x" + value.hex()
    if isinstance(value, bool):
        return str(value).lower()
    return (
        "" if value is None else value.isoformat() if isinstance(value, date | time) else str(value)
    )


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _write_table(columns: Sequence[str], rows: Rows) -> None:
    rows = list(rows)
    lines = [
        [harmless(f"{value:.2f}" if isinstance(value, float) else _as_text(value)) for value in row]
        for row in (columns, *rows)
    ]
    for at in range(len(columns)):
        width = min(WIDEST_PADDING, max(cell_len(line[at]) for line in lines))
        numeric = any(_is_number(row[at]) for row in rows)
        for line in lines:
            padding = " " * (width - cell_len(line[at]))
            line[at] = padding + line[at] if numeric else line[at] + padding
    header, *body = ("  ".join(line).rstrip() for line in lines)
    click.echo("\n".join([click.style(header, bold=True), *body]))


def _write_json(columns: Sequence[str], rows: Rows) -> None:
    if len(set(columns)) < len(columns):
        raise EarfulError(
            "Two columns have one name, and JSON would keep only one. Rename with AS."
        )
    encode = msgspec.json.Encoder(enc_hook=_as_text, decimal_format="number").encode
    separator = "\n"
    sys.stdout.write("[")
    for row in rows:
        sys.stdout.write(separator + encode(dict(zip(columns, row, strict=True))).decode())
        separator = ",\n"
    sys.stdout.write("\n]\n")


def _inert(value: Any) -> str:
    text = _as_text(value)
    return (
        "'" + text
        if not _is_number(value) and text.lstrip(" ").startswith(FORMULA_STARTS)
        else text
    )


def _write_csv(columns: Sequence[str], rows: Rows) -> None:
    writer = csv.writer(sys.stdout)
    writer.writerow(map(_inert, columns))
    writer.writerows(map(_inert, row) for row in rows)


def _write_xlsx(columns: Sequence[str], rows: Rows) -> None:
    import xlsxwriter

    if sys.stdout.isatty():
        raise EarfulError("A spreadsheet needs a file: add `> report.xlsx`.")
    with xlsxwriter.Workbook(sys.stdout.buffer) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for number, row in enumerate((columns, *rows)):
            for at, value in enumerate(row):
                if _is_number(value):
                    sheet.write_number(number, at, value)
                else:
                    sheet.write_string(number, at, _as_text(value))


def write_rows(columns: Sequence[str], rows: Rows, form: str = "table") -> None:
    writers = {"table": _write_table, "json": _write_json, "csv": _write_csv, "xlsx": _write_xlsx}
    writers[form](columns, rows)


def write_structs(
    kind: type[msgspec.Struct], items: Iterable[msgspec.Struct], form: str = "table"
) -> None:
    write_rows(kind.__struct_fields__, map(msgspec.structs.astuple, items), form)
