"""Reads chosen offsets of a Kafka partition, outside any consumer group."""

import time

from kafka import KafkaConsumer, TopicPartition, errors

from earful.broker.audit import Entry, entry
from earful.broker.kafka import TIMEOUT_MS, client_options
from earful.broker.kafka_errors import explained
from earful.config import Settings
from earful.errors import Outage
from earful.storage.write.offsets import Partition


class LogReader:
    """For one thread."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._options = client_options(settings)
        self._consumer: KafkaConsumer | None = None

    def close(self) -> None:
        """The next read connects again, with no memory of leaders or topics."""
        consumer, self._consumer = self._consumer, None
        if consumer:
            consumer.close(timeout_ms=1000)

    def read(
        self, partition: Partition, first: int, wanted: int, limit: int
    ) -> tuple[list[Entry], int]:
        """See `audit.Read`."""
        with explained(self._settings, self._options["ssl_context"]):
            try:
                return self._read(partition, first, wanted, limit)
            except (errors.OffsetOutOfRangeError, errors.LogTruncationError):
                raise Outage(f"{partition.topic} changed while it was being read.") from None

    def _read(
        self, partition: Partition, first: int, wanted: int, limit: int
    ) -> tuple[list[Entry], int]:
        if first >= limit:
            return [], first
        consumer = self._consumer = self._consumer or KafkaConsumer(
            **self._options,
            isolation_level="read_committed",
            auto_offset_reset="none",
            enable_auto_commit=False,
            allow_auto_create_topics=False,
            enable_incremental_fetch_sessions=False,
            # It fetches ahead by itself, and the next read has to wait for that answer.
            fetch_max_wait_ms=1,
        )
        target = TopicPartition(*partition)
        consumer.assign([target])
        consumer.seek(target, first)
        entries: list[Entry] = []
        reached, deadline = first, time.monotonic() + TIMEOUT_MS / 1000
        while reached < limit and not (entries and entries[-1].receipt.offset >= wanted):
            records = consumer.poll(100, max_records=limit - reached).get(target, ())
            entries += [
                entry(partition, record.offset, record.timestamp / 1000, record.value)
                for record in records
                if record.offset < limit
            ]
            if (position := consumer.position(target, TIMEOUT_MS) or 0) > reached:
                reached, deadline = position, time.monotonic() + TIMEOUT_MS / 1000
            elif time.monotonic() > deadline:
                raise errors.KafkaTimeoutError(f"no answer for {partition.topic}")
        return entries, min(reached, limit)
