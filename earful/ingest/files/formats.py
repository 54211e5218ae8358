"""Tells a file's format from its content and its name."""

import codecs
import gzip
import io
import json
import re
from pathlib import Path
from typing import IO, TextIO

import chardet

from earful.errors import EarfulError
from earful.ingest.files.delimited import read_delimited
from earful.ingest.files.json_files import read_json, read_json_lines
from earful.ingest.files.options import FileOptions
from earful.ingest.files.parquet import read_parquet
from earful.ingest.files.table import Table
from earful.ingest.files.workbooks import WORKBOOKS, read_workbook

GZIP = b"\x1f\x8b"
PARQUET = b"PAR1"
JSON_START = re.compile(r'\{\s*"|\[\s*[{"]')
OTHER_FORMATS = ("%PDF", "<?xml", "<!DOCTYPE", "<html")
HEAD_BYTES = 2_000_000


def _open_bytes(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        compressed = file.read(len(GZIP)) == GZIP
    return gzip.open(path) if compressed else path.open("rb")  # type: ignore[return-value]


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text, strict=False), dict)
    except (ValueError, RecursionError):
        return False


def open_table(path: Path, name: str, options: FileOptions) -> Table:
    with _open_bytes(path) as file:
        head = file.read(HEAD_BYTES) + file.readline(HEAD_BYTES)
    if head.startswith(WORKBOOKS):
        return read_workbook(path, options)
    if head.startswith(PARQUET):
        return read_parquet(path)
    named = options.encoding or chardet.detect(head, max_bytes=2 * HEAD_BYTES)["encoding"]
    # A file that starts in ASCII may go on in UTF-8.
    encoding = "utf-8" if named in (None, "ascii") else codecs.lookup(str(named)).name

    def open_text() -> TextIO:
        return io.TextIOWrapper(_open_bytes(path), encoding, newline="")

    with open_text() as text:
        start = text.read(HEAD_BYTES // 4).strip()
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
