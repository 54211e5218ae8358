"""Recent search, which does the polling and fills the stream's gaps."""

import time
from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from earful.ingest.connector import Batch, Cursor
from earful.ingest.fields import dig, listed
from earful.ingest.x.api import LARGEST_PAGE, SMALLEST_PAGE, XApi
from earful.ingest.x.posts import comments, id_at

PATH = "tweets/search/recent"
# Seven days, less a margin for slow requests and clocks that differ.
WINDOW = 7 * 86400 - 600
# How long a post may take to show in search, or to come down the stream.
LAG_SECONDS = 30


def search(api: XApi, cursor: Cursor) -> Iterator[Batch]:
    """A page of each query in turn, so that a busy query cannot use up the whole budget."""
    rules = api.options.rules().items()
    turns = deque(_search_one(api, query, subject, cursor[query]) for query, subject in rules)
    while turns:
        if batch := next(turns[0], None):
            yield batch
            turns.rotate(-1)
        else:
            turns.popleft()


def _search_one(api: XApi, query: str, subject: str | None, state: Cursor) -> Iterator[Batch]:
    """Reads the newest posts first, and then the gaps that earlier searches had to leave.

    A span begins after the post `since_id` or, without one, at the time `whole`, up to which all
    has been read. `state` is the span of new posts. Each of its `gaps` is a span that ends at
    `until_id`, so that no page is paid for twice.
    """
    newest: Cursor = {key: state[key] for key in ("whole", "since_id") if key in state}
    yield from _pages(api, query, subject, state, newest)
    while state["gaps"]:
        yield from _pages(api, query, subject, state, state["gaps"][0])


def _pages(
    api: XApi, query: str, subject: str | None, state: Cursor, span: Cursor
) -> Iterator[Batch]:
    gaps, asked_at = state.setdefault("gaps", []), time.time()
    bounds = _bounds(api, span)
    if bounds is None:
        del gaps[0]
        yield Batch()
        return
    params = {"query": query, "sort_order": "recency"} | bounds
    while True:
        size = min(api.afford(SMALLEST_PAGE), LARGEST_PAGE)
        reply = api.buy(PATH, "new", params | {"max_results": size})
        if reply.status == 400:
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


def _bounds(api: XApi, span: Cursor) -> dict[str, Any] | None:
    """The parameters for as much of the span as search still reaches. None if it reaches none."""
    reach = time.time() - WINDOW
    until = {"until_id": span["until_id"]} if "until_id" in span else {}
    if int(span.get("since_id", 0)) >= id_at(reach):
        return {"since_id": span["since_id"], **until}
    start = max(span["whole"], reach)
    if start > span["whole"]:
        api.feed.notice(
            f"X's search reaches back 7 days, so posts from {_written(span['whole'])} "
            f"to {_written(start)} may have been missed."
        )
    if not until:
        return {"start_time": _written(start)}
    # X refuses a time together with an id, so the time is turned into an id.
    since = id_at(int(start))
    return {"since_id": str(since), **until} if since < int(span["until_id"]) else None


def _written(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}"
