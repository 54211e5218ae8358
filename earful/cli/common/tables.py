"""Rows on standard output: for a terminal, as JSON, as CSV or as a spreadsheet."""

import sys
from collections.abc import Iterable, Sequence
from unicodedata import category, east_asian_width

import click
import msgspec

from earful.cli.common.terminal import escape
from earful.insights.export import WRITERS, Rows, as_text, is_number

WIDEST_PADDING = 60


def _width(text: str) -> int:
    """In a terminal's cells: two for a wide letter or an emoji, and none for an accent."""
    spacing = (letter for letter in text if category(letter) not in ("Mn", "Me", "Cf"))
    return sum(1 + (east_asian_width(letter) in "WF") for letter in spacing)


def _write_table(columns: Sequence[str], rows: Rows) -> None:
    rows = list(rows)
    lines = [
        [escape(f"{value:.2f}" if isinstance(value, float) else as_text(value)) for value in row]
        for row in (columns, *rows)
    ]
    for at in range(len(columns)):
        width = min(WIDEST_PADDING, max(_width(line[at]) for line in lines))
        numeric = any(is_number(row[at]) for row in rows)
        for line in lines:
            padding = " " * (width - _width(line[at]))
            line[at] = padding + line[at] if numeric else line[at] + padding
    header, *body = ("  ".join(line).rstrip() for line in lines)
    click.echo("\n".join([click.style(header, bold=True), *body]))


def write_rows(columns: Sequence[str], rows: Rows, form: str = "table") -> None:
    if form == "table":
        _write_table(columns, rows)
    else:
        sys.stdout.flush()
        WRITERS[form](columns, rows, sys.stdout.buffer)


def write_structs(
    kind: type[msgspec.Struct], items: Iterable[msgspec.Struct], form: str = "table"
) -> None:
    write_rows(kind.__struct_fields__, map(msgspec.structs.astuple, items), form)
