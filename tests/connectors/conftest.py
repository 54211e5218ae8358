import socket
import time

import pytest

from earful.config import Settings
from earful.ingest import bluesky
from earful.storage.database import open_database
from earful.storage.state import forget_everything
from earful.workers import collect
from earful.workers.delivery import LiveFeed
from tests.connectors.rig import Rig
from tests.support.database import create_database
from tests.support.machine import wait_for


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """A connector whose address was not overridden must not reach its real service."""
    resolve = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        assert host == "127.0.0.1", f"a test tried to reach {host}"
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def within_one_day():
    """A budget starts afresh at midnight UTC, so a test of one does not start just before."""
    wait_for(lambda: time.time() % 86400 < 86400 - 120, 130)


@pytest.fixture(scope="session")
def feeds_database(server, migrated):
    """One for all these tests, since emptying it is quicker than making another."""
    url = create_database(server, "feeds", migrated)
    with open_database(Settings(database_url=url)) as engine:
        yield engine


@pytest.fixture
def rig(feeds_database, monkeypatch):
    """Collectors in this process, whose every wait is noted and then cut short."""
    with feeds_database.begin() as connection:
        forget_everything(connection)
    rig, sleep = Rig(feeds_database), LiveFeed._wait

    def nap(feed, seconds):
        rig.waits.append(seconds)
        rig.skipped += min(seconds, 86400)
        sleep(feed, seconds if seconds == float("inf") else min(seconds, 0.02))

    monkeypatch.setattr(LiveFeed, "_wait", nap)
    monkeypatch.setattr(collect, "LEASE_SECONDS", 0.05)
    monkeypatch.setattr(bluesky, "BATCH_SECONDS", 0.03)
    yield rig
    rig.close()
