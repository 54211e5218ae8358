"""Sends the brief on each calendar week, on the Monday morning after it."""

from datetime import UTC, date, datetime, timedelta, tzinfo

from sqlalchemy import Engine

from earful.config import Settings
from earful.insights.brief import make_brief, render
from earful.storage.briefs import queue_brief, settle_brief, take_brief
from earful.storage.queries.counts import snapshot
from earful.storage.queries.filters import Filter, midnight
from earful.storage.queries.volume import extent
from earful.storage.state import read_state
from earful.storage.themes.catalog import is_recounting
from earful.workers.jobs import Job
from earful.workers.notifying import next_attempt, open_services, send

WEEK = timedelta(7)
# How long after the week's end its brief is sent.
SENT_AFTER = timedelta(hours=8)
TICK_SECONDS = 60


def last_week(now: datetime, zone: tzinfo) -> date:
    """The Monday of the latest week whose brief is due."""
    day = (now.astimezone(zone) - SENT_AFTER).date()
    return day - timedelta(day.weekday()) - WEEK


class BriefSender:
    def __init__(self, engine: Engine, settings: Settings) -> None:
        self._engine = engine
        self._services = open_services(engine, settings.brief_addresses, "weekly_brief")

    def _send(self, destination: str, week: Filter, now: datetime) -> bool:
        with snapshot(self._engine) as connection:
            brief = make_brief(connection, week, now)
        title, page = f"{brief.title}: {brief.period}", ("brief.html", render(brief, "html"))
        return send(self._services[destination], title, render(brief, "text"), page=page)

    def send_due(self, now: datetime) -> None:
        with self._engine.begin() as connection:
            zone = read_state(connection).zone
            monday, days = last_week(now, zone), extent(connection, Filter())
            if not days or days[0] >= monday + WEEK or is_recounting(connection):
                return
            queue_brief(connection, monday, list(self._services), now)
        week = Filter(since=midnight(monday, zone), until=midnight(monday + WEEK, zone))
        for destination, service in self._services.items():
            with self._engine.begin() as connection:
                if (attempts := take_brief(connection, monday, destination, now)) is None:
                    continue
                again_at = None
                if not self._send(destination, week, now):
                    again_at = next_attempt(service, "the weekly brief", attempts, now)
                settle_brief(connection, monday, destination, again_at)


def brief_jobs(engine: Engine, settings: Settings) -> list[Job]:
    if not settings.brief_addresses:
        return []
    sender = BriefSender(engine, settings)
    # Not at the start, so that feeds have a moment to catch up after earful was off.
    return [
        Job(
            "send the weekly brief",
            lambda _: sender.send_due(datetime.now(UTC)),
            TICK_SECONDS,
            at_start=False,
        )
    ]
