"""Polls a list of reviews that has no "since": from the newest, until a page holds nothing new."""

import math
import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

from earful.ingest.connector import Batch, Cursor, Days, Item, Options
from earful.ingest.fields import as_time
from earful.ingest.http import HttpConnector
from earful.ingest.trouble import Refused


class ReviewOptions(Options, kw_only=True):
    # How far back the first poll reads, at the least.
    history_days: Days = 90


class KeyOptions(ReviewOptions, kw_only=True):
    """For a store that takes a private key, given as a file or as text."""

    key_file: str | None = None
    key: str | None = None

    secret = ("key",)

    def __post_init__(self) -> None:
        if self.key and self.key_file:
            raise ValueError("give `key` or `key_file`, not both")

    def read_key(self) -> str:
        try:
            return self.key or Path(str(self.key_file)).expanduser().read_text("utf-8-sig")
        except (OSError, ValueError, RuntimeError) as error:
            # Without the path, in case the key itself was put there.
            reason = getattr(error, "strerror", None) or "it is not a text file"
            raise Refused(f"Cannot read `key_file`: {reason}.") from None


def signed_token(claims: dict[str, Any], key: Any, algorithm: str, key_id: Any) -> str:
    """A JSON Web Token for ten minutes. It is dated a minute back, in case the clocks differ."""
    import jwt

    now = int(time.time())
    times = {"iat": now - 60, "exp": now + 600}
    try:
        headers = {"kid": key_id} if key_id else None
        return jwt.encode(claims | times, jwt.Key.load(key, algorithm), algorithm, headers)
    except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
        raise Refused(f"The key is not a private key for {algorithm}. Download it again.") from None


class Page(NamedTuple):
    reviews: list[Item]
    # For each review, the time by which the service sorts its list.
    times: list[datetime | str | None]

    @classmethod
    def by_creation(cls, reviews: list[Item]) -> "Page":
        return cls(reviews, [review["created_at"] for review in reviews])


ReviewOptionsT = TypeVar("ReviewOptionsT", bound=ReviewOptions)


class ReviewConnector(HttpConnector[ReviewOptionsT]):
    # For a list in which an edited review keeps its place: how often the last `history_days` are
    # read again, in seconds. None where an edit moves a review to the top.
    reread_seconds: ClassVar[float | None] = None

    def walk(self, cursor: Cursor, name: str, pages: Iterable[Page], full: int) -> Iterator[Batch]:
        """Reads `pages` until the rest is known. `full` is the size of any page but the last.

        A poll usually stops at the first page with nothing new. An interrupted poll (`open` in the
        cursor) leaves unread pages below known ones. So the next one goes on until it is below
        `top`, the time of the newest review when a poll last finished.
        """
        now, days = time.time(), self.options.history_days
        state = cursor.setdefault(f"{name} {days:g}", {"horizon": now - days * 86400})
        interrupted, top = state.get("open", True), state.get("top", state["horizon"])
        first, newest = "top" not in state, top
        rereading = now - state.setdefault("reread", now) > (self.reread_seconds or math.inf)
        known_below = min(top, now - days * 86400) if rereading else top
        more_expected, in_doubt = True, False
        for page in pages:
            if not page.reviews:
                in_doubt = more_expected
                continue
            more_expected, in_doubt = len(page.reviews) >= full, False
            times = [moment.timestamp() for moment in map(as_time, page.times) if moment]
            newest = max([newest, *times])
            news = self.feed.has_news(page.reviews)
            state["open"] = news or state.get("open", True)
            yield Batch(page.reviews, history=first)
            # The whole page must be older, so that one review with a wrong date cannot end a poll.
            floor = state["horizon"] if news else known_below
            if (times and max(times) < floor) or not (news or interrupted or rereading):
                break
        if not in_doubt:  # a store that is failing may send an empty page too
            state.update(open=False, top=min(newest, time.time()))
            if rereading:
                state["reread"] = now
            yield Batch()
