"""The record of what has been stored from each Kafka partition.

A batch leaves receipts, in the transaction that stores its comments. The audit compares them with
the log, moves the partition's position past those that match, and deletes them.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from typing import NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, TextClause, text

from earful.storage.queries.losses import Cause
from earful.storage.write.plan import execute

# Publishers write to positions too, so a process that freezes must soon give up its lock on one.
FROZEN_SECONDS = 5


class Partition(NamedTuple):
    topic: str
    partition: int


class Receipt(NamedTuple):
    """Identifies a message. An offset alone does not, because a log that is cut reuses offsets."""

    offset: int
    fingerprint: int


class Position(Struct, frozen=True):
    # Kafka's id of the topic, which changes when the topic is created again.
    topic_id: str | None
    # Every message before this offset has been stored, or reported as lost.
    checked: int
    # The last of those messages and a few earlier ones, oldest first. They show where a cut was.
    checkpoints: tuple[Receipt, ...] = ()
    # The furthest that the log is known to have reached.
    seen_end: int = 0
    # The shortest that the log was found to be after it had reached `seen_end`, which then stays.
    cut_at: int | None = None
    # How often the log has gone back, so that a writer can tell that what it read is out of date.
    rewinds: int = 0
    # A rewind drops the receipts, so a message before this offset may be stored without one.
    reread_until: int = 0


def add_receipts(connection: Connection, receipts: Iterable[tuple[Partition, Receipt]]) -> None:
    grouped = defaultdict(list)
    for partition, receipt in receipts:
        grouped[partition].append(receipt)
    rows = [
        partition._asdict()
        | {"offsets": [r.offset for r in own], "fingerprints": [r.fingerprint for r in own]}
        for partition, own in grouped.items()
    ]
    statement = """
        INSERT INTO earful.kafka_receipts (topic, partition, offsets, fingerprints)
        SELECT topic, partition, offsets, fingerprints
        FROM json_populate_recordset(NULL::earful.kafka_receipts, :rows)
    """
    execute(connection, statement, rows)


def read_receipts(connection: Connection, topic: str) -> defaultdict[Partition, set[Receipt]]:
    statement = text(
        "SELECT partition, offsets, fingerprints FROM earful.kafka_receipts WHERE topic = :topic"
    )
    found = defaultdict[Partition, set[Receipt]](set)
    for number, offsets, fingerprints in connection.execute(statement, {"topic": topic}):
        found[Partition(topic, number)].update(map(Receipt, offsets, fingerprints))
    return found


def read_positions(connection: Connection, topic: str) -> dict[Partition, Position]:
    statement = text("SELECT * FROM earful.kafka_positions WHERE topic = :topic")
    return {
        Partition(topic, row["partition"]): msgspec.convert(dict(row), Position)
        for row in connection.execute(statement, {"topic": topic}).mappings()
    }


def _unless_frozen(statement: str) -> TextClause:
    limit = round(1000 * FROZEN_SECONDS)
    return text(f"SET LOCAL idle_in_transaction_session_timeout = {limit}; {statement}")


def _values(partition: Partition, position: Position) -> dict[str, object]:
    checkpoints = msgspec.json.encode(position.checkpoints).decode()
    return partition._asdict() | msgspec.structs.asdict(position) | {"checkpoints": checkpoints}


def add_positions(connection: Connection, positions: Mapping[Partition, Position]) -> None:
    """Leaves a partition that already has a position as it is."""
    statement = _unless_frozen("""
        INSERT INTO earful.kafka_positions
            (topic, partition, topic_id, checked, checkpoints, seen_end, rewinds, reread_until)
        VALUES (:topic, :partition, :topic_id, :checked, :checkpoints, :seen_end, :rewinds, 0)
        ON CONFLICT DO NOTHING
    """)
    for partition in sorted(positions):
        connection.execute(statement, _values(partition, positions[partition]))


def move_position(
    connection: Connection,
    partition: Partition,
    old: Position,
    new: Position,
    receipts: Set[Receipt],
) -> bool:
    """Returns False, and changes nothing, if it has moved or been cut since `old` was read.

    `receipts` are those from which `new` was worked out.
    """
    update = _unless_frozen("""
        UPDATE earful.kafka_positions SET
            topic_id = :topic_id, checked = :checked, checkpoints = :checkpoints, cut_at = :cut_at,
            seen_end = CASE
                WHEN rewinds = :rewinds AND :cut_at IS NULL THEN greatest(seen_end, :seen_end)
                ELSE :seen_end
            END,
            rewinds = :rewinds, reread_until = :reread_until
        WHERE (topic, partition) = (:topic, :partition)
        AND (checked, rewinds, cut_at) IS NOT DISTINCT FROM (:was, :old_rewinds, :old_cut_at)
    """)
    # After a rewind, any receipt may be for a message that the log no longer holds.
    forget = text("""
        DELETE FROM earful.kafka_receipts WHERE (topic, partition) = (:topic, :partition)
        AND (:old_rewinds < :rewinds OR :checked > ALL (offsets)) RETURNING offsets, fingerprints
    """)
    values = _values(partition, new)
    values |= {"was": old.checked, "old_rewinds": old.rewinds, "old_cut_at": old.cut_at}
    if not connection.execute(update, values).rowcount:
        return False
    forgotten = connection.execute(forget, values)
    if new.rewinds > old.rewinds:
        # `reread_until` does not allow for those that were written meanwhile.
        late = {receipt for row in forgotten for receipt in map(Receipt, *row)} - receipts
        add_receipts(connection, [(partition, receipt) for receipt in late])
    return True


def note_published(
    connection: Connection, partition: Partition, before: Position, offsets: range
) -> None:
    """Records how far a publisher took the log, so that a loss has a size even if no worker ran.

    `before` must have been read before the messages were sent.
    """
    change = (
        # Whatever has raised `seen_end` since then may have seen the log after the cut.
        "cut_at = least(cut_at, :first), seen_end = least(seen_end, :seen_end)"
        if offsets.start < before.seen_end
        else "seen_end = CASE WHEN cut_at IS NULL THEN greatest(seen_end, :end) ELSE seen_end END"
    )
    statement = f"""
        UPDATE earful.kafka_positions SET {change}
        WHERE (topic, partition, rewinds) = (:topic, :partition, :rewinds)
    """
    values = _values(partition, before) | {"first": offsets.start, "end": offsets.stop}
    connection.execute(_unless_frozen(statement), values)


def add_loss(connection: Connection, partition: Partition, cause: Cause, messages: int) -> bool:
    """Returns False for a cut without a size that closely follows another loss.

    A message from before that loss, if it is stored late, looks like such a cut.
    """
    statement = text("""
        INSERT INTO earful.kafka_losses (topic, partition, cause, messages)
        SELECT :topic, :partition, :cause, :messages
        WHERE (:cause, :messages) <> ('cut', 0) OR NOT EXISTS (
            SELECT FROM earful.kafka_losses WHERE (topic, partition) = (:topic, :partition)
            AND cause <> 'expired' AND noticed_at > now() - interval '10 minutes'
        )
    """)
    values = partition._asdict() | {"cause": cause, "messages": messages}
    return bool(connection.execute(statement, values).rowcount)
