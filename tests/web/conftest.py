"""One database, one dashboard and one browser for all these tests. Each test starts empty."""

import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from earful.broker.inbox import Inbox
from earful.config import Settings
from earful.storage.database import open_database, retry
from earful.storage.state import forget_everything, use_time_zone
from earful.web.app import create_app
from earful.web.server import Dashboard
from tests.support.browser import DESKTOP, PHONE, chromium, watched_page
from tests.support.database import create_database, drop_database
from tests.support.machine import wait_for
from tests.web.sample import store_fortnight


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
def database_url(server, migrated):
    yield create_database(server, "dashboard", migrated)
    drop_database(server, "dashboard")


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
    engine, _ = shared

    def empty():
        with engine.begin() as connection:
            forget_everything(connection)
            use_time_zone(connection, "UTC")

    # The last test's page may have left requests under way, with which emptying could deadlock.
    wait_for(lambda: not engine.pool.checkedout())
    retry(empty)
    return engine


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
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, url):
    with watched_page(browser, **DESKTOP) as page:
        yield page


@pytest.fixture
def phone(browser, url):
    with watched_page(browser, **PHONE) as page:
        yield page
