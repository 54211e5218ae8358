"""Requests to X: its errors, its old and new field names, and the daily budget of posts."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from msgspec import Meta

from earful.ingest.connector import Options, Seconds, Subject, Token, WebAddress
from earful.ingest.fields import dig, listed
from earful.ingest.http import HttpConnector, Reply
from earful.ingest.trouble import Limited, Refused, Trouble

OLD_FIELDS = {
    "tweet.fields": "created_at,lang,author_id,conversation_id,referenced_tweets,note_tweet"
}
NEW_FIELDS = {"post.fields": "created_at,lang,conversation_id,note_post"}
# The limit of search. It holds for the stream's rules too, since search fills the stream's gaps.
LONGEST_QUERY = 512
SMALLEST_PAGE, LARGEST_PAGE = 10, 100

Query = Annotated[str, Meta(pattern=r"\S")]


class XOptions(Options, kw_only=True):
    token: Token
    # One query, or a table of queries by subject.
    query: Query | Annotated[dict[Subject, Query], Meta(min_length=1)]
    # It has no default, because every post costs money.
    posts_per_day: Annotated[int, Meta(ge=2 * SMALLEST_PAGE)]
    mode: Literal["stream", "search"] = "stream"
    recheck_share: Annotated[float, Meta(ge=0, le=1)] = 0.5
    history_hours: Annotated[float, Meta(ge=0, le=167)] = 1
    poll_seconds: Seconds = 60
    base_url: WebAddress = "https://api.x.com"

    secret = ("token",)

    def __post_init__(self) -> None:
        if isinstance(self.query, dict) and len(self.rules()) < len(self.query):
            raise ValueError("two subjects have the same query")
        if (over := max(map(len, self.rules())) - LONGEST_QUERY) > 0:
            raise ValueError(f"a query is {over} characters too long for X's search")

    def rules(self) -> dict[str, str | None]:
        """Each query as it is sent, with its subject."""
        named = self.query.items() if isinstance(self.query, dict) else [(None, self.query)]
        return {f"({query.strip()}) -is:retweet": subject for subject, query in named}

    def claim(self) -> tuple[str, str] | None:
        advice = 'X gives an app one stream. Put all queries in one source, or use mode = "search".'
        return (self.token, advice) if self.mode == "stream" else None


def midnight() -> datetime:
    """The start of the day by which X bills."""
    return datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def is_problem(error: Any, kind: str) -> bool:
    """Whether an error is of this kind. Its `type` is an address whose host varies."""
    return str(dig(error, "type")).endswith(kind)


class XApi(HttpConnector[XOptions]):
    options_type = XOptions
    service = "X"
    key_advice = "Put a valid bearer token from X's developer console in `token`."

    _fields = OLD_FIELDS

    def token(self) -> str:
        return self.options.token

    def url(self, path: str) -> str:
        return f"{self.options.base_url.rstrip('/')}/2/{path}"

    def explain(self, reply: Reply) -> Trouble:
        problems = [reply.json, *listed(dig(reply.json, "errors"))]

        def has(kind: str) -> bool:
            return any(is_problem(problem, kind) for problem in problems)

        if reply.status == 402 or has("credits-depleted"):
            return Refused("X has no credit left. Top it up in the developer console.")
        if has("usage-capped"):
            return Refused(
                "X's usage cap is reached. Raise it, or wait for the next billing month."
            )
        if reply.status == 429 and has("streaming-connection"):
            return Limited(
                "X allows one stream, and another connection holds it. A dead one soon lets go; "
                'otherwise stop the other program, or use mode = "search".'
            )
        if reply.status == 403:
            return Refused(
                f"X refused access ({reply.summary()}). Check the app's plan and project."
            )
        if reply.status == 409:
            return Trouble("The stream's rules were removed at X. Adding them again.")
        return super().explain(reply)

    def left(self) -> int:
        return self.options.posts_per_day - sum(self.feed.spent().values())

    def afford(self, least: int) -> int:
        """The posts left for today. With fewer than `least`, the source rests until tomorrow."""
        if (left := self.left()) >= least:
            return left
        until_midnight = midnight() + timedelta(days=1, seconds=1) - datetime.now(UTC)
        raise Refused(
            f"Today's budget of {self.options.posts_per_day:,} posts is spent, so reading resumes "
            "at midnight UTC. Raise `posts_per_day`, or narrow the query.",
            # In short waits, because a wait does not count the time that a laptop sleeps.
            min(until_midnight.total_seconds(), Refused.longest),
        )

    def buy(self, path: str, purpose: str, params: dict[str, Any]) -> Reply:
        """Requests posts, and records their cost before anything can fail. May return a 400."""
        reply = self.request_json(self.url(path), accept=(400,), params=params | self._fields)
        if reply.status == 400 and self._fields is OLD_FIELDS and b"tweet.fields" in reply.body:
            self._fields = NEW_FIELDS
            return self.buy(path, purpose, params)
        self.feed.spend(purpose, len(listed(dig(reply.json, "data"))))
        return reply
