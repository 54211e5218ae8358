"""What a process runs to be a worker, on whichever broker is configured."""

import logging
import os
import socket
import threading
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


def _heartbeat(engine: Engine, settings: Settings, worker: Worker, stop: threading.Event) -> None:
    name = f"{socket.gethostname()}:{os.getpid()}"

    def report() -> None:
        worker.model.refresh()  # so that an idle worker switches too
        analyzer, problem = worker.model.analyzer, worker.model.problem
        with engine.begin() as connection:
            beat(connection, name, analyzer.version, analyzer.device, worker.records, problem)
        with suppress(OSError), engine.connect() as connection:
            sweep_cache(connection, settings)  # a model may have been removed on another machine

    repeat(report, BEAT_SECONDS, stop)
    with suppress(DBAPIError), engine.begin() as connection:
        sign_off(connection, name)


def scoring_roles(
    engine: Engine, settings: Settings, publisher: Publisher, worker: Worker | None = None
) -> list[Role]:
    worker = worker or Worker(engine, settings)
    analyzer = worker.model.analyzer
    log.info("Scoring with model %s on %s.", analyzer.version, analyzer.device)
    roles: list[Role] = [partial(_heartbeat, engine, settings, worker)]
    if isinstance(publisher, Inbox):
        return [*roles, partial(serve_inbox, publisher, worker)]

    from earful.broker.kafka import Kafka
    from earful.workers.kafka_worker import KafkaWorker

    assert isinstance(publisher, Kafka)
    drain_inbox(Inbox(engine), worker)  # whatever it held at the switch to Kafka
    on_kafka = KafkaWorker(publisher, worker, settings)
    return [*roles, on_kafka.consume, on_kafka.watch]
