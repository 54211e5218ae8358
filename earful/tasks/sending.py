"""Sends records down the bulk lane, and on one machine sees to it that they are stored."""

import threading
import time
from collections.abc import Callable, Iterable
from functools import partial

from sqlalchemy import Engine

from earful.broker.inbox import Inbox
from earful.broker.messages import GATHER_SECONDS, Message, decode
from earful.broker.publisher import Publisher
from earful.config import Settings
from earful.errors import Stopped
from earful.storage.admin.workers import live_workers
from earful.storage.database import retry
from earful.storage.state import read_state
from earful.storage.write.rejects import KeptReject, forget_rejects
from earful.types import Record, Reject
from earful.workers.score import Worker, drain_inbox

# An import leaves the work to a running worker, unless that stores nothing for this long.
PATIENCE_SECONDS = 5

Sender = Callable[[list[Record]], object]


class InboxSender:
    def __init__(
        self, engine: Engine, settings: Settings, inbox: Inbox, stop: threading.Event
    ) -> None:
        self._engine, self._inbox, self._stop = engine, inbox, stop
        self._worker = Worker(engine, settings)
        self._patient = True

    def __call__(self, records: list[Record]) -> None:
        self.store(retry(partial(self._inbox.publish, records, "bulk"), self._stop))

    def store(self, receipt: list[int]) -> None:
        """Returns when the messages with these ids are stored."""
        retry(partial(self._leave_to_others, receipt), self._stop)
        drain_inbox(self._inbox, self._worker, receipt, self._stop)

    def drain(self) -> None:
        """Stores what is in the inbox now, such as the rest of an import that crashed."""
        drain_inbox(self._inbox, self._worker, stop=self._stop)

    def _leave_to_others(self, receipt: list[int]) -> None:
        """A worker puts live comments first, which it cannot do if this process takes its cores."""
        with self._engine.connect() as connection:
            if not live_workers(connection):
                return
        last, since = None, time.monotonic()
        while self._patient and self._inbox.holds(receipt):
            if (fronts := self._inbox.fronts()) != last:
                last, since = fronts, time.monotonic()
            elif time.monotonic() - since > PATIENCE_SECONDS:
                self._patient = False
            if self._stop.wait(GATHER_SECONDS):
                raise Stopped


def sender(
    engine: Engine, settings: Settings, publisher: Publisher, stop: threading.Event
) -> Sender:
    """On one machine it returns when the records are stored, and on Kafka when acknowledged."""
    if isinstance(publisher, Inbox):
        return InboxSender(engine, settings, publisher, stop)
    return lambda records: retry(partial(publisher.publish, records, "bulk"), stop)


def retry_rejects(
    engine: Engine, settings: Settings, publisher: Publisher, rejects: Iterable[KeptReject]
) -> tuple[int, int]:
    """Sends on those that are valid by now. Returns their number, and that of the others."""
    with engine.connect() as connection:
        state = read_state(connection)
    accepted = refused = 0
    in_inbox: list[int] = []
    for reject in rejects:
        items = list(decode(Message(reject.origin, reject.payload.encode()), state))
        records = [item for item in items if not isinstance(item, Reject)]
        if not records or len(records) < len(items):
            refused += 1
            continue
        # The deletion is committed only once the broker has the records. It is begun before they
        # are sent, so that a worker which sets one aside again does not take it for a repeat.
        with engine.begin() as connection:
            forget_rejects(connection, [reject.id])
            if isinstance(publisher, Inbox):
                in_inbox += publisher.publish(records, "bulk")
            else:
                retry(partial(publisher.publish, records, "bulk"))
        accepted += 1
    if in_inbox and isinstance(publisher, Inbox):
        InboxSender(engine, settings, publisher, threading.Event()).store(in_inbox)
    return accepted, refused
