"""The routes that say what there is to look at, and whether anything keeps it from arriving."""

from datetime import UTC, date, datetime
from itertools import islice

from fastapi import APIRouter, Response
from msgspec import Struct
from sqlalchemy import Engine

from earful.config import Settings
from earful.insights.alerts.health import AlertHealth, alert_health
from earful.insights.periods import recent_period
from earful.storage.feeds.health import FeedHealth, feed_health
from earful.storage.learning.runs import read_schedule
from earful.storage.queries.counts import (
    SourceCount,
    reject_count,
    snapshot,
    source_counts,
    subject_names,
)
from earful.storage.queries.filters import Filter
from earful.storage.queries.losses import Loss, recent_losses
from earful.storage.queries.segments import ratings_in_use, tag_values
from earful.storage.queries.volume import extent
from earful.storage.state import read_state
from earful.storage.write.rejects import kept_rejects
from earful.types import storable
from earful.web.answers import answer, gives
from earful.web.filtering import Typed, asking
from earful.web.guard import LARGEST_UPLOAD

SUBJECTS, REJECTS = 300, 10


class Status(Struct):
    notice: str | None
    time_zone: str
    # The days that the page opens on. None for all time.
    usual_days: int | None
    first_day: date | None
    last_day: date | None
    sources: list[SourceCount]
    # Those with the most comments.
    subjects: list[str]
    feeds: list[FeedHealth]
    rejects: int
    # Messages that the broker lost before they were stored.
    losses: list[Loss]
    alerts_enabled: bool
    # Without a scheduler, no alert is raised.
    scheduler_running: bool
    alert_health: AlertHealth | None
    # In bytes. None where files are not taken.
    largest_upload: int | None


class RejectReason(Struct):
    id: int
    rejected_at: datetime
    origin: str
    reason: str


class Tag(Struct):
    key: str
    # The commonest values, each with how many of the latest comments have it.
    values: list[tuple[str, int]]


class Segments(Struct):
    ratings: list[int]
    tags: list[Tag]


def status_router(engine: Engine, settings: Settings, notice: str | None) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.get("/status", responses=gives(Status))
    def status(source: str | None = None) -> Response:
        """The sources and the health of each feed. `source` narrows the subjects and the days."""
        now, chosen = datetime.now(UTC), Filter(storable(source) or None)
        with snapshot(engine) as connection:
            first_day, last_day = extent(connection, chosen) or (None, None)
            schedule = read_schedule(connection)
            found = Status(
                notice=notice,
                time_zone=read_state(connection).zone.key,
                usual_days=recent_period(connection, chosen, now)[1],
                first_day=first_day,
                last_day=last_day,
                sources=source_counts(connection),
                subjects=subject_names(connection, SUBJECTS, chosen.source),
                feeds=feed_health(connection, settings),
                rejects=reject_count(connection),
                losses=recent_losses(connection),
                alerts_enabled=settings.alerts.enabled,
                # The demo checks for alerts itself.
                scheduler_running=bool(notice or (schedule and schedule.running)),
                alert_health=alert_health(connection, now) if settings.alerts.enabled else None,
                largest_upload=None if notice else LARGEST_UPLOAD,
            )
        return answer(found)

    @router.get("/segments", responses=gives(Segments))
    def segments(typed: Typed) -> Response:
        """The ratings and the tags that there are to filter by."""
        with asking(engine, typed) as (connection, chosen):
            tags = [Tag(*tag) for tag in tag_values(connection, chosen).items()]
            return answer(Segments(ratings_in_use(connection, chosen.source), tags))

    @router.get("/rejects", responses=gives(list[RejectReason]))
    def rejects() -> Response:
        """Why the first few records were set aside. The records themselves are not shown."""
        with snapshot(engine) as connection:
            first = islice(kept_rejects(connection), REJECTS)
            return answer([RejectReason(r.id, r.rejected_at, r.origin, r.reason) for r in first])

    return router
