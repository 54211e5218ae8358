"""Replays the bundled sample as if it were arriving now."""

import threading
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from earful.broker.inbox import Inbox
from earful.config import Settings
from earful.ingest.sample import read_sample
from earful.storage.database import patiently

LIVE_COMMENTS = 40
LIVE_PAUSE = 3.0


def demo_settings(settings: Settings) -> Settings:
    """A data folder of its own, so that the demo never meets the user's comments or servers."""
    home = str(Path(settings.home, "demo"))
    return Settings(home=home, time_zone=settings.time_zone, device=settings.device)


def replay_sample(inbox: Inbox, stop: threading.Event) -> None:
    history, live = read_sample(datetime.now(UTC), LIVE_COMMENTS)
    patiently(partial(inbox.publish, history, "bulk"), stop)
    for comment in live:
        if stop.wait(LIVE_PAUSE):
            return
        arriving = replace(comment, created_at=datetime.now(UTC))
        patiently(partial(inbox.publish, [arriving], "live"), stop)
