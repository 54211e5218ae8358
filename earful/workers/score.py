"""Scores and stores a batch of messages, and does so for as long as the inbox has any."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import msgspec
from sqlalchemy import Connection, Engine

from earful.broker.inbox import Inbox
from earful.broker.messages import (
    BATCH_BYTES,
    BATCHES_AT_ONCE,
    GATHER_SECONDS,
    LANES,
    Lane,
    Message,
    decode,
    reason_for,
)
from earful.broker.metrics import BATCH, LATENCY, PROCESSED, REJECTED
from earful.config import Settings
from earful.errors import Stopped
from earful.learning.live_model import LiveModel
from earful.model.analyzer import Analyzer
from earful.model.cores import hurry
from earful.storage.database import retry
from earful.storage.state import read_state
from earful.storage.write.store import ScoredText, Scorer, SourceText, store
from earful.types import Record, Reject
from earful.workers.crashes import CrashWatch
from earful.workers.isolation import is_outage, pipeline_works, set_aside_each, store_all_but_bad
from earful.workers.progress import Progress

log = logging.getLogger(__name__)

# Between two looks at an inbox that was empty.
IDLE_SECONDS = 0.2
DRAIN_SECONDS = 0.02
REJECT_NOTICE_SECONDS = 10


class Worker:
    """May be shared between threads."""

    def __init__(
        self, engine: Engine, settings: Settings, analyzer: Analyzer | None = None
    ) -> None:
        self._engine = engine
        self.records = self._rejected = 0
        self._quiet_until = 0.0
        self._counting = threading.Lock()
        self.progress = Progress()
        self._crashes = CrashWatch(engine)
        self.model = LiveModel(engine, settings, analyzer)

    @property
    def batch_bytes(self) -> int:
        return BATCH_BYTES[self.model.analyzer.device]

    def process(
        self, messages: Sequence[Message], also: Callable[[Connection], object] | None = None
    ) -> None:
        """On return each record is stored or set aside, and the broker may forget the batch.

        `also` is called in the batch's last transaction, which is usually its only one.
        """

        def finish(connection: Connection) -> None:
            self._crashes.finish_batch(connection)
            if also:
                also(connection)

        lane: Lane = "live" if any(message.lane == "live" for message in messages) else "bulk"
        with self.progress.batch(lane), BATCH.time():
            self.model.refresh()
            with self._engine.begin() as connection:
                state = read_state(connection)
                is_suspect = self._crashes.take_batch(connection, messages)
            records, origins, rejects = [], [], []
            for message in messages:
                for item in decode(message, state):
                    if isinstance(item, Reject):
                        rejects.append(item)
                    else:
                        records.append(item)
                        origins.append(message.origin)
            self._set_aside(rejects)
            score = self._read_first if lane == "live" else self.model.read
            # A model that crashes on any text must do so before a record can be blamed.
            if is_suspect and pipeline_works(self._engine, score):
                stored = self._store_singly(messages, records, origins, score, lane)
                self._store([], [], score, finish)
            else:
                stored = self._store(records, origins, score, finish)
        with self._counting:
            self.records += stored
        PROCESSED.inc(stored)
        if published := [message.published_at for message in messages if message.published_at]:
            LATENCY.observe(time.time() - min(published))

    def _store(
        self,
        records: list[Record],
        origins: list[str],
        score: Scorer,
        also: Callable[[Connection], object] | None,
    ) -> int:
        """Returns the number of records that were not set aside."""
        try:
            store(self._engine, records, score, also)
            return len(records)
        except Exception as error:
            if is_outage(error):
                raise
        bad = store_all_but_bad(self._engine, records, score)
        self._set_aside(
            [
                Reject(origins[at], reason_for(error), msgspec.json.encode(records[at]).decode())
                for at, error in bad
            ]
        )
        if also:
            with self._engine.begin() as connection:
                also(connection)
        return len(records) - len(bad)

    def _store_singly(
        self,
        messages: Sequence[Message],
        records: list[Record],
        origins: list[str],
        score: Scorer,
        lane: Lane,
    ) -> int:
        log.warning("Several workers ended on this batch, so its records are stored one by one.")
        stored = 0
        for record, origin in zip(records, origins, strict=True):
            payload = msgspec.json.encode(record)
            with self._crashes.record(messages, origin.encode() + payload) as is_fatal:
                if is_fatal:
                    self._set_aside(
                        [Reject(origin, "it crashed or hung workers", payload.decode())]
                    )
                else:
                    stored += self._store([record], [origin], score, None)
            self.progress.renew(lane)
        return stored

    def _read_first(self, items: Sequence[SourceText]) -> list[ScoredText]:
        with hurry():
            return list(self.model.read(items))

    def _set_aside(self, rejects: list[Reject]) -> None:
        if not rejects:
            return
        set_aside_each(self._engine, rejects)
        REJECTED.inc(len(rejects))
        with self._counting:
            self._rejected += len(rejects)
        if time.monotonic() >= self._quiet_until:  # a flood must not flood the log too
            self._quiet_until = time.monotonic() + REJECT_NOTICE_SECONDS
            log.warning(
                "Set aside %d records since starting, the latest because %s. See `earful rejects`.",
                self._rejected,
                rejects[-1].reason,
            )


def serve_inbox(inbox: Inbox, worker: Worker, stop: threading.Event) -> None:
    """Each lane has threads of its own, so a live comment waits for no bulk batch."""

    def catch_up(lane: Lane) -> None:
        size = worker.batch_bytes
        step = partial(inbox.deliver, worker.process, size, [lane])
        while retry(step, stop) >= size and not stop.is_set():
            pass

    running: dict[Future[None], Lane] = {}
    with ThreadPoolExecutor(BATCHES_AT_ONCE * len(LANES)) as pool:
        try:
            while not stop.is_set():
                for ended in [task for task in running if task.done()]:
                    del running[ended]
                    ended.result()
                for lane in retry(inbox.fronts, stop):
                    if list(running.values()).count(lane) < BATCHES_AT_ONCE:
                        running[pool.submit(catch_up, lane)] = lane
                stop.wait(GATHER_SECONDS if running else IDLE_SECONDS)
        finally:
            stop.set()
    for task in running:
        task.result()


def drain_inbox(
    inbox: Inbox, worker: Worker, ids: list[int] | None = None, stop: threading.Event | None = None
) -> None:
    """Works beside any other workers until these messages, or else all, are stored."""
    stop = stop or threading.Event()
    while retry(partial(inbox.holds, ids), stop):
        delivered = retry(partial(inbox.deliver, worker.process, worker.batch_bytes), stop)
        if stop.wait(0 if delivered else DRAIN_SECONDS):
            raise Stopped
