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
from earful.storage.write.rejects import KeptReject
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
        receipt = retry(partial(self._inbox.publish, records, "bulk"), self._stop)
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
    engine: Engine, settings: Settings, publisher: Publisher, stop: threading.Event | None = None
) -> Sender:
    """On one machine it returns when the records are stored, and on Kafka when acknowledged."""
    if isinstance(publisher, Inbox):
        return InboxSender(engine, settings, publisher, stop or threading.Event())
    return lambda records: retry(partial(publisher.publish, records, "bulk"), stop)


def retry_rejects(
    engine: Engine, send: Sender, rejects: Iterable[KeptReject]
) -> tuple[list[int], int]:
    """Sends on those that are valid by now. Returns their ids, and the number of the others."""
    with engine.connect() as connection:
        state = read_state(connection)
    accepted, refused = [], 0
    for reject in rejects:
        items = list(decode(Message(reject.origin, reject.payload.encode()), state))
        records = [item for item in items if not isinstance(item, Reject)]
        if records and len(records) == len(items):
            send(records)
            accepted.append(reject.id)
        else:
            refused += 1
    return accepted, refused
