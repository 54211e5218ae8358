"""Runs periodic jobs with APScheduler.

APScheduler only keeps time. Each job reads what is due from the database, so a run that follows
another scheduler's finds nothing left to do.
"""

import logging
import threading
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import NamedTuple

from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError

from earful.errors import EarfulError, Stopped
from earful.storage.database import first_line, retry
from earful.storage.jobs import job_lock

log = logging.getLogger(__name__)


class Job(NamedTuple):
    # Completes the log line "Cannot ...".
    name: str
    # Is passed an event that is set when it should stop. Repeating it must be harmless.
    work: Callable[[threading.Event], object]
    seconds: float
    # Whether the first run is at the start, or after `seconds`.
    at_start: bool = True
    # True if `work` takes a lock of its own. Otherwise it is run under one.
    locks_itself: bool = False
    # How many runs may be under way at once in this process.
    instances: int = 1


def _run_once(engine: Engine, job: Job, stop: threading.Event) -> None:
    if job.locks_itself:
        job.work(stop)
        return
    with job_lock(engine, job.name) as taken:
        if taken:
            job.work(stop)


def run_jobs(engine: Engine, jobs: Sequence[Job], stop: threading.Event) -> None:
    """Until `stop` is set. A job that fails is logged and tried again at its next time."""
    from apscheduler.executors.pool import ThreadPoolExecutor
    from apscheduler.schedulers.background import BackgroundScheduler

    failures: dict[str, str] = {}

    def run(job: Job) -> None:
        try:
            retry(partial(_run_once, engine, job, stop), stop)
            failures.pop(job.name, None)
        except Stopped:
            pass
        except Exception as error:
            problem = first_line(error)
            if failures.get(job.name) != problem:
                expected = isinstance(error, EarfulError | OSError | DBAPIError)
                log.error("Cannot %s: %s", job.name, problem, exc_info=not expected)
            failures[job.name] = problem

    # APScheduler warns whenever a job is still running at its next time, which is normal here.
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
    threads = ThreadPoolExecutor(sum(job.instances for job in jobs) or 1)
    scheduler = BackgroundScheduler(timezone=UTC, executors={"default": threads})
    for job in jobs:
        scheduler.add_job(
            run,
            "interval",
            [job],
            seconds=job.seconds,
            next_run_time=datetime.now(UTC) + timedelta(seconds=0 if job.at_start else job.seconds),
            misfire_grace_time=None,
            coalesce=True,
            max_instances=job.instances,
        )
    scheduler.start()
    stop.wait()
    scheduler.shutdown()
