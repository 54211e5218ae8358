"""Helpers for reading what services send.

They pass an unexpected value on unchanged, so that its record is rejected with a reason later.
"""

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
    """Always a list. Some services leave an empty one out, or send a single element bare."""
    return value if isinstance(value, list) else [] if value is None else [value]


def from_epoch(seconds: Any) -> Any:
    """The time that is this many seconds after 1970."""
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
    """The tags that have a value."""
    return {name: value for name, value in tags.items() if value not in (None, "")} or None


class _HtmlText(HTMLParser):
    def __init__(self, hidden_class: str | None) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden_class = hidden_class
        # The element whose content is being skipped, and how many of that name are open.
        self._hidden: str | None = None
        self._open = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        classes = (dict(attrs).get("class") or "").split()
        if not self._hidden and (tag in _UNSEEN or self._hidden_class in classes) and tag != "br":
            self._hidden = tag
        self._open += tag == self._hidden
        if tag == "br" or tag in _BLOCKS:
            self.parts.append("\n")

    def handle_endtag(self, tag: str) -> None:
        self._open -= tag == self._hidden
        if not self._open:
            self._hidden = None
        self.parts.append("\n" if tag in _BLOCKS else " " if tag in ("td", "th") else "")

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.parts.append(data)


def from_html(markup: Any, hidden_class: str | None = None) -> Any:
    """The text of HTML, with a line for each block, and without elements of `hidden_class`.

    Inline tags leave no space behind, because services put them inside hashtags and addresses.
    """
    if not isinstance(markup, str):
        return markup
    parser = _HtmlText(hidden_class)
    # The parser gives up at a `<![` that it does not know, where browsers read a comment.
    markup = re.sub(r"<!\[+", "<!", markup)
    # It takes quadratic time over tags that are never closed.
    closed, end, rest = markup.rpartition(">")
    markup = closed + end + rest.replace("<", "&lt;")
    # It also fails at a character reference of thousands of digits.
    parser.feed(re.sub(r"&#\d{100,};?", "\ufffd", markup))
    parser.close()
    return "\n".join(filter(None, map(str.strip, "".join(parser.parts).split("\n"))))
