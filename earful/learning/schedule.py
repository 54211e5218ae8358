"""Retraining by schedule. The scheduler ticks each minute, and the database says what is due."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError

from earful.config import Settings
from earful.cron import OFF, next_time
from earful.learning.retraining import retrain
from earful.learning.status import missing_extra
from earful.learning.supervise import clear_leftovers
from earful.storage.learning.labels import count_labels
from earful.storage.learning.runs import (
    last_judged_at,
    mark_done,
    read_runs,
    report_schedule,
    run_lock,
    schedule_clock,
    sign_off_schedule,
)
from earful.storage.state import read_state

log = logging.getLogger(__name__)

TICK_SECONDS = 60


def _due_at(connection: Connection, settings: Settings) -> tuple[datetime | None, bool]:
    """When the next run is due, and whether that has come. Any number missed make one."""
    if settings.retrain_schedule == OFF:
        return None, False
    done_until, now = schedule_clock(connection)
    due_at = next_time(settings.retrain_schedule, done_until, read_state(connection).zone)
    return due_at, due_at.timestamp() <= now.timestamp()


def _why_not(connection: Connection, settings: Settings) -> str | None:
    new = count_labels(connection, last_judged_at(connection))
    if new < settings.retrain_labels:
        return f"{new} of the {settings.retrain_labels} new labels that it waits for are there"
    last = next(iter(read_runs(connection, 1)), None)
    if last and last.verdict == "too few labels" and not count_labels(connection, last.started_at):
        return "there were too few labels last time, and there are no more"
    return None


def _was_cut_short(connection: Connection) -> bool:
    return any(run.scheduled and run.verdict == "interrupted" for run in read_runs(connection, 1))


def tick(engine: Engine, settings: Settings, stop: threading.Event) -> None:
    problem = missing_extra()
    clear_leftovers(settings)
    with engine.begin() as connection:
        due_at, due = _due_at(connection, settings)
        report_schedule(connection, due_at, settings.retrain_labels, problem)
    if not due or problem:
        return
    with run_lock(engine) as session:
        if session is None:
            return
        with session.begin():
            if not _due_at(session, settings)[1]:  # another scheduler has just finished it
                return
            reason = _why_not(session, settings)
            # An interrupted run is made up, but only once: it may be what brought the machine down.
            if reason or _was_cut_short(session):
                mark_done(session)
        if reason:
            log.info("No retraining this time: %s.", reason)
        else:
            run = retrain(session, settings, scheduled=True, stop=stop)
            level = logging.WARNING if run.verdict == "failed" else logging.INFO
            log.log(level, "Retraining run %d: %s. %s", run.number, run.verdict, run.reason)
            if run.verdict == "interrupted":
                return
        with session.begin():
            mark_done(session)
            report_schedule(session, _due_at(session, settings)[0], settings.retrain_labels, None)


@contextmanager
def on_duty(engine: Engine, settings: Settings) -> Iterator[None]:
    """Warns at the start if enough labels wait and it cannot train. Records its own end."""
    if settings.retrain_schedule != OFF and (problem := missing_extra()):
        with engine.connect() as connection:
            if not _why_not(connection, settings):
                log.warning("%s", problem)
    yield
    with suppress(DBAPIError), engine.begin() as connection:
        sign_off_schedule(connection)
