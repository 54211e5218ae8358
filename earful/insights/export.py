"""Rows as a file: JSON, CSV, TSV or a spreadsheet. In each, users' text stays text."""

import codecs
import csv
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from itertools import chain
from math import isfinite
from pathlib import PurePath
from typing import IO, Any

import msgspec

from earful.errors import EarfulError

Rows = Iterable[Sequence[Any]]
# A spreadsheet runs a cell of a CSV file that starts with one of these.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
SHEET_ROWS = 1_048_576
# Half of what a cell holds, since it counts an emoji twice.
CELL_LENGTH = 16_383
DATE_FORMATS = "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"
# Spreadsheets disagree about earlier dates, so those stay text.
FIRST_MONTH = 1900, 3


def as_text(value: Any) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    if isinstance(value, memoryview):
        return "\\x" + value.hex()
    if isinstance(value, bool):
        return str(value).lower()
    return (
        "" if value is None else value.isoformat() if isinstance(value, date | time) else str(value)
    )


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _objects(columns: Sequence[str], rows: Rows) -> Iterator[bytes]:
    if len(set(columns)) < len(columns):
        raise EarfulError(
            "Two columns have one name, and JSON would keep only one. Rename with AS."
        )
    encode = msgspec.json.Encoder(enc_hook=as_text, decimal_format="number").encode
    return (encode(dict(zip(columns, row, strict=True))) for row in rows)


def _write_json(columns: Sequence[str], rows: Rows, file: IO[bytes]) -> None:
    objects, separator = _objects(columns, rows), b"\n"
    file.write(b"[")
    for line in objects:
        file.write(separator + line)
        separator = b",\n"
    file.write(b"\n]\n")


def _write_jsonl(columns: Sequence[str], rows: Rows, file: IO[bytes]) -> None:
    for line in _objects(columns, rows):
        file.write(line + b"\n")


def _inert(value: Any) -> str:
    text = as_text(value)
    return (
        "'" + text if not is_number(value) and text.lstrip(" ").startswith(FORMULA_STARTS) else text
    )


def _write_csv(columns: Sequence[str], rows: Rows, file: IO[bytes], between: str = ",") -> None:
    writer = csv.writer(codecs.getwriter("utf-8")(file), delimiter=between)
    writer.writerows(map(_inert, row) for row in chain([columns], rows))


def _write_xlsx(columns: Sequence[str], rows: Rows, file: IO[bytes]) -> None:
    import xlsxwriter

    if file.isatty():
        raise EarfulError("A spreadsheet needs a file: add `> report.xlsx`.")
    options = {"constant_memory": True, "use_zip64": True, "remove_timezone": True}
    with xlsxwriter.Workbook(file, options) as book:
        day, moment = (book.add_format({"num_format": form}) for form in DATE_FORMATS)
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(columns) - 1, 19)
        for number, row in enumerate(chain([columns], rows)):
            if number == SHEET_ROWS:
                raise EarfulError("A spreadsheet holds 1,048,575 rows. Choose fewer, or use CSV.")
            overflow = []
            for at, value in enumerate(row):
                if is_number(value) and isfinite(value):
                    sheet.write_number(number, at, value)
                elif isinstance(value, date) and (value.year, value.month) >= FIRST_MONTH:
                    form = moment if isinstance(value, datetime) else day
                    sheet.write_datetime(number, at, value, form)
                elif text := as_text(value):
                    sheet.write_string(number, at, text[:CELL_LENGTH])
                    starts = range(CELL_LENGTH, len(text), CELL_LENGTH)
                    overflow += [text[start : start + CELL_LENGTH] for start in starts]
            # What a cell cannot hold runs on after the last column.
            for at, text in enumerate(overflow, len(row)):
                sheet.write_string(number, at, text)


WRITERS: dict[str, Callable[[Sequence[str], Rows, IO[bytes]], None]] = {
    "json": _write_json,
    "jsonl": _write_jsonl,
    "csv": _write_csv,
    "tsv": partial(_write_csv, between="\t"),
    "xlsx": _write_xlsx,
}


def format_for(name: str, chosen: str | None) -> str:
    """The format of a file to be saved, which its ending must not belie."""
    ending = PurePath(name).suffix[1:].lower()
    if chosen and ending in WRITERS and ending != chosen:
        raise EarfulError(f"{name} ends in .{ending}, but the format is {chosen}. Change one.")
    if not chosen and ending and ending not in WRITERS:
        raise EarfulError(
            f"earful writes no .{ending} files. End the name in .{', .'.join(WRITERS)}, "
            "or give --format."
        )
    return chosen or ending or "csv"


def write_file(columns: Sequence[str], rows: Rows, form: str, file: IO[bytes]) -> None:
    """For a file that is saved: without the mark, Excel misreads a CSV file's accents."""
    if form in ("csv", "tsv"):
        file.write(codecs.BOM_UTF8)
    WRITERS[form](columns, rows, file)
