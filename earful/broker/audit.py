"""Compares a Kafka partition's log with the record of what was stored from it.

The consumer is not trusted to deliver every message, nor the log to stay as it was. A gap in the
offsets proves nothing, since aborted transactions and compaction leave gaps too. So the log itself
is read a second time, and each message in it must have a receipt. This module does no I/O.
"""

import hashlib
from collections.abc import Callable, Sequence, Set
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from earful.broker.messages import Lane, Message
from earful.storage.queries.losses import Cause
from earful.storage.write.offsets import Partition, Position, Receipt

# The checkpoint of a log that has held no message before its position.
BEFORE_THE_LOG = Receipt(-1, 0)
# A cut that only fingerprints show has no size, since `seen_end` may count the new messages too.
UNSEEN_CUT: tuple[Cause, int] = ("cut", 0)


class Entry(NamedTuple):
    """A message in a partition's log."""

    partition: Partition
    receipt: Receipt
    # Seconds since 1970.
    timestamp: float
    payload: bytes

    def message(self, lane: Lane) -> Message:
        topic, number = self.partition
        origin = f"{topic}, partition {number}, offset {self.receipt.offset}"
        return Message(origin, self.payload, self.timestamp, lane, self.receipt.offset)


def entry(partition: Partition, offset: int, timestamp: float, payload: bytes | None) -> Entry:
    payload = payload or b""
    digest = hashlib.sha256(b"%a %b" % (timestamp, payload)).digest()
    receipt = Receipt(offset, int.from_bytes(digest[:8], signed=True))
    return Entry(partition, receipt, timestamp, payload)


class Extent(NamedTuple):
    """The offsets that a partition's log spans now."""

    topic_id: str | None
    start: int
    # Where the first open transaction begins, or else `end`. Nothing from here on can be read yet.
    stable: int
    end: int


# Read(first, wanted, limit) gives the committed messages from `first` on, and the offset that it
# reached. It stops at `limit`, or sooner once it has a message at `wanted` or later.
Read = Callable[[int, int, int], tuple[list[Entry], int]]


class Finding(NamedTuple):
    # It holds only once the `missed` messages have been stored.
    position: Position
    missed: Sequence[Entry] = ()
    loss: tuple[Cause, int] | None = None


def unstored(start: int, end: int, receipts: Set[Receipt]) -> int:
    """How many offsets in the range have no receipt."""
    return max(0, end - start) - len({offset for offset, _ in receipts if start <= offset < end})


def is_other_topic(position: Position, extent: Extent) -> bool:
    return bool(position.topic_id and extent.topic_id and position.topic_id != extent.topic_id)


def went_back(position: Position, extent: Extent) -> bool:
    """Whether the offsets alone show that the log has been cut."""
    return position.cut_at is not None or extent.end < position.seen_end


def audit(
    position: Position,
    receipts: Set[Receipt],
    extent: Extent,
    read: Read,
    due: int,
    most_bytes: int,
) -> Finding:
    """Takes one step along the log. `extent` must be newer than `position` and `receipts`.

    A message without a receipt is missed if it is before the offset `due`. From there on the
    consumer may still deliver it. About `most_bytes` of missed messages are returned at a time.
    """
    checked, stored = position.checked, {offset for offset, _ in receipts}
    furthest = max(stored, default=-1) + 1
    rewind = partial(_rewind, position, furthest, extent, read)
    count_lost = partial(_count_lost, position, receipts, extent, read)

    if is_other_topic(position, extent):
        return Finding(rewind(), loss=("recreated", count_lost(0)))
    if position.cut_at is not None:
        return Finding(rewind(), loss=("cut", count_lost(min(position.cut_at, extent.end))))
    if extent.end < position.seen_end:
        # This is saved first, since new messages may hide the cut before its loss is reported.
        return Finding(replace(position, cut_at=extent.end))
    if extent.end < furthest:
        return Finding(rewind(), loss=UNSEEN_CUT)
    if checked < extent.start:
        lost = unstored(max(checked, position.reread_until), extent.start, receipts)
        moved = replace(position, checked=extent.start, checkpoints=())
        return Finding(moved, loss=("expired", lost) if lost else None)

    # The read starts at the last checkpoint, so that it and the new messages come from one log.
    checkpoints = [point for point in position.checkpoints if point.offset >= extent.start]
    if not checkpoints and (position.checkpoints or checked == extent.start):
        checkpoints = [BEFORE_THE_LOG]
    # A position that was carried over from a consumer group has no checkpoint yet.
    first = max(extent.start, checkpoints[-1].offset if checkpoints else checked - 1)
    limit = max(checked, due, furthest) + 1  # a transaction's marker may follow the last message
    entries, reached = read(first, checked, min(limit, extent.stable))
    earlier = [item.receipt for item in entries if item.receipt.offset < checked]
    if not checkpoints:
        checkpoints = earlier
    elif earlier != [point for point in checkpoints[-1:] if point != BEFORE_THE_LOG]:
        # A checkpoint that is merely absent may have been removed by compaction.
        return Finding(rewind(), loss=UNSEEN_CUT if earlier else None)

    missed, latest = [], []
    for item in entries[len(earlier) :]:
        offset = item.receipt.offset
        if item.receipt not in receipts:
            if offset in stored:  # another message was stored from this offset
                return Finding(rewind(), loss=UNSEEN_CUT)
            if offset >= due or most_bytes <= 0:
                reached = offset
                break
            missed.append(item)
            most_bytes -= len(item.payload)
        latest = [item.receipt]
    moved = replace(
        position,
        topic_id=extent.topic_id or position.topic_id,
        checked=max(checked, reached),
        checkpoints=_thinned(checkpoints + latest),
        seen_end=extent.end,
    )
    return Finding(moved, missed)


def _count_lost(
    position: Position, receipts: Set[Receipt], extent: Extent, read: Read, gone_from: int
) -> int:
    """How many of the messages that the log once held from this offset on were never stored."""
    start = max(gone_from, position.checked, position.reread_until)
    old = {receipt for receipt in receipts if start <= receipt.offset < position.seen_end}
    if old:
        # A receipt for a new message says nothing of the one whose offset it has taken.
        first, limit = max(min(old).offset, extent.start), min(max(old).offset + 1, extent.stable)
        while first < limit:
            entries, first = read(first, first, limit)
            old -= {item.receipt for item in entries}
    return unstored(start, position.seen_end, old)


def _rewind(position: Position, furthest: int, extent: Extent, read: Read) -> Position:
    """Goes back to the latest checkpoint that the log still holds, or else to its start."""
    checked, kept = min(position.checked, extent.start), list(position.checkpoints)
    if is_other_topic(position, extent):
        checked, kept = 0, []
    while kept:
        offset = kept[-1].offset
        if extent.start <= offset < extent.stable:
            entries, _ = read(offset, offset, offset + 1)
            if entries and entries[0].receipt == kept[-1]:
                checked = offset + 1
                break
        kept.pop()
    stored_end = max(position.checked, position.reread_until, furthest)
    return Position(
        extent.topic_id,
        checked,
        tuple(kept),
        # Not the end of `extent`, which may be from before the cut that a read has just found.
        seen_end=checked,
        rewinds=position.rewinds + 1,
        reread_until=min(stored_end, extent.end),
    )


def _thinned(checkpoints: list[Receipt]) -> tuple[Receipt, ...]:
    """Keeps a few dozen, sparser with age, so that a short cut means a short rewind."""
    oldest_in_band: dict[int, Receipt] = {}
    for point in checkpoints:
        oldest_in_band.setdefault((checkpoints[-1].offset - point.offset).bit_length(), point)
    return tuple(oldest_in_band.values())
