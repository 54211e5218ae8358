"""Files as text, whatever they were saved in, and whether gzipped or not."""

import codecs
import gzip
from pathlib import Path
from typing import IO

GZIP = b"\x1f\x8b"
HEAD_BYTES = 2_000_000
# In a short text, these are easily mistaken for Windows-1252, which is far more common.
RARE_ENCODINGS = ("mac-cyrillic", "mac-greek", "mac-iceland", "mac-latin2", "mac-turkish")


def open_bytes(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        compressed = file.read(len(GZIP)) == GZIP
    return gzip.open(path) if compressed else path.open("rb")  # type: ignore[return-value]


def read_head(path: Path) -> bytes:
    with open_bytes(path) as file:
        return file.read(HEAD_BYTES) + file.readline(HEAD_BYTES)


def detect_encoding(head: bytes) -> str:
    import chardet

    name = chardet.detect(
        head,
        max_bytes=len(head) + 1,
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC,
        exclude_encodings=RARE_ENCODINGS,
    )["encoding"]
    # A file that starts in ASCII may go on in UTF-8.
    return "utf-8" if name is None or name == "ascii" else codecs.lookup(name).name
