"""The broker of a single machine: a table in the database."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection, Engine, text
from sqlalchemy.exc import DBAPIError

from earful.broker.messages import BATCH_BYTES, LANES, Lane, Message, encode
from earful.storage.state import read_state
from earful.types import Record

# A process that is frozen for this long loses its batch to the others.
FROZEN_SECONDS = 10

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
            taken[after] = Message("inbox", bytes(payload), published_at.timestamp(), lane, after)
            size -= len(payload)
        if len(rows) < most:
            break
        most = min(8 * most, 1 + size // max(1, *(len(row.payload) for row in rows)))
    return taken


@contextmanager
def _held_while_running(connection: Connection) -> Iterator[None]:
    """Has PostgreSQL end the transaction, and free its locks, if this process stops running."""
    limit = f"SET LOCAL idle_in_transaction_session_timeout = {round(1000 * FROZEN_SECONDS)}"
    connection.execute(text(limit))
    done = threading.Event()

    def ping() -> None:
        with suppress(DBAPIError):
            while not done.wait(FROZEN_SECONDS / 5):
                connection.execute(text("SELECT"))

    pinging = threading.Thread(target=ping)
    pinging.start()
    try:
        yield
    finally:
        done.set()
        pinging.join()


class Inbox:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def publish(self, records: Iterable[Record], lane: Lane) -> list[int]:
        """Returns once all are durable, with the ids of their messages."""
        insert = text(
            "INSERT INTO earful.inbox (lane, payload) VALUES (:lane, :payload) RETURNING id"
        )
        with self._engine.begin() as connection:
            return [
                connection.scalar(insert, {"lane": lane, "payload": payload})
                for payload in encode(records, read_state(connection))
            ]

    def deliver(
        self,
        handle: Callable[[list[Message]], object],
        size: int = BATCH_BYTES["cpu"],
        lanes: Iterable[Lane] = LANES,
    ) -> int:
        """Hands a batch to `handle`, and forgets it only if that returns. Returns its bytes."""
        with self._engine.connect() as connection:
            for lane in lanes:
                if taken := _take(connection, lane, size):
                    with _held_while_running(connection):
                        handle(list(taken.values()))
                    if connection.invalidated:  # the locks are gone, but the batch is stored
                        connection.rollback()
                    done = {"ids": list(taken)}
                    connection.execute(text("DELETE FROM earful.inbox WHERE id = ANY(:ids)"), done)
                    connection.commit()
                    return sum(len(message.payload) for message in taken.values())
        return 0

    def fronts(self) -> dict[Lane, int]:
        """The id of the oldest message in each lane that has any."""
        with self._engine.connect() as connection:
            rows = connection.execute(FIRST, {"lanes": list(LANES)})
            return {lane: first for lane, first in rows if first}

    def holds(self, ids: list[int] | None = None) -> bool:
        """Whether any of these messages, or without `ids` any at all, is not yet stored."""
        waiting = text("SELECT EXISTS (SELECT FROM earful.inbox WHERE :every OR id = ANY(:ids))")
        with self._engine.connect() as connection:
            return bool(connection.scalar(waiting, {"every": ids is None, "ids": ids or []}))

    def backlog(self) -> int:
        with self._engine.connect() as connection:
            return int(connection.scalar(text("SELECT count(*) FROM earful.inbox")))
