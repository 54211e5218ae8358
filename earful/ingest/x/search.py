"""Recent search: the whole of polling, and what fills the stream's gaps."""

import time
from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from earful.ingest.connector import Batch, Cursor
from earful.ingest.fields import dig, listed
from earful.ingest.http import Reply
from earful.ingest.x.api import LARGEST_PAGE, SMALLEST_PAGE, XApi
from earful.ingest.x.posts import comments

PATH = "tweets/search/recent"
# Seven days, less a margin for slow requests and clocks that differ.
WINDOW = 7 * 86400 - 600
# How long a post may take to show in search, or to come down the stream.
LAG_SECONDS = 30


def search(api: XApi, cursor: Cursor) -> Iterator[Batch]:
    """A page of each query in turn, so that a busy one cannot take a short budget for itself."""
    rules = api.options.rules().items()
    turns = deque(_search_one(api, query, subject, cursor[query]) for query, subject in rules)
    while turns:
        if batch := next(turns[0], None):
            yield batch
            turns.rotate(-1)
        else:
            turns.popleft()


def _search_one(api: XApi, query: str, subject: str | None, state: Cursor) -> Iterator[Batch]:
    """The present first, then what earlier searches had to leave.

    `state` says where the present begins: after the post `since_id` or, failing that, at the time
    `whole`. Each of its `gaps` begins likewise and ends at `until_id`, so that no page is paid
    for twice.
    """
    present: Cursor = {key: state[key] for key in ("whole", "since_id") if key in state}
    yield from _pages(api, query, subject, state, present)
    while state["gaps"]:
        yield from _pages(api, query, subject, state, state["gaps"][0])


def _pages(
    api: XApi, query: str, subject: str | None, state: Cursor, span: Cursor
) -> Iterator[Batch]:
    gaps, asked_at = state.setdefault("gaps", []), time.time()
    params = {"query": query, "sort_order": "recency"} | _lower_bound(api, span)
    if "until_id" in span:
        params["until_id"] = span["until_id"]
    while True:
        size = min(api.afford(SMALLEST_PAGE), LARGEST_PAGE)
        reply = api.buy(PATH, "new", params | {"max_results": size})
        if _too_old(reply, params, "since_id"):
            if state.get("since_id") == span.pop("since_id"):
                del state["since_id"]
            yield from _pages(api, query, subject, state, span)
            return
        if reply.status == 400 and not _too_old(reply, params, "until_id"):
            raise api.explain(reply)
        posts, meta = listed(dig(reply.json, "data")), dig(reply.json, "meta")
        if not gaps or gaps[0] is not span:  # the first page: the rest is a gap until it is read
            gaps.insert(0, span)
            state["whole"] = asked_at - LAG_SECONDS
            if newest := dig(meta, "newest_id"):
                state["since_id"] = newest
        if oldest := dig(meta, "oldest_id"):
            span["until_id"] = oldest
        token = dig(meta, "next_token")
        if last := not token or token == params.get("next_token"):
            del gaps[0]
        params["next_token"] = token
        yield Batch(comments(posts, subject))
        if last:
            return


def _lower_bound(api: XApi, span: Cursor) -> dict[str, Any]:
    if "since_id" in span:
        return {"since_id": span["since_id"]}
    start = max(span["whole"], time.time() - WINDOW)
    if start > span["whole"]:
        api.feed.notice(
            f"X's search reaches back 7 days, so posts from {_written(span['whole'])} "
            f"to {_written(start)} may have been missed."
        )
    return {"start_time": _written(start)}


def _too_old(reply: Reply, params: dict[str, Any], name: str) -> bool:
    errors = listed(dig(reply.json, "errors"))
    named = any(dig(e, "parameters", name) or f"'{name}'" in str(dig(e, "message")) for e in errors)
    return reply.status == 400 and name in params and named


def _written(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}"
