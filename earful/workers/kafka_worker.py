"""A worker on Kafka, and the watch that ends the process if it stalls."""

import threading
import time

from earful.broker.consumer import Consumer
from earful.broker.kafka import Kafka
from earful.broker.messages import Lane, Message
from earful.config import Settings
from earful.errors import Outage
from earful.storage.database import retry
from earful.workers.roles import abort
from earful.workers.score import Worker

LOOK_SECONDS = 5


class KafkaWorker:
    def __init__(self, kafka: Kafka, worker: Worker, settings: Settings) -> None:
        self._kafka = kafka
        self._worker = worker
        self._settings = settings
        self._consumer = Consumer(settings, self._handle, worker.batch_bytes)
        self._stop = threading.Event()
        # When each batch in hand was last tried. One that hangs is not excused by the others.
        self._attempts: dict[tuple[Lane, int], float] = {}
        self._timing = threading.Lock()
        self._live_ended_at = 0.0
        self._excuse()

    def _excuse(self) -> None:
        """Marks now as a time when it was working, or had a good reason not to be."""
        self._excused_at = time.monotonic()

    def _handle(self, messages: list[Message]) -> None:
        key = messages[0].lane, threading.get_ident()

        def attempt() -> None:
            with self._timing:
                self._attempts[key] = time.monotonic()
            self._worker.process(messages)

        retry(attempt, self._stop)
        self._excuse()
        with self._timing:
            began = self._attempts.pop(key)
            if key[0] == "live":
                self._excuse_bulk(max(began, self._live_ended_at))

    def _excuse_bulk(self, since: float) -> None:
        """Bulk batches pause for live ones, and that time does not count against them."""
        self._live_ended_at = now = time.monotonic()
        for key, tried in self._attempts.items():
            if key[0] == "bulk":
                self._attempts[key] += now - max(since, tried)

    def stalled_for(self) -> float:
        with self._timing:
            return time.monotonic() - min(self._attempts.values(), default=self._excused_at)

    def consume(self, stop: threading.Event) -> None:
        self._stop = stop
        self._consumer.run(stop)

    def _lag(self) -> dict[tuple[str, int], int]:
        try:
            return self._kafka.lag()
        except Outage:
            self._excuse()
            raise

    def watch(self, stop: threading.Event) -> None:
        while not stop.wait(LOOK_SECONDS):
            lag = retry(self._lag, stop)
            # A transactional producer leaves a marker that keeps the lag at 1 for good.
            if self._consumer.settled and all(
                lag.get(part, 0) <= 1 for part in self._consumer.partitions
            ):
                self._excuse()
            if self.stalled_for() > self._settings.stall_seconds:
                abort(
                    f"No progress for {self._settings.stall_seconds} s. Exiting, to be restarted."
                )
