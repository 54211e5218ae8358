"""`POST /api/comments`, for whatever has no connector."""

import threading
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from sqlalchemy import Engine
from starlette.requests import ClientDisconnect

from earful.bearer import has_bearer
from earful.broker.messages import Message, decode
from earful.broker.publisher import Publisher
from earful.config import Settings
from earful.errors import Stopped
from earful.storage.database import retry
from earful.storage.state import read_state
from earful.storage.write.rejects import set_aside
from earful.types import Record, Reject, storable

ORIGIN = "POST /api/comments"
LARGEST_BODY = 10_000_000
# With more than this, the sender has the format wrong, and keeping each would help nobody.
MOST_REJECTS = 1000
# A larger request is history, and must not hold up the present.
MOST_LIVE = 1000
JSON_LINES = ("ndjson", "jsonl", "json-lines")


def _check_token(request: Request, token: str | None) -> None:
    if not token:
        raise HTTPException(403, "Posting comments is off. Set EARFUL_API_TOKEN to turn it on.")
    if not has_bearer(request.headers.get("authorization", ""), token):
        advice = "Send the API token as `Authorization: Bearer TOKEN`."
        raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})


async def _read_body(request: Request) -> bytes:
    too_large = HTTPException(413, "The body is larger than 10 MB. Send it in parts.")
    if int(request.headers.get("content-length", 0)) > LARGEST_BODY:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > LARGEST_BODY:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(400, "The body was cut short.") from None
    return bytes(body)


def _accept(engine: Engine, publisher: Publisher, payloads: list[bytes]) -> Response:
    with engine.connect() as connection:
        state = read_state(connection)
    records: list[Record] = []
    rejects: dict[int, Reject] = {}
    items = (item for payload in payloads for item in decode(Message(ORIGIN, payload), state))
    for index, item in enumerate(items):
        if not isinstance(item, Reject):
            records.append(item)
        elif len(rejects) < MOST_REJECTS:
            rejects[index] = item
        else:
            problem = f"More than {MOST_REJECTS:,} records are unusable, so none was taken."
            raise HTTPException(400, f"{problem} The last: {storable(item.reason)}.")
    if records:
        publisher.publish(records, "live" if len(records) <= MOST_LIVE else "bulk")
    with engine.begin() as connection:
        set_aside(connection, rejects.values())
    answer: dict[str, Any] = {
        "accepted": len(records),
        "rejected": [{"index": at, "reason": storable(r.reason)} for at, r in rejects.items()],
    }
    return JSONResponse(answer, 400 if rejects and not records else 202)


def intake_router(engine: Engine, settings: Settings, publisher: Publisher) -> APIRouter:
    router = APIRouter()
    # The sender waits out an outage, since it can do so without holding a thread here.
    no_patience = threading.Event()
    no_patience.set()

    @router.post("/api/comments", status_code=202)
    async def post_comments(request: Request) -> Response:
        """Takes a comment or a deletion, an array of them, or JSON Lines."""
        _check_token(request, settings.api_token)
        body = await _read_body(request)
        kind = request.headers.get("content-type", "").lower()
        in_lines = any(name in kind for name in JSON_LINES)
        payloads = [line for line in body.split(b"\n") if line.strip()] if in_lines else [body]
        try:
            return await run_in_threadpool(
                retry, lambda: _accept(engine, publisher, payloads), no_patience
            )
        except Stopped:
            advice = "The database or the broker is not answering. Send the same again."
            raise HTTPException(503, advice, {"Retry-After": "5"}) from None

    return router
