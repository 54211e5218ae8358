"""A row's id: the one it has, with every digit, or one made from its content."""

import hashlib
import re
import sqlite3
import unicodedata
from typing import Any

from earful.ingest.files.names import words
from earful.ingest.files.table import cell_text

_ROUNDED = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")
_WHOLE = re.compile(r"(\d+)\.0+")
_IN_LINK = re.compile(r"(?i)[?&#](?:review|comment)_?id=([^&#\s]+)")
_PLAIN_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")
# A spreadsheet keeps 15 digits of a number.
EXACT_BELOW = 1e15
LONGEST_KEY = 40


def given_id(value: Any) -> str:
    text = cell_text(value).strip()
    return match[1] if "." in text and (match := _WHOLE.fullmatch(text)) else text


def id_in_link(link: str) -> str:
    """The Play Console gives a review's id only as part of its link."""
    return match[1] if (match := _IN_LINK.search(link)) else ""


def answer_keys(columns: list[str]) -> dict[str, str]:
    """For each text column, what sets its ids apart from those of the row's other answers."""
    keys = {column: _answer_key(column) if len(columns) > 1 else "" for column in columns}
    if len(set(keys.values())) == len(keys):
        return keys
    # Names that differ only in punctuation give the same key.
    return {column: f"{key}-{at}" for at, (column, key) in enumerate(keys.items(), 1)}


def _answer_key(column: str) -> str:
    key = "-".join(words(column))
    if 0 < len(key) <= LONGEST_KEY:
        return key
    digest = hashlib.blake2b((key or column).encode(errors="replace"), digest_size=4).hexdigest()
    return f"{key[: LONGEST_KEY - len(digest) - 1]}-{digest}"


def has_lost_digits(value: Any) -> bool:
    if isinstance(value, float):
        return value >= EXACT_BELOW
    return isinstance(value, str) and "+" in value and bool(_ROUNDED.fullmatch(value.strip()))


class ContentIds:
    """The same row gets the same id in any export, and its second occurrence another."""

    def __init__(self) -> None:
        # On disk once it outgrows a small cache, so that memory does not grow with the file.
        self._seen = sqlite3.connect("")
        self._seen.executescript("""
            PRAGMA cache_size = -32000; PRAGMA journal_mode = OFF;
            CREATE TABLE seen (hash INTEGER PRIMARY KEY, times INTEGER);
        """)

    def next_id(self, *parts: object) -> str:
        content = "\x01".join([" ".join(str(part or "").split()) for part in parts])
        if not content.isascii():  # saving a file again may change how accents and quotes are typed
            content = unicodedata.normalize("NFKC", content).translate(_PLAIN_PUNCTUATION)
        digest = hashlib.blake2b(content.encode(errors="replace"), digest_size=12).digest()
        key, times = (int.from_bytes(digest[:8], signed=True),), 1
        # Most rows occur once, and a statement that returns nothing is much the quicker.
        if not self._seen.execute("INSERT OR IGNORE INTO seen VALUES (?, 1)", key).rowcount:
            again = "UPDATE seen SET times = times + 1 WHERE hash = ? RETURNING times"
            (times,) = self._seen.execute(again, key).fetchone()
        return f"{digest.hex()}-{times}"

    def close(self) -> None:
        self._seen.close()
