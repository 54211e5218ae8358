"""An RSS or Atom feed."""

import calendar
import hashlib
import io
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

import feedparser  # type: ignore[import-untyped]

from earful.errors import BadRecord
from earful.ingest.connector import Batch, Cursor, Item, Options, WebAddress
from earful.ingest.fields import from_epoch, from_html, present
from earful.ingest.files.dates import parse_date
from earful.ingest.http import HttpConnector, Reply
from earful.ingest.trouble import Refused, Trouble
from earful.types import MAX_ID

VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


class RssOptions(Options, kw_only=True):
    url: WebAddress

    secret = ("url",)  # a private feed has its key there


def _hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


class Rss(HttpConnector[RssOptions]):
    options_type = RssOptions
    service = "The feed's server"
    key_advice = "Check `url`."

    def explain(self, reply: Reply) -> Trouble:
        if reply.status == 410:
            return Refused("The feed is gone for good (410). Remove the source.", math.inf)
        return super().explain(reply)

    def read(self, cursor: Cursor) -> Iterator[Batch]:
        if cursor.get("feed") != (feed := _hash(self.options.url)):
            cursor.clear()
        first = not cursor
        reply = self._fetch(cursor)
        if reply.status == 304:
            yield Batch()
            return
        # Without a base address, so that ids stay as they are when the feed moves.
        headers = {"content-type": reply.headers.get("content-type", "application/xml")}
        parsed = feedparser.parse(
            io.BytesIO(reply.body), response_headers=headers, sanitize_html=False
        )
        if not parsed.entries and not parsed.get("version"):
            raise Trouble("`url` does not lead to an RSS or Atom feed. Check it.")
        links = Counter(entry.get("link") for entry in parsed.entries)
        base = str(reply.url.copy_with(userinfo=b"", query=None))
        items = [_item(entry, links, base) for entry in parsed.entries]
        if not first and len(items) > 1 and not self.feed.kept(item["id"] for item in items):
            self.feed.notice(
                "Every entry was new, so some may have been missed. Lower `poll_seconds`."
            )
        # Latin-1 gives back the very bytes that the server sent.
        sent = {name.decode("latin-1").lower(): value for name, value in reply.headers.raw}
        cursor["feed"] = feed
        cursor["validators"] = {
            asking: sent[name].decode("latin-1")
            for name, asking in VALIDATORS.items()
            if name in sent
        }
        if reply.redirects and set(reply.redirects) <= {301, 308}:
            cursor["moved_to"] = str(reply.url)
        yield Batch(items, history=first)

    def _fetch(self, cursor: Cursor) -> Reply:
        headers = {name: v.encode("latin-1") for name, v in cursor.get("validators", {}).items()}
        how: dict[str, Any] = {"accept": (304,), "headers": headers, "follow_redirects": True}
        if "moved_to" in cursor:
            with suppress(Refused):  # the old address may know of a newer one
                return self.request(cursor["moved_to"], **how)
            del cursor["moved_to"]
        return self.request(self.options.url, **how)


def _plain(detail: Any) -> str:
    if not detail:
        return ""
    return str(from_html(detail.value) if "html" in detail.type else detail.value.strip())


def _date(entry: Any) -> Any:
    # feedparser takes a zone that it does not know, such as CEST, for UTC.
    with suppress(BadRecord, ValueError, OverflowError):
        stated = parse_date(entry.get("published"), "mdy")
        if stated and stated.tzinfo:
            return from_epoch(stated.timestamp())
    date = entry.get("published_parsed") or dict.get(entry, "updated_parsed")
    return from_epoch(calendar.timegm(date)) if date else None


def _item(entry: Any, links: Counter[str | None], base: str) -> Item:
    title = _plain(entry.get("title_detail"))
    content = entry.get("content") or [None]
    text = _plain(content[0]) or _plain(entry.get("summary_detail")) or title
    link = entry.get("link")
    # A link that several entries share, such as a product's page, names none of them.
    name = entry.get("id") or (link if links[link] == 1 else None)
    name = name or _hash(link, title, entry.get("published"), text)
    url = None
    with suppress(ValueError):  # an id stands in for a missing link, and need be no address
        url = urljoin(base, link) if link and link != entry.get("id") else link
    return {
        "id": name if len(name) <= MAX_ID else _hash(name),
        "text": text,
        "created_at": _date(entry),
        "url": url if url and url.startswith(("https://", "http://")) else None,
        "author": entry.get("author"),
        "tags": present(title=title),
    }
