"""Reads what services send. A value that is not as expected is passed on, to be set aside."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from html.parser import HTMLParser
from typing import Any

_BLOCKS = {*"p div li tr blockquote pre h1 h2 h3 h4 h5 h6".split()}
_UNSEEN = {"script", "style"}


def dig(value: Any, *path: str) -> Any:
    """`value[a][b]`, or None where there is no such thing."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def listed(value: Any) -> list[Any]:
    """For a list that is absent when empty, or bare when it has one element."""
    return value if isinstance(value, list) else [] if value is None else [value]


def from_epoch(seconds: Any) -> Any:
    with suppress(TypeError, ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(float(seconds), UTC)
    return seconds


def as_time(value: Any) -> datetime | None:
    """A time, given as one or in ISO 8601. Without a zone it is in UTC."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = datetime.fromisoformat(value)
    if not isinstance(value, datetime):
        return None
    return value if value.tzinfo else value.replace(tzinfo=UTC)


def titled(title: Any, body: Any) -> str | None:
    """A review's title is often its verdict, so it is the first line of the text."""
    parts = [part.strip() for part in (title, body) if isinstance(part, str)]
    return "\n".join(filter(None, parts)) if parts else None


def present(**tags: Any) -> dict[str, Any] | None:
    return {name: value for name, value in tags.items() if value not in (None, "")} or None


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._unseen = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._unseen = tag in _UNSEEN
        if tag == "br" or tag in _BLOCKS:
            self.parts.append("\n")

    def handle_endtag(self, tag: str) -> None:
        self._unseen = False
        self.parts.append("\n" if tag in _BLOCKS else " " if tag in ("td", "th") else "")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.parts.append(data)


def from_html(markup: Any) -> Any:
    """Other tags leave no space behind, since they split hashtags and addresses."""
    if not isinstance(markup, str):
        return markup
    parser = _Text()
    # The parser gives up at a `<![` that it does not know, where browsers read a comment.
    parser.feed(re.sub(r"<!\[", "<!", markup))
    parser.close()
    return "\n".join(filter(None, map(str.strip, "".join(parser.parts).split("\n"))))
