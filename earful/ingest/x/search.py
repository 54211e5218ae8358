"""Recent search: the whole of polling, and what fills the stream's gaps."""

import time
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


def search(api: XApi, query: str, subject: str | None, state: Cursor) -> Iterator[Batch]:
    """Everything since the last whole search, newest first.

    In `state`, all before the time `whole` has been read, up to the post `since_id` if there is
    one. A search that was cut short leaves `rest`, so that no page is paid for twice.
    """
    if "rest" in state:
        yield from _pages(api, query, subject, state)
    yield from _pages(api, query, subject, state)


def _pages(api: XApi, query: str, subject: str | None, state: Cursor) -> Iterator[Batch]:
    rest = state.get("rest") or {"whole": time.time() - LAG_SECONDS}
    params = {"query": query, "sort_order": "recency"} | _lower_bound(api, state)
    if "until_id" in rest:
        params["until_id"] = rest["until_id"]
    while True:
        size = min(api.afford(SMALLEST_PAGE), LARGEST_PAGE)
        reply = api.buy(PATH, "new", params | {"max_results": size})
        if _too_old(reply, params, "since_id"):
            del state["since_id"]
            yield from _pages(api, query, subject, state)
            return
        if reply.status == 400 and not _too_old(reply, params, "until_id"):
            raise api.explain(reply)
        posts, meta = listed(dig(reply.json, "data")), dig(reply.json, "meta")
        if posts:
            rest.setdefault("since_id", dig(meta, "newest_id") or dig(posts[0], "id"))
            rest["until_id"] = dig(meta, "oldest_id") or dig(posts[-1], "id")
        token = dig(meta, "next_token")
        if more := token and token != params.get("next_token"):
            state["rest"], params["next_token"] = rest, token
        else:
            state.pop("rest", None)
            state.update({key: rest[key] for key in ("whole", "since_id") if rest.get(key)})
        yield Batch(comments(posts, subject))
        if not more:
            return


def _lower_bound(api: XApi, state: Cursor) -> dict[str, Any]:
    if "since_id" in state:
        return {"since_id": state["since_id"]}
    start = max(state["whole"], time.time() - WINDOW)
    if start > state["whole"]:
        api.feed.notice(
            f"X's search reaches back 7 days, so posts from {_written(state['whole'])} "
            f"to {_written(start)} may have been missed."
        )
    return {"start_time": _written(start)}


def _too_old(reply: Reply, params: dict[str, Any], name: str) -> bool:
    errors = listed(dig(reply.json, "errors"))
    named = any(dig(e, "parameters", name) or f"'{name}'" in str(dig(e, "message")) for e in errors)
    return reply.status == 400 and name in params and named


def _written(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}"
