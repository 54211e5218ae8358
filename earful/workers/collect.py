"""Runs the configured connectors, each on its own, so that none can stop another."""

import logging
import threading
import time
from contextlib import closing, suppress
from functools import partial

from sqlalchemy import Engine

from earful.broker.publisher import Publisher
from earful.config import Settings
from earful.errors import EarfulError, Stopped
from earful.ingest.registry import Source, read_sources
from earful.ingest.trouble import Trouble
from earful.storage.database import retry
from earful.storage.feeds.leases import Lease, LeaseLost, Leases
from earful.workers.delivery import LiveFeed
from earful.workers.roles import Role

log = logging.getLogger(__name__)

# How often a lease is checked by its holder, and asked for by a collector that stands by.
LEASE_SECONDS = 5.0
# After a stream has worked for this long, its earlier failures no longer lengthen the wait.
STEADY_SECONDS = 60.0


def collect_roles(engine: Engine, settings: Settings, publisher: Publisher) -> list[Role]:
    leases = Leases(engine)
    return [partial(_collect, source, leases, publisher) for source in read_sources(settings)]


def _collect(source: Source, leases: Leases, publisher: Publisher, stop: threading.Event) -> None:
    said = None
    while not stop.is_set():
        try:
            lease = retry(partial(leases.take, source.name, source.connector), stop)
            obstacle = "Another collector has this source. Standing by."
        except EarfulError as error:
            lease, obstacle = None, str(error)
        if lease:
            log.info("%s: Collecting from %s.", source.name, source.connector)
            try:
                _hold(source, lease, publisher, stop)
            finally:
                lease.release()
        elif obstacle != said:
            log.warning("%s: %s", source.name, obstacle)
        said = None if lease else obstacle
        stop.wait(0.1 if lease else LEASE_SECONDS)


def _hold(source: Source, lease: Lease, publisher: Publisher, stop: threading.Event) -> None:
    """A connector may block on the network, so it gets a thread that shutdown need not wait for."""
    try:
        feed = LiveFeed(source, lease, publisher)
    except LeaseLost:
        return
    reader = threading.Thread(target=_read, args=(source, feed), name=source.name, daemon=True)
    reader.start()
    try:
        while not stop.wait(LEASE_SECONDS) and reader.is_alive() and lease.holds():
            pass
    finally:
        feed.end()


def _read(source: Source, feed: LiveFeed) -> None:
    failures = 0
    with suppress(Stopped, LeaseLost):
        while True:
            interval = 0.0
            try:
                with closing(source.connect(feed)) as connector:
                    while True:
                        interval, started = connector.interval(), time.monotonic()
                        cursor = feed.cursor()  # as saved: a failed read may have moved its own
                        for batch in connector.read(cursor):
                            feed.deliver(batch, cursor)
                            if time.monotonic() - started > STEADY_SECONDS:
                                failures = 0
                        failures = 0
                        feed.sleep(interval)
            except Stopped:
                raise
            except Exception as error:
                trouble = error if isinstance(error, Trouble) else Trouble(source.describe(error))
            failures += 1
            # Soon at first, but a service that stays down is asked no more often than it is polled.
            growing = Trouble.first * 2.0 ** min(failures - 1, 20)
            feed.wait_out(trouble, failures, at_least=min(interval, growing))
