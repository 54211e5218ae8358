"""Kafka through kafka-python: connecting, creating topics, publishing and measuring the backlog."""

import ssl
import threading
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack, suppress
from itertools import islice
from typing import Any

from kafka import KafkaAdminClient, KafkaProducer, TopicPartition, errors
from kafka.admin import OffsetSpec
from sqlalchemy import Engine

from earful.broker.kafka_errors import await_broker, explained
from earful.broker.messages import LANES, Lane, encode
from earful.config import Settings
from earful.errors import EarfulError
from earful.storage.state import read_state
from earful.types import Record

TIMEOUT_MS = 8000
# The producer's own buffer has no limit.
MOST_IN_FLIGHT = 64

Partition = tuple[str, int]


def topic_name(settings: Settings, lane: Lane) -> str:
    return f"{settings.kafka_prefix}.comments" + ("" if lane == "live" else f".{lane}")


def group_name(settings: Settings, lane: Lane) -> str:
    return f"{settings.kafka_prefix}.workers.{lane}"


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    """Unless told otherwise, TLS is on as soon as there is a password or a certificate."""
    implied = settings.kafka_username or settings.kafka_ca_file or settings.kafka_cert_file
    if not (implied if settings.kafka_tls is None else settings.kafka_tls):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file)
    except OSError as error:
        raise EarfulError(f"Cannot use `kafka_ca_file` or `kafka_cert_file`: {error}.") from None
    return context


def _client_options(settings: Settings) -> dict[str, Any]:
    context = tls_context(settings)
    protocol = "SSL" if context else "PLAINTEXT"
    options = {
        "bootstrap_servers": settings.kafka_addresses,
        "client_id": "earful",
        "request_timeout_ms": TIMEOUT_MS,
        "bootstrap_timeout_ms": TIMEOUT_MS,
        "reconnect_backoff_max_ms": 2000,
        "security_protocol": protocol,
        "ssl_context": context,
    }
    if settings.kafka_username:
        options |= {
            "security_protocol": f"SASL_{protocol}",
            "sasl_mechanism": settings.kafka_mechanism,
            "sasl_plain_username": settings.kafka_username,
            "sasl_plain_password": settings.kafka_password,
        }
    return options


class Kafka(ExitStack):
    def __init__(self, engine: Engine, settings: Settings) -> None:
        super().__init__()
        self._engine = engine
        self._settings = settings
        self._options = _client_options(settings)
        self._lock = threading.Lock()
        self._producer: KafkaProducer | None = None
        self._seen: dict[Partition, tuple[int, int]] = {}
        self._late, self._look_at = False, 0.0

    def __enter__(self) -> "Kafka":
        await_broker(self._settings, self._options["ssl_context"], TIMEOUT_MS / 1000)
        with self._explained(), ExitStack() as stack:
            self._admin = KafkaAdminClient(**self._options)
            stack.callback(self._admin.close)
            self._create_topics()
            self.push(stack.pop_all())
        return self

    def _explained(self) -> AbstractContextManager[None]:
        return explained(self._settings, self._options["ssl_context"])

    def _create_topics(self) -> None:
        names = {topic_name(self._settings, lane) for lane in LANES}
        if missing := names - set(self._admin.list_topics()):
            shape = {"num_partitions": self._settings.kafka_partitions}
            for name in missing:
                # Roles that start together all find it missing.
                with suppress(errors.TopicAlreadyExistsError):
                    self._admin.create_topics({name: shape})
            self._admin.wait_for_topics(list(missing), timeout_ms=4 * TIMEOUT_MS)

    def _connected_producer(self) -> KafkaProducer:
        with self._lock:
            if self._producer is None:
                self._producer = KafkaProducer(
                    **self._options,
                    acks="all",
                    enable_idempotence=False,  # storage counts a repeat once
                    linger_ms=5,
                    batch_size=256 * 1024,
                    max_block_ms=TIMEOUT_MS,
                    delivery_timeout_ms=2 * TIMEOUT_MS,
                )
                self.callback(self._producer.close, timeout=1)
            return self._producer

    def publish(self, records: Iterable[Record], lane: Lane) -> None:
        with self._engine.connect() as connection:
            payloads = encode(records, read_state(connection))
        topic = topic_name(self._settings, lane)
        with self._explained():
            send = self._connected_producer().send
            while sent := [send(topic, payload) for payload in islice(payloads, MOST_IN_FLIGHT)]:
                for delivery in sent:  # flush() would hide a failure
                    delivery.get(timeout=4 * TIMEOUT_MS / 1000)

    def _acknowledged(self, group: str) -> Any:
        # A new cluster sets up its store of offsets only when it is first asked for one.
        deadline = time.monotonic() + TIMEOUT_MS / 1000
        while True:
            try:
                return self._admin.list_group_offsets(group)[group]
            except errors.BrokerResponseError as error:
                if not error.retriable or time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def _offsets(self, lane: Lane) -> dict[Partition, tuple[int, int]]:
        """For each partition, the first message that no worker has acknowledged, and the end."""
        topic = topic_name(self._settings, lane)
        with self._explained():
            (described,) = self._admin.describe_topics([topic])
            partitions = [
                TopicPartition(topic, part["partition_index"]) for part in described["partitions"]
            ]
            done = self._acknowledged(group_name(self._settings, lane))
            first, end = (
                self._admin.list_partition_offsets(dict.fromkeys(partitions, edge))
                for edge in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
            )
        return {
            (topic, part.partition): (
                max(first[part].offset, done[part].offset if part in done else 0),
                end[part].offset,
            )
            for part in partitions
        }

    def lag(self) -> dict[Partition, int]:
        """For each partition, the messages that no worker has acknowledged."""
        return {
            part: max(0, end - start)
            for lane in LANES
            for part, (start, end) in self._offsets(lane).items()
        }

    def live_is_late(self, seconds: float) -> bool:
        """Whether live messages still wait that did at the last look. It looks every `seconds`."""
        if time.monotonic() >= self._look_at:
            earlier, self._seen = self._seen, self._offsets("live")
            # A transactional producer leaves a marker that is never acknowledged.
            self._late = any(self._seen[part][0] < end - 1 for part, (_, end) in earlier.items())
            self._look_at = time.monotonic() + seconds
        return self._late

    def backlog(self) -> int:
        return sum(self.lag().values())

    def rewind(self) -> None:
        """Has the workers read again all that Kafka still holds."""
        groups = [group_name(self._settings, lane) for lane in LANES]
        with self._explained():
            self._admin.delete_groups(groups)
            if any(map(self._acknowledged, groups)):
                raise EarfulError("Workers are still reading from Kafka. Stop them first.")
