"""Parses the XML of a feed in bounded time and memory, and notices when it was cut short."""

import io
import re
import sys
from itertools import pairwise
from typing import Any, NamedTuple

import feedparser  # type: ignore[import-untyped]
from feedparser.encodings import convert_to_utf8  # type: ignore[import-untyped]

from earful.ingest.http import LARGEST_REPLY
from earful.ingest.trouble import Refused, Trouble

MOST_ENTRIES, MOST_TAGS = 20_000, 500_000
LONGEST_ROOT = 20_000

_ROOT = re.compile(rb"<((?:\w{1,50}:)?(?:rss|feed|rdf|channel))(?=[\s/>])[^<>]*+>", re.IGNORECASE)
_ENTRY = re.compile(rb"<(/?)(?:\w{1,50}:)?(?:item|entry)(?:\s[^<>]*+)?>", re.IGNORECASE)
_DECLARATION = re.compile(rb"""<!ENTITY\s++([\w.-]++)\s++(?:"([^"<]*+)"|'([^'<]*+)')""")
_REFERENCE = re.compile(rb"&([\w.-]{1,100}+);")
_CHARACTER = re.compile(rb"&#(?:[xX]([0-9a-fA-F]{4,}+)|([0-9]{5,}+));?")
# The parser joins the base address to every link, so a long one multiplies the feed's size.
_LONG_BASE = re.compile(rb"""base\s*+=\s*+(?:"[^"]{2000}|'[^']{2000})""", re.IGNORECASE)


class ParsedFeed(NamedTuple):
    # As feedparser gives them. Of a feed that was cut short, only the complete ones.
    entries: list[Any]
    cut_short: bool
    unreadable: int = 0


def _too_large(what: str) -> Refused:
    return Refused(f"The feed is too large to read: it has {what}. Check `url`.")


def _with_entities(prolog: bytes, document: bytes) -> bytes:
    """Expands declared entities here, one level deep, since the parser would set no limit."""
    values = {name: double or single for name, double, single in _DECLARATION.findall(prolog)}
    room = LARGEST_REPLY - len(document)

    def expand(reference: re.Match[bytes]) -> bytes:
        nonlocal room
        value: bytes = values.get(reference[1], reference[0])
        room -= len(value) - len(reference[0])
        if room < 0:
            raise _too_large(f"entities that expand to more than {LARGEST_REPLY // 10**6} MB")
        return value

    return _REFERENCE.sub(expand, document) if values else document


def _with_valid_characters(document: bytes) -> bytes:
    """Mends character references at which the parser would fail, such as halves of an emoji."""

    def mend(reference: re.Match[bytes]) -> bytes:
        digits, base = (reference[1], 16) if reference[1] else (reference[2], 10)
        code = int(digits, base) if len(digits) < 20 else sys.maxunicode + 1
        if 0xD800 <= code <= 0xDFFF:
            return chr(code).encode(errors="surrogatepass")
        return reference[0] if code <= sys.maxunicode else "\ufffd".encode()

    text = _CHARACTER.sub(mend, document).decode(errors="surrogatepass")
    # UTF-16 joins the halves that belong together, and replaces those that stand alone.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def _entries(document: bytes) -> list[Any] | None:
    # Without a base address, so that ids stay as they are when the feed moves.
    headers = {"content-type": "application/xml; charset=utf-8"}
    content = io.BytesIO(_with_valid_characters(document))
    try:
        return list(
            feedparser.parse(content, response_headers=headers, sanitize_html=False).entries
        )
    except Exception:  # malformed markup raises errors of many kinds
        return None


def parse_feed(body: bytes, content_type: str) -> ParsedFeed:
    if b"\0" not in body[:4]:  # half a character at the end would spoil the choice of encoding
        body = body[: body.rfind(b">") + 1]
    body = convert_to_utf8({"content-type": content_type}, body, {})
    if not (root := _ROOT.search(body)):
        raise Trouble("`url` does not lead to an RSS or Atom feed. Check it.")
    document = _with_entities(body[: root.start()], body[root.start() :])
    if document.count(b"<") > MOST_TAGS:
        raise _too_large(f"more than {MOST_TAGS:,} tags")
    if _LONG_BASE.search(document) or len(root[0]) > LONGEST_ROOT:
        raise _too_large("a base address or a first tag of thousands of characters")
    tags = list(_ENTRY.finditer(document))
    if sum(not tag[1] for tag in tags) > MOST_ENTRIES:
        raise _too_large(f"more than {MOST_ENTRIES:,} entries")

    rest = document[tags[-1].end() :] if tags else document
    cut_short = b"</" + root[1].lower() not in rest.lower() and not root[0].endswith(b"/>")
    opening = root[0] + b"<channel>" * (root[1] == b"rss")
    closing = b"</channel>" * (root[1] == b"rss") + b"</" + root[1] + b">"
    if cut_short:
        end = max((tag.end() for tag in tags if tag[1]), default=0)
        whole = (document[:end] or opening) + closing
    else:
        whole = document
    if (entries := _entries(whole)) is not None:
        return ParsedFeed(entries, cut_short)
    # One entry that the parser fails at must not cost the others.
    apart = [
        _entries(opening + document[start.start() : end.end()] + closing)
        for start, end in pairwise(tags)
        if not start[1] and end[1]
    ]
    readable = [entry for entries in apart for entry in entries or ()]
    return ParsedFeed(readable, cut_short, unreadable=apart.count(None))
