"""Undoes the HTML that scrapers and APIs leave in a text."""

import html
import html.entities
import re
from collections.abc import Iterable

# Only those with their semicolon: in "fish&chips&copy" the last word is no entity.
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#\d{2,7}|#[xX][0-9A-Fa-f]{2,6});")
_BREAK = re.compile(r"(?i)<br ?/?>")
_ELEMENT = re.compile(r"(?is)\s*<(p|div|span|html)\b.*>\s*")


def is_html(cells: Iterable[str]) -> bool:
    """Whether a whole column is HTML. In any other, a `<b>` may be what the writer typed."""
    marked = [bool(_ELEMENT.fullmatch(cell)) for cell in cells if cell]
    return 2 * sum(marked) > len(marked)


def _character(entity: re.Match[str]) -> str:
    known = entity[0][1] == "#" or entity[0][1:] in html.entities.html5
    return html.unescape(entity[0]) if known else entity[0]


def without_entities(text: str) -> str:
    if "<" in text:
        text = _BREAK.sub("\n", text)
    return _ENTITY.sub(_character, text) if "&" in text else text
