"""Polls a list of reviews that has no "since": from the newest, until a page holds nothing new."""

import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from earful.ingest.connector import Batch, Cursor, Days, Item, Options
from earful.ingest.fields import as_time
from earful.ingest.http import HttpConnector
from earful.ingest.trouble import Refused


class ReviewOptions(Options, kw_only=True):
    # How far back the first poll reads, at the least.
    history_days: Days = 90


class KeyOptions(ReviewOptions, kw_only=True):
    """For a store that knows its developers by a private key: in a file, or from a variable."""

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
    """A JSON Web Token that is good for ten minutes, or a little less by a clock that differs."""
    import jwt

    now = int(time.time())
    times = {"iat": now - 60, "exp": now + 600}
    try:
        return jwt.encode(claims | times, key, algorithm, {"kid": key_id} if key_id else None)
    except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
        raise Refused(f"The key is not a private key for {algorithm}. Download it again.") from None


class Page(NamedTuple):
    reviews: list[Item]
    # What the list is sorted by, for each review.
    times: list[datetime | str | None]

    @classmethod
    def by_creation(cls, reviews: list[Item]) -> "Page":
        return cls(reviews, [review["created_at"] for review in reviews])


ReviewOptionsT = TypeVar("ReviewOptionsT", bound=ReviewOptions)


class ReviewConnector(HttpConnector[ReviewOptionsT]):
    def walk(self, cursor: Cursor, name: str, pages: Iterable[Page], full: int) -> Iterator[Batch]:
        """Reads as many of `pages` as it must. `full` is the size of a page that is not the last.

        A poll that was cut short leaves known pages above unread ones, so the poll after it goes
        on past known pages until it is below the `top` of the last poll that was whole.
        """
        days = self.options.history_days
        state = cursor.setdefault(f"{name} {days:g}", {"horizon": time.time() - days * 86400})
        cut_short, top = state.get("open", True), state.get("top", state["horizon"])
        first, newest = "top" not in state, top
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
            # By the whole page, so that one review with an odd date ends nothing.
            floor = state["horizon"] if news else top
            if (times and max(times) < floor) or not (news or cut_short):
                break
        if not in_doubt:  # stores send empty pages when they fail, too
            state.update(open=False, top=min(newest, time.time()))
            yield Batch()
