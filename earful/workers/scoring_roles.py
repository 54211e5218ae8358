"""What a process runs to be a worker, on whichever broker is configured."""

import gc
import logging
import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError

from earful.broker.inbox import Inbox
from earful.broker.publisher import Publisher
from earful.config import Settings
from earful.learning.registry import sweep_cache
from earful.storage.admin.workers import BEAT_SECONDS, beat, sign_off
from earful.workers.roles import Role, repeat
from earful.workers.score import Worker, drain_inbox, serve_inbox

log = logging.getLogger(__name__)

# A worker with a batch this old is reported as unhealthy.
SLOW_BATCH_SECONDS = 60
# More than a batch makes. At Python's 700, the garbage collector walks each batch again and again.
OBJECTS_BETWEEN_COLLECTIONS = 50_000


class Heartbeat:
    """The role that tells the database that this worker is alive, and what is wrong with it."""

    def __init__(
        self,
        engine: Engine,
        settings: Settings,
        worker: Worker,
        broker_problem: Callable[[], str | None] = lambda: None,
    ) -> None:
        self._engine, self._settings, self._worker = engine, settings, worker
        self._broker_problem = broker_problem
        self._name = f"{socket.gethostname()}:{os.getpid()}"

    def problem(self) -> str | None:
        age = self._worker.progress.stalled_for()
        slow = age > min(SLOW_BATCH_SECONDS, self._settings.stall_seconds)
        reason = f"a batch has taken {age:.0f} s so far" if slow else self._broker_problem()
        return reason and f"Not consuming: {reason}."

    def __call__(self, stop: threading.Event) -> None:
        repeat(self._report, BEAT_SECONDS, stop)
        with suppress(DBAPIError), self._engine.begin() as connection:
            sign_off(connection, self._name)

    def _report(self) -> None:
        worker = self._worker
        worker.model.refresh()  # so that an idle worker switches too
        analyzer, problem = worker.model.analyzer, self.problem() or worker.model.problem
        with self._engine.begin() as connection:
            beat(connection, self._name, analyzer.version, analyzer.device, worker.records, problem)
        with suppress(OSError), self._engine.connect() as connection:
            sweep_cache(connection, self._settings)  # another machine may have removed a model


def scoring_roles(
    engine: Engine, settings: Settings, publisher: Publisher, worker: Worker | None = None
) -> list[Role]:
    worker = worker or Worker(engine, settings)
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    analyzer = worker.model.analyzer
    log.info("Scoring with model %s on %s.", analyzer.version, analyzer.device)
    if isinstance(publisher, Inbox):
        return [Heartbeat(engine, settings, worker), partial(serve_inbox, publisher, worker)]

    from earful.broker.kafka import Kafka
    from earful.workers.kafka_worker import KafkaWorker

    assert isinstance(publisher, Kafka)
    drain_inbox(Inbox(engine), worker)  # whatever it held at the switch to Kafka
    on_kafka = KafkaWorker(engine, settings, publisher, worker)
    return [Heartbeat(engine, settings, worker, on_kafka.problem), *on_kafka.roles()]
