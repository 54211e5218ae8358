"""Every periodic job, and how often it runs."""

import logging
import threading
from functools import partial

from msgspec.structs import replace
from sqlalchemy import Engine

from earful.config import Settings
from earful.storage.alerts import awaits_theme
from earful.storage.topics.recounting import finish_recounts
from earful.storage.write.erasure import blank_old_text
from earful.workers.jobs import Job, run_jobs
from earful.workers.roles import Role

log = logging.getLogger(__name__)

MINUTE, HOUR = 60, 3600


def apply_retention(engine: Engine, settings: Settings) -> None:
    if settings.keep_text_days and (count := blank_old_text(engine, settings.keep_text_days)):
        log.info("Blanked the text of %d comments, past `keep_text_days`.", count)


def find_themes(engine: Engine, stop: threading.Event) -> None:
    """When that is due, and at once for a new problem, so that it gets a theme and a page."""
    from earful.learning.themes import update_themes

    with engine.connect() as connection:
        force = awaits_theme(connection)
    update_themes(engine, stop, force)


def topic_recount_job(engine: Engine) -> Job:
    """A process that ended early may have left an edit to topics half counted."""
    return Job("recount topics", partial(finish_recounts, engine), MINUTE, locks_itself=True)


def periodic_jobs(engine: Engine, settings: Settings) -> list[Job]:
    from earful.learning import schedule
    from earful.learning.rescoring import catch_up
    from earful.workers.alerting import alert_jobs
    from earful.workers.weekly_brief import brief_jobs

    # `model` applies only at the start. Later, it would undo a model that has gone live since.
    settings = replace(settings, model=None)
    retrain = partial(schedule.tick, engine, settings)
    jobs = [
        Job("apply retention", lambda _: apply_retention(engine, settings), HOUR),
        Job("find themes", partial(find_themes, engine), MINUTE),
        topic_recount_job(engine),
        # While one run trains, a second goes on reporting that the scheduler is alive.
        Job("retrain", retrain, schedule.TICK_SECONDS, locks_itself=True, instances=2),
        *alert_jobs(engine, settings),
        *brief_jobs(engine, settings),
    ]
    if settings.alerts.enabled:
        rescore = partial(catch_up, engine, settings)
        jobs.append(Job("rescore the latest days", rescore, 5 * MINUTE, at_start=False))
    return jobs


def scheduled_roles(engine: Engine, settings: Settings) -> list[Role]:
    from earful.learning import registry, schedule

    with engine.begin() as connection:
        registry.settle(connection, settings)
    jobs = periodic_jobs(engine, settings)

    def run(stop: threading.Event) -> None:
        with schedule.on_duty(engine, settings):
            run_jobs(engine, jobs, stop)

    return [run]
