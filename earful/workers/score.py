"""Scores and stores a batch of messages, and does so for as long as the inbox has any."""

import logging
import sys
import threading
import time
from collections.abc import Sequence

from sqlalchemy import Engine

from earful.broker.inbox import Inbox
from earful.broker.messages import Message, decode
from earful.broker.metrics import BATCH, LATENCY, PROCESSED, REJECTED
from earful.config import Settings
from earful.model.analyzer import Analyzer
from earful.storage.database import patiently
from earful.storage.rejects import set_aside
from earful.storage.state import read_state
from earful.storage.write import store
from earful.types import Reject
from earful.workers.live_model import LiveModel

log = logging.getLogger(__name__)

IDLE_SECONDS = 0.1
REJECT_NOTICE_SECONDS = 10


class Worker:
    def __init__(
        self, engine: Engine, settings: Settings, analyzer: Analyzer | None = None
    ) -> None:
        self._engine = engine
        self.records = self._rejected = 0
        self._quiet_until = 0.0
        self.model = LiveModel(engine, settings, analyzer)

    def process(self, messages: Sequence[Message]) -> None:
        """On return all of the batch is durable, and the broker may acknowledge it."""
        self.model.refresh()
        with BATCH.time():
            with self._engine.connect() as connection:
                state = read_state(connection)
            items = [item for message in messages for item in decode(message, state)]
            records = [item for item in items if not isinstance(item, Reject)]
            if len(records) < len(items):
                self._set_aside([item for item in items if isinstance(item, Reject)])
            store(self._engine, records, self.model.read)
        self.records += len(records)
        PROCESSED.inc(len(records))
        if published := [message.published_at for message in messages if message.published_at]:
            LATENCY.observe(time.time() - min(published))

    def _set_aside(self, rejects: list[Reject]) -> None:
        with self._engine.begin() as connection:
            set_aside(connection, rejects)
        REJECTED.inc(len(rejects))
        self._rejected += len(rejects)
        if time.monotonic() >= self._quiet_until:  # a flood must not flood the log too
            self._quiet_until = time.monotonic() + REJECT_NOTICE_SECONDS
            log.warning(
                "Set aside %d records since starting, the latest because %s. See `earful rejects`.",
                self._rejected,
                rejects[-1].reason,
            )


def _step(inbox: Inbox, worker: Worker, stop: threading.Event) -> None:
    if not patiently(lambda: inbox.deliver(worker.process), stop):
        stop.wait(IDLE_SECONDS)


def serve_inbox(inbox: Inbox, worker: Worker, stop: threading.Event) -> None:
    while not stop.is_set():
        _step(inbox, worker, stop)


def drain_inbox(inbox: Inbox, worker: Worker, receipt: int = sys.maxsize) -> None:
    """Works beside any other workers until all that was published up to `receipt` is stored."""
    while patiently(lambda: inbox.holds(receipt)):
        _step(inbox, worker, threading.Event())
