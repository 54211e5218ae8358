"""Search by words. A text index would slow every write, so a search reads the comments."""

import re
import unicodedata
from typing import Any

from sqlalchemy import ColumnElement, and_, true

from earful.types import storable

QUOTES = '"“”„«»'
APOSTROPHES = "'’‘ʼ"
# Digits, letters and accents of the scripts that put spaces between words. They are spelt out, as
# are upper and lower case, because a database in the C locale knows only ASCII.
LETTERS = "0-9A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u02af\u0300-\u0dff\u1e00-\u1fff"


def holds_words(text: ColumnElement[Any], search: str | None) -> ColumnElement[bool]:
    """Whether `text` holds every whole word and "quoted phrase", in any case.

    A word that ends in * may go on: crash* finds "crashes". An unclosed quote runs to the end.
    """
    typed = unicodedata.normalize("NFC", storable(search or ""))
    found = re.findall(f"[{QUOTES}]([^{QUOTES}]*)[{QUOTES}]?|([^\\s{QUOTES}]+)", typed)
    phrases = filter(None, ((phrase or word).split() for phrase, word in found))
    return and_(true(), *(text.regexp_match(_pattern(words)) for words in phrases))


def _pattern(words: list[str]) -> str:
    is_prefix = bool(re.search(f"[{LETTERS}]\\*$", words[-1]))
    if is_prefix:
        words = [*words[:-1], words[-1][:-1]]
    pattern = "[\\s\u00a0\u202f]+".join("".join(map(_any_form, word)) for word in words)
    if re.match(f"[{LETTERS}]", words[0]):
        pattern = f"(?:^|[^{LETTERS}]){pattern}"
    if re.match(f"[{LETTERS}]", words[-1][-1]) and not is_prefix:
        pattern += f"(?:$|[^{LETTERS}])"
    return pattern


def _any_form(letter: str) -> str:
    """A pattern for the letter in either case, with its accent joined to it or after it."""
    cases = {letter, letter.lower(), letter.upper(), letter.upper().lower()}
    forms = set(APOSTROPHES) if letter in APOSTROPHES else {c for c in cases if len(c) == 1}
    apart = sorted({unicodedata.normalize("NFD", form) for form in forms} - forms)
    joined = f"[{_escaped(''.join(sorted(forms)))}]"
    return f"(?:{'|'.join([joined, *map(_escaped, apart)])})" if apart else joined


def _escaped(letters: str) -> str:
    return "".join(f"\\U{ord(letter):08x}" for letter in letters)
