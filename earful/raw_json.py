"""Reads JSON that may be broken, cut short or past what a parser takes."""

import json
import re
from contextlib import suppress
from typing import Any

from earful.authors import hash_author
from earful.types import CLIPPED_DEPTH, TOO_LARGE

# The closing quote is optional, because the text may have been cut short.
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_BRACKET = re.compile(rf"{_STRING}|[][{{}}]", re.DOTALL)
_NAMING_FIELD = re.compile(rf'"(source|id|author)"\s*+:\s*+({_STRING}|-?\d+)', re.DOTALL)
_NAMES = ("source", "id", "author")


def load_json(payload: bytes) -> Any:
    """Parses a message, or raises ValueError.

    Endless numbers and nesting are cut down to sizes that `parse_record` still refuses, so that
    they cost their own record and not the others of the message.
    """
    # Faster parsers refuse a lone surrogate, which a post that was cut short often ends in.
    try:
        return json.loads(payload)
    except (json.JSONDecodeError, UnicodeDecodeError):
        raise
    except (ValueError, RecursionError):
        text = payload.decode(json.detect_encoding(payload), "surrogatepass")
        return json.loads(_without_deep_values(text), parse_int=_bounded_integer)


def _bounded_integer(digits: str) -> int:
    return int(digits) if len(digits) <= len(str(TOO_LARGE)) else TOO_LARGE


def _without_deep_values(text: str) -> str:
    kept, start, depth = [], 0, 0
    for token in _BRACKET.finditer(text):
        if token[0] in "[{":
            depth += 1
            if depth == CLIPPED_DEPTH:
                kept.append(text[start : token.start()] + "null")
        elif token[0] in "]}":
            depth -= 1
            if depth == CLIPPED_DEPTH - 1:
                start = token.end()
    return "".join(kept) + (text[start:] if depth < CLIPPED_DEPTH else "")


def _value(token: str) -> str:
    if token.startswith('"'):
        with suppress(ValueError):
            return str(json.loads(token, strict=False))
    return token.strip('"')


def with_authors_hashed(payload: bytes, key: bytes) -> str:
    """What is kept of a message that is not JSON."""

    def private(field: re.Match[str]) -> str:
        if field[1] != "author":
            return field[0]
        return f'"author": "{hash_author(_value(field[2]), key)}"'

    return _NAMING_FIELD.sub(private, payload.decode(errors="replace"))


def names_in(payload: str) -> dict[str, list[str]]:
    """Each `source`, `id` and `author` that a refused record or a broken message states."""
    try:
        record = json.loads(payload)
    except (ValueError, RecursionError):
        record = None
    if isinstance(record, dict):
        found = [(name, str(record[name])) for name in _NAMES if record.get(name) not in (None, "")]
    else:
        found = [(name, _value(token)) for name, token in _NAMING_FIELD.findall(payload)]
    return {name: sorted({value for key, value in found if key == name}) for name in _NAMES}
