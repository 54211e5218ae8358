"""Replays the bundled sample as if it were arriving now."""

import threading
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from sqlalchemy import Engine

from earful.broker.inbox import Inbox
from earful.config import Settings
from earful.ingest.sample import read_sample
from earful.storage.database import retry
from earful.workers.alerting import alert_jobs
from earful.workers.jobs import Job
from earful.workers.scheduler import find_themes, topic_recount_job

LIVE_COMMENTS = 40
LIVE_PAUSE = 1.5
THEME_SECONDS = 2


def demo_settings(settings: Settings) -> Settings:
    """A data folder of its own, so that the demo never meets the user's comments or servers."""
    kept = ("time_zone", "device", "web_host", "web_password", "web_url")
    home = str(Path(settings.home, "demo"))
    return Settings(home=home, **{name: getattr(settings, name) for name in kept})


def demo_jobs(engine: Engine, settings: Settings) -> list[Job]:
    """Themes are looked for more often than usual, since the demo lasts only a minute."""
    themes = Job("find themes", partial(find_themes, engine), THEME_SECONDS)
    return [themes, topic_recount_job(engine), *alert_jobs(engine, settings)]


def replay_sample(inbox: Inbox, stop: threading.Event) -> None:
    history, live = read_sample(datetime.now(UTC), LIVE_COMMENTS)
    retry(partial(inbox.publish, history, "bulk"), stop)
    for comment in live:
        if stop.wait(LIVE_PAUSE):
            return
        arriving = replace(comment, created_at=datetime.now(UTC))
        retry(partial(inbox.publish, [arriving], "live"), stop)
