"""One database, one dashboard and one browser for all these tests. Each test starts empty."""

import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from earful.broker.inbox import Inbox
from earful.config import Settings
from earful.storage.database import open_database
from earful.storage.state import forget_everything, use_time_zone
from earful.web.app import create_app
from earful.web.server import Dashboard
from tests.support.machine import program
from tests.web.sample import store_fortnight

expect.set_options(timeout=60_000)

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@contextmanager
def serving(engine, settings):
    stop = threading.Event()
    with Dashboard(settings, 0) as dashboard:
        app = create_app(engine, settings, Inbox(engine))
        thread = threading.Thread(target=dashboard.serve, args=[app, stop])
        thread.start()
        try:
            yield dashboard.url
        finally:
            stop.set()
            thread.join()


@pytest.fixture(scope="package")
def database_url(server):
    with server.connect() as connection:
        connection.exec_driver_sql("CREATE DATABASE dashboard")
    yield f"postgresql://earful@/dashboard?host={server.url.query['host']}"
    with server.connect() as connection:
        connection.exec_driver_sql("DROP DATABASE dashboard WITH (FORCE)")


@pytest.fixture(scope="package")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="package")
def shared(database_url, home):
    settings = Settings(home=str(home), database_url=database_url)
    with open_database(settings) as engine, serving(engine, settings) as url:
        yield engine, url


@pytest.fixture
def engine(shared):
    with shared[0].begin() as connection:
        forget_everything(connection)
        use_time_zone(connection, "UTC")
    return shared[0]


@pytest.fixture
def url(engine, shared):
    return shared[1] + "/"


@pytest.fixture
def serve(engine, home):
    """Starts another dashboard with these settings, and returns its address."""
    with ExitStack() as stack:
        yield lambda **values: stack.enter_context(
            serving(engine, Settings(home=str(home), **values))
        )


@pytest.fixture
def api(url):
    with httpx.Client(base_url=url + "api", timeout=60) as client:
        yield client


@pytest.fixture
def fortnight(engine):
    """The ids of the sample's themes, by their first word."""
    return store_fortnight(engine)


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium", "google-chrome"))


def _page(browser, device):
    """Fails the test on any script error, and on any request that the server could not answer."""
    with browser.new_context(**device) as context:
        context.set_default_timeout(60_000)
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("response", lambda answer: answer.status < 500 or errors.append(answer.url))
        yield page
    assert errors == []


@pytest.fixture
def page(browser, url):
    yield from _page(browser, DESKTOP)


@pytest.fixture
def phone(browser, url):
    yield from _page(browser, PHONE)
