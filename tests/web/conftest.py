import threading
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from playwright.sync_api import expect

from earful.broker.inbox import Inbox
from earful.config import Settings
from earful.types import Comment
from earful.web.app import create_app
from earful.web.server import Dashboard
from tests.support.database import put

expect.set_options(timeout=60_000)


@pytest.fixture
def serve(engine):
    """Starts the dashboard on the database of `engine`, and returns its address."""
    stop = threading.Event()

    def start(**values):
        settings = Settings(**values)
        dashboard = stack.enter_context(Dashboard(settings, 0))
        app = create_app(engine, settings, Inbox(engine))
        thread = threading.Thread(target=dashboard.serve, args=[app, stop])
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop.set)
        return dashboard.url

    with ExitStack() as stack:
        yield start


@pytest.fixture
def api(serve):
    with httpx.Client(base_url=serve() + "/api", timeout=60) as client:
        yield client


@pytest.fixture
def fortnight(engine):
    """Two weeks up to now. In the second, the battery goes from praised to hated."""
    now, comments = datetime.now(UTC), []
    for n in range(280):
        marks = ["+screen", "+display -price", "-battery" if n < 140 else "+battery", "~strap"]
        source, subject = ("shop", "Loop") if n % 2 else ("social", "Mini")
        at = now - timedelta(days=(n + 0.5) / 20)
        text = f"Comment {n}: {marks[n % 4]}"
        comments.append(
            Comment(source, str(n), text, at, subject=subject, rating=n % 2 * 4 or None)
        )
    put(engine, *comments)
