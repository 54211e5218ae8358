"""Kafka through kafka-python: connecting, creating topics, publishing and measuring the backlog."""

import ssl
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from itertools import islice
from typing import Any

from kafka import KafkaAdminClient, KafkaProducer, TopicPartition, errors
from kafka.admin import OffsetSpec
from sqlalchemy import Engine

from earful.broker.audit import Extent, is_other_topic, unstored, went_back
from earful.broker.kafka_errors import await_broker, explained
from earful.broker.kafka_probe import security_options
from earful.broker.messages import LANES, Lane, encode
from earful.config import Settings
from earful.errors import EarfulError, Outage
from earful.storage.state import read_state
from earful.storage.write import offsets
from earful.storage.write.offsets import Partition, Position
from earful.types import Record

TIMEOUT_MS = 8000
# The producer's own buffer has no limit.
MOST_IN_FLIGHT = 64
RETENTION_DAYS = 28
# Marks a group's offset as a copy of a position in the database. Earlier releases set no mark.
COPY_OF_POSITION = "position"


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


def client_options(settings: Settings) -> dict[str, Any]:
    return security_options(settings, tls_context(settings)) | {
        "bootstrap_servers": settings.kafka_addresses,
        "client_id": "earful",
        "request_timeout_ms": TIMEOUT_MS,
        "bootstrap_timeout_ms": TIMEOUT_MS,
        "reconnect_backoff_max_ms": 2000,
    }


def _topic_shape(brokers: int) -> dict[str, Any]:
    """Kafka's own defaults are one copy, no fsync and one week, which lose comments too easily."""
    configs = {
        "retention.ms": str(RETENTION_DAYS * 86_400_000),
        # Edits are ordered by the producer's timestamps, which the broker must not replace.
        "message.timestamp.type": "CreateTime",
    }
    if brokers >= 3:
        return {"replication_factor": 3, "configs": configs | {"min.insync.replicas": "2"}}
    return {"configs": configs | {"flush.messages": "1"}}


def _topic_id(described: Any) -> str | None:
    """Brokers before Kafka 2.8 give none."""
    return str(described["topic_id"]) if described.get("topic_id") else None


class Kafka(ExitStack):
    def __init__(self, engine: Engine, settings: Settings) -> None:
        super().__init__()
        self._engine = engine
        self._settings = settings
        self._options = client_options(settings)
        self._lock = threading.Lock()
        self._producer: KafkaProducer | None = None
        self._timestamp_ms = 0
        self._live_ends: dict[Partition, int] = {}
        self._late, self._look_at = False, 0.0

    def __enter__(self) -> "Kafka":
        await_broker(self._settings, self._options["ssl_context"], TIMEOUT_MS / 1000)
        with self._explained(), ExitStack() as stack:
            self._admin = KafkaAdminClient(**self._options)
            stack.callback(self._admin.close)
            stack.callback(self._close_producer)
            for lane in LANES:
                self._describe(topic_name(self._settings, lane))
            self.push(stack.pop_all())
        return self

    def _explained(self) -> AbstractContextManager[None]:
        return explained(self._settings, self._options["ssl_context"])

    def _describe(self, topic: str) -> Any:
        """Creates the topic if it is missing, as at first or after it was deleted."""
        (found,) = self._admin.describe_topics([topic])
        if found["error_code"] == errors.UnknownTopicOrPartitionError.errno:
            self._create(topic)
            (found,) = self._admin.describe_topics([topic])
        if found["error_code"]:
            raise errors.for_code(found["error_code"])(topic)
        return found

    @contextmanager
    def _one_topic(self, topic: str) -> Iterator[Any]:
        """Describes the topic, and makes sure that the block's offsets are not from another."""
        with self._explained():
            found = self._describe(topic)
            yield found
            if _topic_id(self._describe(topic)) != _topic_id(found):
                raise Outage(f"{topic} was deleted and created again.")

    def _create(self, topic: str) -> None:
        plain = {"num_partitions": self._settings.kafka_partitions}
        shape = _topic_shape(len(self._admin.describe_cluster()["brokers"]))
        # Roles that start together all find it missing.
        with suppress(errors.TopicAlreadyExistsError):
            try:
                self._admin.create_topics({topic: plain | shape})
            except (errors.PolicyViolationError, errors.InvalidConfigurationError):
                self._admin.create_topics({topic: plain})  # a hosted Kafka has its own rules
        self._admin.wait_for_topics([topic], timeout_ms=4 * TIMEOUT_MS)

    def _connected_producer(self) -> KafkaProducer:
        with self._lock:
            if self._producer is None:
                self._producer = KafkaProducer(
                    **self._options,
                    acks="all",
                    enable_idempotence=False,  # storage counts a repeat once
                    allow_auto_create_topics=False,
                    linger_ms=5,
                    batch_size=256 * 1024,
                    max_block_ms=TIMEOUT_MS,
                    delivery_timeout_ms=2 * TIMEOUT_MS,
                )
            return self._producer

    def _close_producer(self) -> None:
        if self._producer:
            self._producer.close(timeout=1)

    def _next_timestamp(self) -> int:
        """Strictly rising, since offsets cannot order two messages in different partitions."""
        with self._lock:
            # Running ahead of the clock would outrank a later edit from another process.
            if time.time_ns() // 1_000_000 == self._timestamp_ms:
                time.sleep(0.001)
            self._timestamp_ms = max(time.time_ns() // 1_000_000, self._timestamp_ms + 1)
            return self._timestamp_ms

    def publish(self, records: Iterable[Record], lane: Lane) -> None:
        topic = topic_name(self._settings, lane)
        with self._engine.connect() as connection:
            payloads = encode(records, read_state(connection))
            positions = offsets.read_positions(connection, topic)
        given = defaultdict(list)
        with self._one_topic(topic) as found:
            send = self._connected_producer().send
            sending = (send(topic, one, timestamp_ms=self._next_timestamp()) for one in payloads)
            while sent := list(islice(sending, MOST_IN_FLIGHT)):
                for delivery in sent:  # flush() would hide a failure
                    place = delivery.get(timeout=4 * TIMEOUT_MS / 1000)
                    given[Partition(topic, place.partition)].append(place.offset)
        with self._engine.begin() as connection:
            for part in sorted(given.keys() & positions.keys()):
                span = range(min(given[part]), max(given[part]) + 1)
                if positions[part].topic_id == _topic_id(found):
                    offsets.note_published(connection, part, positions[part], span)

    def extents(self, lane: Lane) -> dict[Partition, Extent]:
        topic = topic_name(self._settings, lane)
        with self._one_topic(topic) as found:
            parts = [TopicPartition(topic, part["partition_index"]) for part in found["partitions"]]
            # In this order each is at least the one before, however the log grows meanwhile.
            edges = [
                self._admin.list_partition_offsets(dict.fromkeys(parts, edge), isolation)
                for edge, isolation in (
                    (OffsetSpec.EARLIEST, "read_uncommitted"),
                    (OffsetSpec.LATEST, "read_committed"),
                    (OffsetSpec.LATEST, "read_uncommitted"),
                )
            ]
        return {
            Partition(*part): Extent(_topic_id(found), *(edge[part].offset for edge in edges))
            for part in parts
        }

    def _group_offsets(self, lane: Lane) -> Any:
        # A new cluster sets up its store of offsets only when it is first asked for one.
        group, deadline = group_name(self._settings, lane), time.monotonic() + TIMEOUT_MS / 1000
        while True:
            try:
                return self._admin.list_group_offsets(group)[group]
            except errors.BrokerResponseError as error:
                if not error.retriable or time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def first_positions(
        self, lane: Lane, extents: Mapping[Partition, Extent]
    ) -> dict[Partition, Position]:
        """Where to begin in partitions of which the database has no record."""
        if not extents:
            return {}
        with self._explained():
            committed = self._group_offsets(lane)
        positions = {}
        for part, extent in extents.items():
            found = committed.get(TopicPartition(*part))
            if not found:
                offset = 0
            elif found.metadata == COPY_OF_POSITION:
                # It describes another database, or a later one.
                offset = extent.start
            else:
                offset = max(0, found.offset)
            positions[part] = Position(extent.topic_id, offset, seen_end=offset)
        return positions

    def ignore_group_offsets(self) -> None:
        """For a restored backup, which the groups are ahead of even if it has no positions."""
        for lane in LANES:
            positions = {
                part: Position(extent.topic_id, extent.start, seen_end=extent.start)
                for part, extent in self.extents(lane).items()
            }
            with self._engine.begin() as connection:
                offsets.add_positions(connection, positions)

    def _waiting(self, lane: Lane) -> dict[Partition, tuple[int, int]]:
        """For each partition, the number of messages that are not stored, and the log's end."""
        topic = topic_name(self._settings, lane)
        with self._engine.connect() as connection:
            # In this order, receipts that the audit deletes in between are still covered.
            receipts = offsets.read_receipts(connection, topic)
            positions = offsets.read_positions(connection, topic)
        extents = self.extents(lane)
        unknown = {part: extent for part, extent in extents.items() if part not in positions}
        positions |= self.first_positions(lane, unknown)
        waiting = {}
        for part, extent in extents.items():
            position = positions[part]
            if is_other_topic(position, extent) or went_back(position, extent):
                count = extent.end - extent.start  # until a worker has found where it went back to
            else:
                count = unstored(max(position.checked, extent.start), extent.end, receipts[part])
            waiting[part] = count, extent.end
        return waiting

    def backlog(self, lanes: Iterable[Lane] = LANES) -> int:
        return sum(count for lane in lanes for count, _ in self._waiting(lane).values())

    def live_is_late(self, seconds: float) -> bool:
        """Whether live messages still wait that did at the last look. It looks every `seconds`."""
        if time.monotonic() >= self._look_at:
            waiting = self._waiting("live")
            # One is allowed, since a transaction's marker waits until the audit has passed it.
            self._late = any(
                count - (end - self._live_ends.get(part, 0)) > 1
                for part, (count, end) in waiting.items()
            )
            self._live_ends = {part: end for part, (_, end) in waiting.items()}
            self._look_at = time.monotonic() + seconds
        return self._late
