"""Parses the XML of a feed in bounded time and memory, and notices when it was cut short."""

import io
import re
from typing import Any, NamedTuple

import feedparser  # type: ignore[import-untyped]
from feedparser.encodings import convert_to_utf8  # type: ignore[import-untyped]

from earful.ingest.http import LARGEST_REPLY
from earful.ingest.trouble import Refused, Trouble

MOST_ENTRIES, MOST_TAGS = 20_000, 500_000

_ROOT = re.compile(rb"<((?:\w{1,50}:)?(?:rss|feed|rdf|channel))(?=[\s/>])[^<>]*+>", re.IGNORECASE)
_ENTRY = re.compile(rb"<(/?)(?:\w{1,50}:)?(?:item|entry)(?:\s[^<>]*+)?>", re.IGNORECASE)
_DECLARATION = re.compile(rb"""<!ENTITY\s++([\w.-]++)\s++(?:"([^"<]*+)"|'([^'<]*+)')""")
_REFERENCE = re.compile(rb"&([\w.-]{1,100}+);")
# The parser joins the base address to every link, so a long one multiplies the feed's size.
_LONG_BASE = re.compile(rb"""base\s*+=\s*+(?:"[^"]{2000}|'[^']{2000})""", re.IGNORECASE)


class ParsedFeed(NamedTuple):
    # As feedparser gives them. Of a feed that was cut short, only the complete ones.
    entries: list[Any]
    cut_short: bool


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


def parse_feed(body: bytes, content_type: str) -> ParsedFeed:
    if b"\0" not in body[:4]:  # half a character at the end would spoil the choice of encoding
        body = body[: body.rfind(b">") + 1]
    body = convert_to_utf8({"content-type": content_type}, body, {})
    if not (root := _ROOT.search(body)):
        raise Trouble("`url` does not lead to an RSS or Atom feed. Check it.")
    document = _with_entities(body[: root.start()], body[root.start() :])
    if document.count(b"<") > MOST_TAGS:
        raise _too_large(f"more than {MOST_TAGS:,} tags")
    if _LONG_BASE.search(document):
        raise _too_large("a base address of more than 2,000 characters")
    tags = list(_ENTRY.finditer(document))
    if sum(not tag[1] for tag in tags) > MOST_ENTRIES:
        raise _too_large(f"more than {MOST_ENTRIES:,} entries")

    rest = document[tags[-1].end() :] if tags else document
    cut_short = b"</" + root[1].lower() not in rest.lower() and not root[0].endswith(b"/>")
    if cut_short:
        end = max((tag.end() for tag in tags if tag[1]), default=len(root[0]))
        document = document[:end] + b"</channel>" * (root[1] == b"rss") + b"</" + root[1] + b">"
    # Without a base address, so that ids stay as they are when the feed moves.
    headers = {"content-type": "application/xml; charset=utf-8"}
    parsed = feedparser.parse(io.BytesIO(document), response_headers=headers, sanitize_html=False)
    return ParsedFeed(parsed.entries, cut_short)
