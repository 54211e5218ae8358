"""Runs collectors against mocks, and stores what they publish."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from sqlalchemy import text

from earful.broker.inbox import Inbox
from earful.broker.messages import decode
from earful.config import Settings, SourceSettings
from earful.errors import Stopped
from earful.storage.feeds.health import feed_health
from earful.storage.state import read_state
from earful.workers.collect import collect_roles
from tests.support.database import put, rows
from tests.support.machine import wait_for


def source(mock, **options):
    return SourceSettings(connector=mock.connector, options=mock.options | options)


def fill(mock, count, start=0):
    """Adds posts, and gives their texts."""
    return [mock.add(f"acme {start + n} +screen").text for n in range(count)]


class Collector:
    def __init__(self, rig, sources):
        self._rig, self.stopping = rig, threading.Event()
        roles = collect_roles(rig.engine, Settings(sources=sources), self)
        self._pool = ThreadPoolExecutor(len(roles))
        self._running = [self._pool.submit(role, self.stopping) for role in roles]

    def publish(self, records, lane):
        self._rig.before_publishing(self)
        # Noted first, so that whoever finds them stored finds them here too.
        self._rig.published += records
        self._rig.lanes.append(lane)
        Inbox(self._rig.engine).publish(records, lane)
        self._rig.after_publishing(self)

    def crash(self):
        """Ends it on the spot, with nothing more saved."""
        self.stopping.set()
        raise Stopped

    def stop(self):
        self.stopping.set()
        self._pool.shutdown()
        for running in self._running:
            with suppress(Stopped):
                running.result()


class Rig:
    def __init__(self, engine):
        self.engine = engine
        self.published, self.lanes, self.waits = [], [], []
        # The seconds that collectors believe they have waited.
        self.skipped = 0
        self.before_publishing = self.after_publishing = lambda collector: None
        self._collectors, self._mocks = [], []

    def mock(self, kind, **arguments):
        self._mocks.append(kind(**arguments))
        self._mocks[-1].clock = lambda: time.time() + self.skipped
        return self._mocks[-1]

    def start(self, mock, **options):
        return self.start_all({"feed": source(mock, **options)})

    def start_all(self, sources):
        self._collectors.append(Collector(self, sources))
        return self._collectors[-1]

    def close(self):
        for collector in self._collectors:
            collector.stop()
        for mock in self._mocks:
            mock.close()

    def store(self):
        def handle(messages):
            with self.engine.connect() as connection:
                state = read_state(connection)
            put(self.engine, *(item for message in messages for item in decode(message, state)))

        while Inbox(self.engine).deliver(handle):
            pass

    def stored(self, columns="text"):
        self.store()
        found = rows(self.engine, f"SELECT {columns} FROM reporting.comments")
        return sorted(found if "," in columns else [row[0] for row in found], key=repr)

    def expect(self, wanted, columns="text"):
        """Waits until exactly these are stored."""
        wanted = sorted(wanted, key=repr)
        with suppress(AssertionError):
            wait_for(lambda: self.stored(columns) == wanted, 30)
        assert self.stored(columns) == wanted

    def health(self, name="feed"):
        def find():
            with self.engine.connect() as connection:
                return next((f for f in feed_health(connection) if f.source == name), None)

        return wait_for(find)

    def told(self, words, field="problem", name="feed"):
        """Waits until the source's health says this, and gives all that it says."""

        def said():
            message = getattr(self.health(name), field)
            return message if message and words in message else None

        return wait_for(said, 30)

    def waited(self, least, most):
        """Waits for the next pause of about this many seconds."""
        self.waits.clear()
        wait_for(lambda: any(least <= wait <= most for wait in list(self.waits)), 30)

    def settle(self, name="feed"):
        """Waits until the service has answered several times more."""
        seen = set()
        wait_for(lambda: seen.add(self.health(name).checked_at) or len(seen - {None}) > 3, 30)

    def sql(self, statement, **values):
        with self.engine.begin() as connection:
            connection.execute(text(statement), values)

    def plant(self, mock, cursor):
        """As if an earlier run had left this cursor."""
        insert = "INSERT INTO earful.feeds (source, connector, cursor) VALUES ('feed', :kind, :at)"
        self.sql(insert, kind=mock.connector, at=json.dumps(cursor))

    def age_checks(self):
        """Makes every kept post due for its re-check."""
        self.settle()
        self.sql("UPDATE earful.feed_items SET checked_at = now() - interval '2 days'")
