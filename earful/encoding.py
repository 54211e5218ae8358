"""Files as text, whatever they were saved in, and whether gzipped or not."""

import codecs
import gzip
from pathlib import Path
from typing import IO

GZIP = b"\x1f\x8b"
HEAD_BYTES = 2_000_000


def open_bytes(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        compressed = file.read(len(GZIP)) == GZIP
    return gzip.open(path) if compressed else path.open("rb")  # type: ignore[return-value]


def read_head(path: Path) -> bytes:
    with open_bytes(path) as file:
        return file.read(HEAD_BYTES) + file.readline(HEAD_BYTES)


def detect_encoding(head: bytes) -> str:
    import chardet

    name = chardet.detect(head, max_bytes=len(head) + 1)["encoding"]
    # A file that starts in ASCII may go on in UTF-8.
    return "utf-8" if name is None or name == "ascii" else codecs.lookup(name).name
