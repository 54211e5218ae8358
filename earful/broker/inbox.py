"""The broker of a single machine: a table in the database."""

from collections.abc import Callable, Iterable

from sqlalchemy import Connection, Engine, text

from earful.broker.messages import BATCH_BYTES, LANES, Lane, Message, encode
from earful.storage.state import read_state
from earful.types import Record

TAKE = text("""
    SELECT id, payload, published_at FROM earful.inbox WHERE lane = :lane AND id > :after
    ORDER BY id LIMIT :most FOR UPDATE SKIP LOCKED
""")
FIRST = text("""
    SELECT lane, (SELECT min(id) FROM earful.inbox WHERE lane = lanes.lane)
    FROM unnest(:lanes) AS lanes (lane)
""")


def _take(connection: Connection, lane: Lane, size: int) -> dict[int, Message]:
    """Locks about `size` bytes of messages, in steps that grow while they prove to be small."""
    taken: dict[int, Message] = {}
    after, most = 0, 1
    while size > 0:
        rows = connection.execute(TAKE, {"lane": lane, "after": after, "most": most}).all()
        for after, payload, published_at in rows:
            taken[after] = Message("inbox", bytes(payload), published_at.timestamp(), lane)
            size -= len(payload)
        if len(rows) < most:
            break
        most = min(8 * most, 1 + size // max(1, *(len(row.payload) for row in rows)))
    return taken


class Inbox:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def publish(self, records: Iterable[Record], lane: Lane) -> int:
        """Returns once all are durable, with a receipt for `holds`."""
        insert = text(
            "INSERT INTO earful.inbox (lane, payload) VALUES (:lane, :payload) RETURNING id"
        )
        receipt = 0
        with self._engine.begin() as connection:
            for payload in encode(records, read_state(connection)):
                receipt = connection.scalar(insert, {"lane": lane, "payload": payload})
        return receipt

    def deliver(
        self,
        handle: Callable[[list[Message]], object],
        size: int = BATCH_BYTES["cpu"],
        lanes: Iterable[Lane] = LANES,
    ) -> int:
        """Hands a batch to `handle`, and forgets it only if that returns. Returns its bytes."""
        with self._engine.begin() as connection:
            for lane in lanes:
                if taken := _take(connection, lane, size):
                    handle(list(taken.values()))
                    done = {"ids": list(taken)}
                    connection.execute(text("DELETE FROM earful.inbox WHERE id = ANY(:ids)"), done)
                    return sum(len(message.payload) for message in taken.values())
        return 0

    def fronts(self) -> dict[Lane, int]:
        """The receipt of the oldest message in each lane that has any."""
        with self._engine.connect() as connection:
            rows = connection.execute(FIRST, {"lanes": list(LANES)})
            return {lane: first for lane, first in rows if first}

    def holds(self, receipt: int) -> bool:
        """Whether anything published up to `receipt` is not yet stored."""
        waiting = text("SELECT EXISTS (SELECT FROM earful.inbox WHERE id <= :receipt)")
        with self._engine.connect() as connection:
            return bool(connection.scalar(waiting, {"receipt": receipt}))

    def backlog(self) -> int:
        with self._engine.connect() as connection:
            return int(connection.scalar(text("SELECT count(*) FROM earful.inbox")))
