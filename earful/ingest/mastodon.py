"""Mastodon hashtags, as one server sees them."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any
from urllib.parse import quote, urlsplit

from msgspec import Meta

from earful.ingest.connector import Batch, Cursor, Days, Item, Options, Seconds, Token
from earful.ingest.fields import dig, from_html, titled
from earful.ingest.http import HttpConnector, Reply
from earful.ingest.trouble import Refused, Trouble

PAGE_SIZE = 40
# A server allows 300 requests with `min_id` in 15 minutes, for all hashtags together.
PAGING_SECONDS = 3.1
# A post from another server can arrive late, under an id made from the time it was written. So the
# recent past is read again. By the cursor's key: how often, and how far back, in seconds.
SWEEPS = {"swept": (900, 3 * 3600), "swept_far": (86400, 3 * 86400)}
# The most that a server takes in one request.
RECHECKS_PER_POLL = 20
RECHECK_EVERY = timedelta(days=1)
GONE = (404, 410)

Hashtag = Annotated[str, Meta(pattern=r"^#?[^\s#/.]+\Z", max_length=200)]


class MastodonOptions(Options, kw_only=True):
    hashtags: Annotated[list[Hashtag], Meta(min_length=1)]
    server: Annotated[str, Meta(pattern=r"^(https?://)?[^\s/@]+/?\Z")] = "mastodon.social"
    token: Token | None = None
    poll_seconds: Seconds = 60
    history_days: Days = 7

    secret = ("token",)

    def __post_init__(self) -> None:
        self.hashtags = [tag.removeprefix("#") for tag in self.hashtags]
        server = self.server.rstrip("/")
        self.server = server if "://" in server else f"https://{server}"


def _id_at(moment: float) -> str:
    """An id holds its time, in milliseconds, above 16 other bits."""
    return str(max(0, int(moment * 1000)) << 16)


def _order(number: str) -> tuple[int, str]:
    """Ids are strings, which Mastodon sorts by length and then by text."""
    return len(number), number


class Mastodon(HttpConnector[MastodonOptions]):
    options_type = MastodonOptions
    service = "The Mastodon server"
    key_advice = "Set `token` to a valid access token of that server, with `read:statuses`."

    _next_page_at = 0.0

    @property
    def _host(self) -> str:
        return urlsplit(self.options.server).netloc

    def token(self) -> str | None:
        return self.options.token

    def explain(self, reply: Reply) -> Trouble:
        if reply.status == 422:
            return Refused(f"{self.service} refused access ({reply.summary()}). {self.key_advice}")
        return super().explain(reply)

    def sample(self) -> Iterator[Batch]:
        for tag in self.options.hashtags:
            yield Batch([self._item(status, tag) for status in self._timeline(tag)])

    def read(self, cursor: Cursor) -> Iterator[Batch]:
        # Each server numbers posts in its own way, so each has its own cursors.
        states = {
            tag: cursor.setdefault(f"{self._host} {tag}", {}) for tag in self.options.hashtags
        }
        for tag, state in states.items():
            yield from self._follow(tag, state)
        nothing = f"{self._host} has shown no post with these hashtags."
        if all(state["last"] == state["first"] for state in states.values()):
            self.feed.notice(f"{nothing} Some servers show none without a `token`.")
        else:
            self.feed.clear_notice(nothing)
        yield from self._recheck()

    def _follow(self, tag: str, state: Cursor) -> Iterator[Batch]:
        now, new = time.time(), not state
        if new:
            start = _id_at(now - self.options.history_days * 86400)
            state.update(first=start, last=start)
        position = state["last"]
        due = [
            key for key, (every, _) in SWEEPS.items() if now - state.setdefault(key, now) > every
        ]
        if due:
            back = _id_at(now - max(SWEEPS[key][1] for key in due))
            position = min(position, max(state["first"], back, key=_order), key=_order)
        while statuses := self._timeline(tag, min_id=position):
            ids = [str(number) for status in statuses if (number := dig(status, "id"))]
            before, position = position, max([position, *ids], key=_order)
            state["last"] = max(state["last"], position, key=_order)
            yield Batch([self._item(status, tag) for status in statuses], history=new)
            if position == before:
                break
        state.update(dict.fromkeys(due, now))
        yield Batch()

    def _timeline(self, tag: str, **params: str) -> list[Any]:
        if "min_id" in params:
            if (early := self._next_page_at - time.monotonic()) > 0:
                self.feed.sleep(early)
            self._next_page_at = time.monotonic() + PAGING_SECONDS
        url = f"{self.options.server}/api/v1/timelines/tag/{quote(tag, safe='')}"
        reply = self.request_json(url, list, (404,), params={"limit": PAGE_SIZE, **params})
        # A 404 in JSON only means that nobody has used the tag yet.
        if reply.status == 404 and reply.json is None:
            raise Refused(f"{self._host} does not answer as Mastodon does. Check `server`.")
        return [] if reply.status == 404 else list(reply.json)

    def _recheck(self) -> Iterator[Batch]:
        """A timeline shows neither edits nor deletions, so each kept post is looked up daily."""
        due = self.feed.due(datetime.now(UTC) - RECHECK_EVERY, RECHECKS_PER_POLL)
        refs = {kept.id: str(kept.ref).partition(" ") for kept in due}
        asked = {number: uri for uri, (host, _, number) in refs.items() if host == self._host}
        url, items = f"{self.options.server}/api/v1/statuses", []
        found = {}
        if asked:
            reply = self.request_json(url, list, (404,), params={"id[]": list(asked)})
            found = {str(dig(s, "id")): s for s in (reply.json if reply.status != 404 else [])}
        for number, uri in asked.items():
            if number not in found:
                # An old or private server also omits posts that exist, so ask before deleting.
                reply = self.request_json(f"{url}/{quote(number, safe='')}", accept=(403, *GONE))
                if reply.status != 200:
                    if reply.status in GONE and dig(reply.json, "error"):  # not a proxy's page
                        items.append({"id": uri, "deleted": True})
                    continue
                found[number] = reply.json
            items.append(self._item(found[number], None))
        if due:
            yield Batch(items, checked=list(refs))

    def _item(self, status: Any, tag: str | None) -> Item:
        status = dig(status, "reblog") or status
        account = dig(status, "account", "acct")
        # A post that quotes another carries a line "RE: link" for clients that cannot show quotes.
        text = from_html(dig(status, "content"), hidden_class="quote-inline")
        return {
            "id": dig(status, "uri"),
            "ref": f"{self._host} {dig(status, 'id')}",
            "text": titled(dig(status, "spoiler_text"), text) if isinstance(text, str) else text,
            "created_at": dig(status, "created_at"),
            "revised_at": dig(status, "edited_at") or dig(status, "created_at"),
            "url": dig(status, "url"),
            # A server leaves its own name off its local accounts.
            "author": account if not account or "@" in str(account) else f"{account}@{self._host}",
            "language": dig(status, "language"),
            "subject": tag,
        }
