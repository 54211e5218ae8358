"""Audits one lane's partitions every few seconds, and acts on what it finds."""

import logging
import threading
import time
from collections.abc import Callable, Sequence, Set
from contextlib import closing
from functools import partial
from math import inf

from sqlalchemy import Engine

from earful.broker.audit import Entry, Extent, Finding, audit, is_other_topic, went_back
from earful.broker.consumer import Consumer
from earful.broker.kafka import Kafka, topic_name
from earful.broker.log_reader import LogReader
from earful.broker.messages import BATCHES_AT_ONCE, Lane
from earful.broker.metrics import MISSED
from earful.config import Settings
from earful.errors import Outage
from earful.storage.queries.losses import describe_loss
from earful.storage.write import offsets
from earful.storage.write.offsets import Partition, Position, Receipt
from earful.workers.roles import repeat

log = logging.getLogger(__name__)

AUDIT_SECONDS = 2
# A message that has waited this long is taken for missed, if the consumer has nothing in hand.
OVERDUE_SECONDS = 10
# A partition that seems unchanged is still read this often, in case it was cut and refilled.
RECHECK_SECONDS = 60
# After this many rounds in which only the audit found messages, the consumer counts as stalled.
MOST_ROUNDS_ALONE = 3
# Besides the batches in hand, Faust's buffers hold about this many.
BATCHES_BUFFERED = 3


class Auditor:
    def __init__(
        self,
        engine: Engine,
        settings: Settings,
        kafka: Kafka,
        lane: Lane,
        store: Callable[[Sequence[Entry]], object],
        batch_bytes: int,
    ) -> None:
        self._engine, self._kafka, self._lane = engine, kafka, lane
        self._store, self._batch_bytes = store, batch_bytes
        self._topic = topic_name(settings, lane)
        self._reader = LogReader(settings)
        self.consumer = Consumer(settings, lane, store, batch_bytes)
        # When each partition was last read, and since when it has been short of which offset.
        self._read_at: dict[Partition, float] = {}
        self._behind: dict[Partition, tuple[float, int]] = {}
        self._last_positions: dict[Partition, int] = {}
        # Each partition's latest loss, and the last batch that may still bring some of it.
        self._suspected: dict[Partition, tuple[object, int]] = {}
        self._batches_done = 0.0
        self._rounds_alone = self._batches_seen = 0
        self._storing = False
        self._outage: str | None = None
        self._fine_at = time.monotonic()

    def problem(self) -> str | None:
        if self._outage:
            return self._outage
        if self.consumer.partitions() is None:
            return f"it is waiting to be given its share of {self._topic}"
        if self._rounds_alone >= MOST_ROUNDS_ALONE:
            return f"its consumer delivers nothing from {self._topic}"
        return None

    def stalled_for(self) -> float:
        """Seconds since the lane was last being consumed, or had a good reason not to be."""
        return 0 if self._storing else time.monotonic() - self._fine_at

    def run(self, stop: threading.Event) -> None:
        with closing(self._reader):
            repeat(partial(self._round, stop), AUDIT_SECONDS, stop)

    def _round(self, stop: threading.Event) -> None:
        try:
            fine = self._audit_all(stop)
        except Exception as error:
            # The worker waits out an outage, and exits on anything else.
            self._fine_at = time.monotonic()
            self._outage = "Kafka does not answer" if isinstance(error, Outage) else None
            self._read_at.clear()
            self._behind.clear()
            self._reader.close()
            raise
        self._outage = None
        if fine:
            self._fine_at = time.monotonic()

    def _audit_all(self, stop: threading.Event) -> bool:
        """Returns whether the lane is being consumed as it should be."""
        # Each of these must be at least as new as the one before.
        owned, passed = self.consumer.partitions(), dict(self.consumer.passed)
        taken = self.consumer.batches_taken
        self._batches_done = taken - BATCHES_AT_ONCE if self.consumer.busy else inf
        with self._engine.connect() as connection:
            receipts = offsets.read_receipts(connection, self._topic)
            positions = offsets.read_positions(connection, self._topic)
        extents = self._kafka.extents(self._lane)

        if not owned:
            self._read_at.clear()
            self._behind.clear()
            return owned is not None and self._others_keep_up(positions)
        if unknown := {part: extents[part] for part in extents.keys() - positions.keys()}:
            first = self._kafka.first_positions(self._lane, unknown)
            with self._engine.begin() as connection:
                offsets.add_positions(connection, first)
            return self._audit_all(stop)
        if (lowest := min(extents)) in owned:
            # Its owner also answers for partitions that a recreated topic no longer has.
            gone = Extent(extents[lowest].topic_id, 0, 0, 0)
            owned |= positions.keys() - extents.keys()
            extents = dict.fromkeys(positions, gone) | extents

        reached, missed = {}, 0
        for part in sorted(owned & extents.keys()):
            due = max(passed.get(part, 0), self._overdue(part, positions[part], extents[part]))
            reached[part], found = self._audit(
                part, positions[part], receipts[part], extents[part], due, stop
            )
            missed += found
        shared = {
            part: reached[part] for part in self.consumer.partitions() or () if part in reached
        }
        if shared and shared != self._last_positions and self.consumer.commit(shared):
            self._last_positions = shared

        if self.consumer.batches_taken != self._batches_seen:
            self._rounds_alone, self._batches_seen = 0, self.consumer.batches_taken
        elif missed:
            self._rounds_alone += 1
        return self._rounds_alone < MOST_ROUNDS_ALONE

    def _others_keep_up(self, positions: dict[Partition, Position]) -> bool:
        """Whether a worker without partitions is only a spare."""
        before = self._last_positions
        self._last_positions = {part: position.checked for part, position in positions.items()}
        return self._last_positions != before or not self._kafka.backlog([self._lane])

    def _overdue(self, part: Partition, position: Position, extent: Extent) -> int:
        """The offset up to which the consumer has had time enough to deliver."""
        now = time.monotonic()
        since, end = self._behind.get(part, (now, 0))
        if position.checked >= end or end > extent.stable:
            since, end = self._behind[part] = now, extent.stable
        return end if now - since > OVERDUE_SECONDS and not self.consumer.busy else 0

    def _audit(
        self,
        part: Partition,
        position: Position,
        receipts: Set[Receipt],
        extent: Extent,
        due: int,
        stop: threading.Event,
    ) -> tuple[int, int]:
        """Returns the partition's new position, and the number of messages that were missed."""
        now = time.monotonic()
        read = partial(self._reader.read, part)
        unchanged = not (
            receipts
            or position.checked < max(due, extent.start)
            or is_other_topic(position, extent)
            or went_back(position, extent)
        )
        pause = RECHECK_SECONDS if position.checked == extent.end else OVERDUE_SECONDS
        if unchanged and now < self._read_at.get(part, -inf) + pause:
            return position.checked, 0
        self._read_at[part] = now
        furthest = max(receipts).offset + 1 if receipts else 0
        while True:
            finding = audit(position, receipts, extent, read, due, self._batch_bytes)
            if not self._is_final(part, position, finding):
                self._read_at.pop(part)
                return position.checked, 0
            if finding.missed:
                self._store_missed(part, finding.missed)
            if not self._save(part, position, receipts, finding):
                return position.checked, 0
            old, position = position, finding.position
            if finding.missed or position.rewinds > old.rewinds:
                self._read_at.pop(part)
                self.consumer.seek(part, position.checked)
                return position.checked, len(finding.missed)
            if not old.checked < position.checked < max(due, furthest) or stop.is_set():
                return position.checked, 0
            self._fine_at = time.monotonic()

    def _is_final(self, part: Partition, position: Position, finding: Finding) -> bool:
        """A loss counts once a later round agrees, after the consumer has stored what it held."""
        if not finding.loss:
            return True
        loss = position.rewinds, position.checked, finding.loss
        known, last_batch = self._suspected.get(part, (None, 0))
        if loss == known:
            return self._batches_done >= last_batch or not finding.loss[1]
        self._suspected[part] = loss, self.consumer.batches_taken + BATCHES_BUFFERED
        return False

    def _store_missed(self, part: Partition, missed: Sequence[Entry]) -> None:
        self._storing = True
        try:
            self._store(missed)
        finally:
            self._storing = False
        MISSED.inc(len(missed))
        first = missed[0].receipt.offset
        log.info("Reading %s, partition %d, again from offset %d.", *part, first)

    def _save(
        self, part: Partition, old: Position, receipts: Set[Receipt], finding: Finding
    ) -> bool:
        with self._engine.begin() as connection:
            if not offsets.move_position(connection, part, old, finding.position, receipts):
                return False
            is_new = finding.loss and offsets.add_loss(connection, part, *finding.loss)
        if finding.loss and is_new:
            summary = describe_loss(part.topic, *finding.loss)
            log.error("Partition %d: %s", part.partition, summary)
        return True
