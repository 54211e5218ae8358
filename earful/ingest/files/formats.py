"""Tells a file's format from its content and its name."""

import io
import json
import re
from pathlib import Path
from typing import TextIO

from earful.encoding import detect_encoding, open_bytes, read_head
from earful.errors import EarfulError
from earful.ingest.files.delimited import read_delimited
from earful.ingest.files.json_files import read_json, read_json_lines
from earful.ingest.files.options import FileOptions
from earful.ingest.files.parquet import read_parquet
from earful.ingest.files.table import Table
from earful.ingest.files.workbooks import WORKBOOKS, read_workbook

PARQUET = b"PAR1"
JSON_START = re.compile(r'\{\s*"|\[\s*[{"]')
OTHER_FORMATS = ("%PDF", "<?xml", "<!DOCTYPE", "<html")
START_CHARACTERS = 500_000


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text, strict=False), dict)
    except (ValueError, RecursionError):
        return False


def open_table(path: Path, name: str, options: FileOptions) -> Table:
    head = read_head(path)
    if head.startswith(WORKBOOKS):
        return read_workbook(path, options)
    if head.startswith(PARQUET):
        return read_parquet(path)
    encoding = options.encoding or detect_encoding(head)

    def open_text() -> TextIO:
        return io.TextIOWrapper(open_bytes(path), encoding, newline="")

    with open_text() as text:
        start = text.read(START_CHARACTERS).strip()
    if not start:
        raise EarfulError("it is empty.")
    if start.count("\0") > len(start) // 20 + 5 or start.startswith(OTHER_FORMATS):
        raise EarfulError("it is not CSV, TSV, Excel, Parquet, JSON, JSON Lines or plain text.")

    suffix = Path(name.lower().removesuffix(".gz")).suffix
    first, _, rest = start.partition("\n")
    named_lines = suffix in (".jsonl", ".ndjson") and first[0] != "[" and first.strip() != "{"
    if named_lines or (rest and _is_json(first)):
        table = read_json_lines(open_text)
    elif suffix in (".json", ".jsonl") or JSON_START.match(start):
        table = read_json(open_text, path.stat().st_size)
    else:
        table = read_delimited(open_text, options.text_columns, suffix in (".csv", ".tsv"))
    table.encoding = encoding
    return table
