"""Follows X by its filtered stream, or by searching now and then."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import httpx

from earful.ingest.connector import Batch, Cursor, Item
from earful.ingest.fields import dig, listed
from earful.ingest.http import LARGEST_REPLY
from earful.ingest.trouble import Dropped
from earful.ingest.x import search
from earful.ingest.x.api import OLD_FIELDS, SMALLEST_PAGE, XApi, midnight
from earful.ingest.x.posts import comments, time_of
from earful.ingest.x.recheck import recheck
from earful.ingest.x.rules import sync_rules

# X sends a heartbeat every 20 seconds, so a longer pause between reads means that earful stalled.
LONGEST_PAUSE = search.LAG_SECONDS


class X(XApi):
    def interval(self) -> float:
        return 0 if self.options.mode == "stream" else self.options.poll_seconds

    def sample(self) -> Iterator[Batch]:
        """One small page for each query, so that a trial costs cents and leaves no rule behind."""
        for query, subject in self.options.rules().items():
            reply = self.buy(search.PATH, "new", {"query": query, "max_results": SMALLEST_PAGE})
            if reply.status == 400:
                raise self.explain(reply)
            yield Batch(comments(listed(reply.json.get("data")), subject))

    def read(self, cursor: Cursor) -> Iterator[Batch]:
        rules = self.options.rules()
        start = time.time() - max(3600 * self.options.history_hours, search.LAG_SECONDS)
        for query in cursor.keys() - rules:
            del cursor[query]
        for query in rules:
            cursor.setdefault(query, {"whole": start})
        yield from recheck(self)  # first, so that new posts cannot use up its share
        if self.options.mode == "search":
            yield from search.search(self, cursor)
            return
        self.afford(SMALLEST_PAGE)
        subjects = sync_rules(self)
        with self.stream(self.url("tweets/search/stream"), params=OLD_FIELDS) as response:
            if not response.is_success:
                raise self.explain(self.receive(response))
            yield Batch()
            yield from self._follow(response, subjects, cursor)

    def _follow(
        self, response: httpx.Response, subjects: dict[str, str | None], cursor: Cursor
    ) -> Iterator[Batch]:
        """Reads the stream, after searching for what was posted while it was closed.

        The stream has no cursor. Once the gap is filled, it moves the cursors of search forward,
        so that the next connection does not pay for the same posts again.
        """
        connected = heard = drained = time.time()
        day, gap_filled = midnight(), False
        yield from search.search(self, cursor)
        for messages in _messages(response):
            posts = [message for message in messages if dig(message, "data")]
            self.feed.spend("new", len(posts))
            now = time.time()
            # After a stall, buffered lines do not prove that the stream is still complete.
            if now - heard > LONGEST_PAUSE:
                drained = now + LONGEST_PAUSE
            heard = now
            ending = next((m for m in messages if dig(m, "errors") and m not in posts), None)
            if gap_filled and now > drained and not ending:
                times = filter(None, (time_of(dig(post, "data", "id")) for post in posts))
                whole = min([now, *(moment.timestamp() for moment in times)]) - search.LAG_SECONDS
                for query, state in cursor.items():
                    cursor[query] = {"whole": max(whole, state["whole"])}
            yield Batch([item for post in posts for item in _matched(post, subjects)])
            if ending:
                reason = dig(listed(ending["errors"])[0], "title")
                raise Dropped(f"X ended the stream ({reason}). Connecting again.")
            if day != (day := midnight()):
                yield from recheck(self)
            self.afford(1)
            if not gap_filled and now - connected >= search.LAG_SECONDS:
                # Search lags behind, so it is asked once more for the end of the gap.
                yield from search.search(self, cursor)
                gap_filled = True
        raise Dropped("X closed the stream. Connecting again.")


def _messages(response: httpx.Response) -> Iterator[list[Any]]:
    """The messages that each chunk completes. A heartbeat gives an empty list."""
    rest = b""
    for chunk in response.iter_bytes():
        # Split as bytes, because splitting text would also break a post at U+2028.
        *lines, rest = (rest + chunk).split(b"\n")
        if len(rest) > LARGEST_REPLY:
            raise Dropped("X's stream sent a line without end. Connecting again.")
        messages = []
        for line in lines:
            with suppress(ValueError, RecursionError):
                messages.append(json.loads(line))
        if lines:
            yield messages


def _matched(message: Any, subjects: dict[str, str | None]) -> list[Item]:
    rules = {str(dig(rule, "id")) for rule in listed(message.get("matching_rules"))}
    own = [subject for rule, subject in subjects.items() if rule in rules]
    return comments([message["data"]], own[0] if own else None) if own or not rules else []
