"""The real publisher, auditors and database around one partition whose log is a list.

Before each request to Kafka and each transaction, `meanwhile` may let anything else happen. That is
what a slow or frozen process meets.
"""

from contextlib import suppress
from itertools import count
from threading import Event
from types import SimpleNamespace

from kafka.admin import OffsetSpec
from sqlalchemy import event, text

from earful.broker.audit import entry
from earful.broker.kafka import Kafka
from earful.config import Settings
from earful.errors import Outage
from earful.storage.write.offsets import Partition, add_receipts
from earful.types import Comment
from earful.workers.auditor import Auditor
from tests.support.database import rows

PART = Partition("earful.comments", 0)
SETTINGS = Settings(kafka_servers="127.0.0.1:9092")


class Cluster:
    """Stands in for kafka-python's admin client and producer, and for the log reader."""

    def __init__(self, pause):
        self.log, self.start, self.topic_id = [], 0, 1
        self.written = set()
        self._pause = pause

    def append(self, payload):
        self.log.append(entry(PART, len(self.log), 1.5, payload))
        self.written.add(payload)

    def held(self):
        return {item.payload for item in self.log[self.start :]}

    def describe_topics(self, _):
        self._pause("describe")
        parts = [{"partition_index": 0}]
        return [{"error_code": 0, "topic_id": self.topic_id, "partitions": parts}]

    def list_partition_offsets(self, edges, _):
        self._pause("list offsets")
        ends = {OffsetSpec.EARLIEST: self.start, OffsetSpec.LATEST: len(self.log)}
        return {part: SimpleNamespace(offset=ends[edge]) for part, edge in edges.items()}

    def list_group_offsets(self, group):
        return {group: {}}

    def send(self, _, payload, timestamp_ms):
        self._pause("send")
        self.append(payload)
        place = SimpleNamespace(partition=0, offset=len(self.log) - 1)
        return SimpleNamespace(get=lambda timeout: place)

    def read(self, _, first, wanted, limit):
        self._pause("read")
        if first >= limit:
            return [], first
        if not self.start <= first < len(self.log):
            raise Outage("The log changed.")
        limit = min(limit, wanted + 4, len(self.log))
        return self.log[first:limit], limit

    def close(self):
        pass


class Consumer:
    def __init__(self):
        self.next, self.in_hand, self.passed, self.batches_taken = 0, [], {}, 0

    @property
    def busy(self):
        return bool(self.in_hand)

    def partitions(self):
        return {PART}

    def seek(self, _, offset):
        self.next, self.passed = offset, {}

    def commit(self, _):
        return True


class Simulation:
    def __init__(self, engine):
        self._plain, self._engine = engine, engine.execution_options()
        event.listen(self._engine, "engine_connect", lambda _: self._pause("transaction"))
        self._names = count()
        self.reset()

    def reset(self):
        with self._plain.begin() as connection:
            for table in ("positions", "receipts", "losses"):
                connection.execute(text(f"DELETE FROM earful.kafka_{table}"))
        self.meanwhile = lambda moment: None
        self.cluster, self.consumer, self.stored = Cluster(self._pause), Consumer(), set()
        self._kafka = Kafka(self._engine, SETTINGS)
        self._kafka._admin = self._kafka._producer = self.cluster
        # The second runs while the first is paused, as if it had taken the partition over.
        self._idle = [self._auditor(), self._auditor()]
        self.audit()

    def _auditor(self):
        auditor = Auditor(self._engine, SETTINGS, self._kafka, "live", self._store, 99)
        auditor._reader, auditor.consumer = self.cluster, self.consumer
        return auditor

    def _pause(self, moment):
        self.meanwhile(moment)

    def once(self, moment, action):
        def meanwhile(reached):
            if reached == moment:
                self.meanwhile = lambda moment: None
                action()

        self.meanwhile = meanwhile

    def _store(self, entries):
        with self._plain.begin() as connection:
            add_receipts(connection, [(PART, item.receipt) for item in entries])
        self.stored |= {item.payload for item in entries}

    def publish(self, messages=1):
        """As earful does. A long text fills a message."""
        texts = (f"{next(self._names)} {100_000 * 'x'}"[:100_000] for _ in range(messages))
        with suppress(Outage):
            self._kafka.publish([Comment("s", "1", long) for long in texts], "live")

    def produce(self, messages):
        """As someone else's program does."""
        for _ in range(messages):
            self.cluster.append(b"%d" % next(self._names))

    def fetch(self, messages):
        self.finish()
        consumer, log = self.consumer, self.cluster.log
        if not self.cluster.start <= consumer.next <= len(log):
            consumer.next = self.cluster.start
        consumer.in_hand = log[consumer.next :][:messages]
        consumer.next += len(consumer.in_hand)
        consumer.batches_taken += consumer.busy

    def finish(self, _=None):
        if batch := self.consumer.in_hand:
            self._store(batch)
            self.consumer.in_hand, self.consumer.passed = [], {PART: batch[-1].receipt.offset + 1}

    def consume(self, messages=1000):
        self.fetch(messages)
        self.finish()

    def audit(self, _=None):
        if self._idle:
            auditor = self._idle.pop()
            with suppress(Outage):
                auditor._round(Event())
            self._idle.append(auditor)

    def cut(self, messages):
        del self.cluster.log[max(self.cluster.start, len(self.cluster.log) - messages) :]

    def expire(self, messages):
        self.cluster.start = min(len(self.cluster.log), self.cluster.start + messages)

    def recreate(self, _=None):
        self.cluster.log, self.cluster.start = [], 0
        self.cluster.topic_id += 1

    def losses(self):
        return rows(self._plain, "SELECT cause, messages FROM earful.kafka_losses ORDER BY id")

    def lost(self):
        return len(self.cluster.written - self.cluster.held() - self.stored)

    def settle(self):
        self.meanwhile = lambda moment: None
        state, before = "SELECT * FROM earful.kafka_positions", []
        while len(before) < 4 or before[-4] != before[-1]:
            self.consume()
            self.audit()
            before.append(rows(self._plain, state))
