"""A worker on Kafka, and the watch that ends the process if it stalls."""

import threading
from collections.abc import Sequence
from functools import partial

from sqlalchemy import Engine

from earful.broker.audit import Entry
from earful.broker.consumer import consume
from earful.broker.kafka import Kafka
from earful.broker.messages import LANES, Lane
from earful.config import Settings
from earful.storage.database import retry
from earful.storage.write.offsets import add_receipts
from earful.workers.auditor import Auditor
from earful.workers.roles import Role, abort
from earful.workers.score import Worker

WATCH_SECONDS = 2


class KafkaWorker:
    def __init__(self, engine: Engine, settings: Settings, kafka: Kafka, worker: Worker) -> None:
        self._worker = worker
        self._stall_seconds = settings.stall_seconds
        self._stop = threading.Event()
        self._auditors = [
            Auditor(engine, settings, kafka, lane, partial(self._store, lane), worker.batch_bytes)
            for lane in LANES
        ]

    def roles(self) -> list[Role]:
        return [self._consume, *(auditor.run for auditor in self._auditors), self._watch]

    def problem(self) -> str | None:
        """Why it is not consuming, if it is not."""
        for auditor in self._auditors:
            if problem := auditor.problem():
                return problem
        if not any(auditor.consumer.partitions() for auditor in self._auditors):
            return "it has no partitions: there may be more workers than partitions"
        return None

    def _store(self, lane: Lane, entries: Sequence[Entry]) -> None:
        messages = [entry.message(lane) for entry in entries]
        receipts = [(entry.partition, entry.receipt) for entry in entries]
        also = partial(add_receipts, receipts=receipts)
        retry(partial(self._worker.process, messages, also), self._stop)

    def _consume(self, stop: threading.Event) -> None:
        self._stop = stop
        consume([auditor.consumer for auditor in self._auditors], stop)

    def _watch(self, stop: threading.Event) -> None:
        while not stop.wait(WATCH_SECONDS):
            lanes = (auditor.stalled_for() for auditor in self._auditors)
            if max(self._worker.progress.stalled_for(), *lanes) > self._stall_seconds:
                abort(f"No progress for {self._stall_seconds} s. Exiting, to be restarted.")
