"""An RSS or Atom feed."""

import calendar
import hashlib
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from earful.errors import BadRecord
from earful.ingest.connector import Batch, Cursor, Feed, Item, Options, WebAddress
from earful.ingest.fields import dig, from_epoch, from_html, present
from earful.ingest.files.dates import parse_date
from earful.ingest.http import HttpConnector, Reply
from earful.ingest.rss_xml import parse_feed
from earful.ingest.trouble import Refused, Trouble
from earful.types import MAX_ID

VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


class RssOptions(Options, kw_only=True):
    url: WebAddress

    secret = ("url",)  # the address of a private feed holds its key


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
        entries, cut_short, unreadable = parse_feed(
            reply.body, reply.headers.get("content-type", "application/xml")
        )
        base = str(reply.url.copy_with(userinfo=b"", query=None))
        items = entry_items(entries, base, self.feed)
        if unreadable:
            self.feed.notice(f"Skipped entries whose markup is too broken to read ({unreadable}).")
        if cut_short:
            # The whole feed may come under the same ETag, so the next request is unconditional.
            if cursor.pop("validators", None) or self.feed.has_news(items):
                yield Batch(items, history=first)
            raise Trouble("The feed stops before its end. Trying again.")
        could_overlap = not first and not cursor.get("empty") and len(items) > 1
        if could_overlap and not self.feed.kept(item["id"] for item in items):
            self.feed.notice(
                "Every entry was new, so some may have been missed. Lower `poll_seconds`."
            )
        # Latin-1 gives back the very bytes that the server sent.
        sent = {name.decode("latin-1").lower(): value for name, value in reply.headers.raw}
        cursor.update(feed=feed, empty=not items)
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


def entry_items(entries: list[Any], base: str, feed: Feed) -> list[Item]:
    items = [_item(entry, base) for entry in entries]
    choices = [_possible_ids(entry, item) for entry, item in zip(entries, items, strict=True)]
    uses = Counter(id for ids in choices for id in ids)
    kept = feed.kept(id for ids in choices if len(ids) > 1 for id in ids)
    for item, ids in zip(items, choices, strict=True):
        # An entry keeps the id that it has, even if another entry has since come to share it.
        known = (
            id
            for id in reversed(ids)
            if id in kept and (uses[id] == 1 or not feed.has_news([item | {"id": id}]))
        )
        item["id"] = next(known, None) or next((id for id in ids if uses[id] == 1), ids[-1])
    return items


def _plain(detail: Any) -> str:
    value = str(dig(detail, "value") or "")
    return str(from_html(value)) if "html" in str(dig(detail, "type")) else value.strip()


def _date(entry: Any) -> Any:
    # feedparser takes a zone that it does not know, such as CEST, for UTC.
    with suppress(BadRecord, ValueError, OverflowError):
        stated = parse_date(entry.get("published"), "mdy")
        if stated and stated.tzinfo:
            return from_epoch(stated.timestamp())
    date = entry.get("published_parsed") or dict.get(entry, "updated_parsed")
    return from_epoch(calendar.timegm(date)) if date else None


def _possible_ids(entry: Any, item: Item) -> list[str]:
    """Best first. Without an id of its own, an entry takes the first that no other entry shares."""
    link, published = entry.get("link"), entry.get("published")
    title = _plain(entry.get("title_detail"))
    names = [entry.get("id")]
    if not names[0]:
        heading = published and _hash(link, title, published, item["author"])
        names = [link, heading, _hash(link, title, published, item["text"])]
    return [name if len(name) <= MAX_ID else _hash(name) for name in names if name]


def _item(entry: Any, base: str) -> Item:
    title = _plain(entry.get("title_detail"))
    content = entry.get("content") or [None]
    text = _plain(content[0]) or _plain(entry.get("summary_detail")) or title
    link, url = entry.get("link"), None
    # feedparser fills a missing link with the id, which need not be an address.
    with suppress(ValueError):
        url = urljoin(base, link) if link and link != entry.get("id") else link
    return {
        "text": text,
        "created_at": _date(entry),
        "url": url if url and url.startswith(("https://", "http://")) else None,
        "author": entry.get("author"),
        "tags": present(title=title),
    }
