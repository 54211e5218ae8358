"""Tells a file's format from its content and its name."""

import gzip
import io
import json
import re
from pathlib import Path
from typing import IO, TextIO

import chardet

from earful.errors import EarfulError
from earful.ingest.files.delimited import read_delimited
from earful.ingest.files.options import FileOptions
from earful.ingest.files.structured import read_json, read_json_lines, read_workbook
from earful.ingest.files.table import Table

GZIP = b"\x1f\x8b"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# What English text is saved in. A wider choice misreads a file whose only accent is in "café".
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
JSON_START = re.compile(r'\{\s*"|\[\s*[{"]')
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
    encoding = (
        options.encoding
        or chardet.detect(head, include_encodings=ENCODINGS, max_bytes=2 * HEAD_BYTES)["encoding"]
    )
    if encoding in (None, "ascii"):
        encoding = "utf-8"

    def open_text() -> TextIO:
        return io.TextIOWrapper(_open_bytes(path), encoding, newline="")

    with open_text() as text:
        start = text.read(HEAD_BYTES // 4).strip()
    if not start:
        raise EarfulError("it is empty.")
    if start.count("\0") > len(start) // 20 + 5 or start.startswith(
        ("%PDF", "<?xml", "<!DOCTYPE", "<html")
    ):
        raise EarfulError("it is not CSV, TSV, Excel, JSON, JSON Lines or plain text.")

    suffix = Path(name.lower().removesuffix(".gz")).suffix
    first, _, rest = start.partition("\n")
    named_lines = suffix in (".jsonl", ".ndjson") and first[0] != "[" and first.strip() != "{"
    if named_lines or (rest and _is_json(first)):
        table = read_json_lines(open_text)
    elif suffix in (".json", ".jsonl") or JSON_START.match(start):
        table = read_json(open_text)
    else:
        table = read_delimited(open_text, options.columns.get("text"), suffix in (".csv", ".tsv"))
    if not encoding.lower().startswith("utf-8"):
        table.description += f", in {encoding}"
    return table
