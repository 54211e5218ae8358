"""The page, and the one request that fills it."""

from collections.abc import Awaitable, Callable
from pathlib import Path

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from sqlalchemy import Engine
from sqlalchemy.exc import OperationalError

from earful.broker.publisher import Publisher
from earful.config import Settings
from earful.errors import EarfulError
from earful.storage.filters import Filter, parse_period
from earful.storage.questions import daily_counts, latest_comments, source_names, topic_counts
from earful.storage.state import read_state
from earful.web.intake import intake_router

TOPICS = 12
COMMENTS = 12
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def create_app(
    engine: Engine, settings: Settings, publisher: Publisher, notice: str | None = None
) -> FastAPI:
    app = FastAPI(title="earful", docs_url=None, redoc_url=None)  # those pages load from a CDN
    # Otherwise any site could read the comments, by pointing a name of its own at this machine.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])

    @app.middleware("http")
    async def add_headers(
        request: Request, handle: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = await handle(request)
        response.headers.update(HEADERS)
        return response

    @app.exception_handler(EarfulError)
    def bad_request(_: Request, error: EarfulError) -> Response:
        return JSONResponse({"detail": str(error)}, 400)

    @app.exception_handler(OperationalError)
    def unavailable(_: Request, __: OperationalError) -> Response:
        return JSONResponse({"detail": "The database is not answering."}, 503)

    @app.get("/api/overview")
    def overview(
        source: str | None = None,
        subject: str | None = None,
        topic: str | None = None,
        since: str | None = None,
        until: str | None = None,
    ) -> Response:
        with engine.connect().execution_options(isolation_level="REPEATABLE READ") as connection:
            zone = read_state(connection).zone
            chosen = Filter(source, subject, topic, *parse_period(since, until, zone))
            answer = {
                "notice": notice,
                "time_zone": zone.key,
                "sources": source_names(connection),
                "topics": topic_counts(
                    connection, msgspec.structs.replace(chosen, topic=None), TOPICS
                ),
                "days": daily_counts(connection, chosen),
                "comments": latest_comments(connection, chosen, COMMENTS),
            }
        return Response(msgspec.json.encode(answer), media_type="application/json")

    app.include_router(intake_router(engine, settings, publisher))
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app
