"""The routes that read: numbers, comments, alerts and exports."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from msgspec import Struct
from sqlalchemy import Connection, Engine

from earful.config import Settings
from earful.insights.alerts.messages import Alert, recent_alerts
from earful.insights.changes import Changes, what_changed
from earful.insights.export import write_file
from earful.insights.overview import Overview, overview
from earful.insights.periods import recent_period
from earful.storage.feeds.health import FeedHealth, feed_health
from earful.storage.queries.comments import CommentPage, find_comments
from earful.storage.queries.counts import (
    SourceCount,
    TopicCount,
    reject_count,
    snapshot,
    source_counts,
    subject_names,
    topic_counts,
)
from earful.storage.queries.exports import Content, export_rows
from earful.storage.queries.filter_options import read_filter
from earful.storage.queries.filters import Filter
from earful.storage.state import read_state
from earful.types import Polarity
from earful.web.answers import answer, gives
from earful.web.filtering import Typed

SUBJECTS = 300
MEDIA = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "json": "application/json",
}


class Status(Struct):
    notice: str | None
    time_zone: str
    # The days that the page opens on. None for all time.
    usual_days: int | None
    sources: list[SourceCount]
    # Those with the most comments.
    subjects: list[str]
    feeds: list[FeedHealth]
    rejects: int
    alerts_enabled: bool


def questions_router(engine: Engine, settings: Settings, notice: str | None) -> APIRouter:
    router = APIRouter(prefix="/api")

    @contextmanager
    def asking(typed: Typed) -> Iterator[tuple[Connection, Filter]]:
        with snapshot(engine) as connection:
            yield connection, read_filter(read_state(connection).zone, **typed)

    @router.get("/status", responses=gives(Status))
    def status() -> Response:
        """The sources, the subjects and the health of each feed."""
        with snapshot(engine) as connection:
            found = Status(
                notice,
                read_state(connection).zone.key,
                recent_period(connection, Filter(), datetime.now(UTC))[1],
                source_counts(connection),
                subject_names(connection, SUBJECTS),
                feed_health(connection, settings),
                reject_count(connection),
                settings.alerts.enabled,
            )
        return answer(found)

    @router.get("/overview", responses=gives(Overview), name="overview")
    def overview_(typed: Typed, limit: Annotated[int, Query(ge=1, le=100)] = 8) -> Response:
        """Totals against the period before, their course over time, and the `limit` top topics."""
        with asking(typed) as asked:
            return answer(overview(*asked, datetime.now(UTC), limit))

    @router.get("/report", responses=gives(list[TopicCount]))
    def report(typed: Typed, limit: Annotated[int | None, Query(ge=1)] = None) -> Response:
        """Topics with their counts and net, the most mentioned first, as `earful report` has it."""
        with asking(typed) as asked:
            return answer(topic_counts(*asked, limit))

    @router.get("/changes", responses=gives(Changes))
    def changes(typed: Typed, limit: Annotated[int, Query(ge=1, le=50)] = 6) -> Response:
        """The move in net since the period before, or since `versus`, split over topics."""
        with asking(typed) as asked:
            return answer(what_changed(*asked, datetime.now(UTC), limit))

    @router.get("/comments", responses=gives(CommentPage))
    def comments(
        typed: Typed,
        polarity: Polarity | None = None,
        after: Annotated[str | None, Query(description="The `next` of the page before.")] = None,
        limit: Annotated[int, Query(ge=1, le=200)] = 20,
    ) -> Response:
        """The newest first. Follow `next` until it is null, even past an empty page."""
        with asking(typed) as asked:
            return answer(find_comments(*asked, polarity, after, limit))

    @router.get("/alerts", responses=gives(list[Alert]))
    def alerts() -> Response:
        """Those of the last two weeks. The ones that go on come first."""
        with snapshot(engine) as connection:
            return answer(recent_alerts(connection, datetime.now(UTC)))

    @router.get("/export/{content}.{form}", response_class=Response)
    def export(
        content: Content,
        form: Literal["csv", "xlsx", "json"],
        typed: Typed,
        polarity: Polarity | None = None,
    ) -> Response:
        """A file to save. `polarity` applies to comments and aspects."""
        # Whole before it is sent, so that a failure is an error and not a short file.
        with tempfile.TemporaryFile() as file, asking(typed) as (connection, chosen):
            write_file(*export_rows(connection, content, chosen, polarity), form, file)
            headers = {
                "Content-Disposition": f'attachment; filename="earful-{content}.{form}"',
                "Content-Length": str(file.tell()),
            }
            file.seek(0)
            kept = os.fdopen(os.dup(file.fileno()), "rb")

        def pieces() -> Iterator[bytes]:
            with kept:
                yield from iter(lambda: kept.read(1 << 20), b"")

        return StreamingResponse(pieces(), headers=headers, media_type=MEDIA[form])

    return router
