"""The broker of a single machine: a table in the database."""

from collections.abc import Callable, Iterable

from sqlalchemy import Engine, text

from earful.broker.messages import Lane, Message, encode
from earful.storage.state import read_state
from earful.types import Record

# Messages in one batch. A bulk batch is short, since a live comment may wait for it to end.
BATCH: dict[Lane, int] = {"live": 50, "bulk": 2}

TAKE = text("""
    SELECT id, payload, published_at FROM earful.inbox WHERE lane = :lane
    ORDER BY id LIMIT :most FOR UPDATE SKIP LOCKED
""")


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

    def deliver(self, handle: Callable[[list[Message]], object]) -> bool:
        """Hands a batch to `handle`, and forgets it only if that returns. False if none waits."""
        with self._engine.begin() as connection:
            for lane, most in BATCH.items():
                if rows := connection.execute(TAKE, {"lane": lane, "most": most}).all():
                    handle(
                        [
                            Message("inbox", bytes(row.payload), row.published_at.timestamp())
                            for row in rows
                        ]
                    )
                    done = {"ids": [row.id for row in rows]}
                    connection.execute(text("DELETE FROM earful.inbox WHERE id = ANY(:ids)"), done)
                    return True
        return False

    def holds(self, receipt: int) -> bool:
        """Whether anything published up to `receipt` is not yet stored."""
        waiting = text("SELECT EXISTS (SELECT FROM earful.inbox WHERE id <= :receipt)")
        with self._engine.connect() as connection:
            return bool(connection.scalar(waiting, {"receipt": receipt}))

    def backlog(self) -> int:
        with self._engine.connect() as connection:
            return int(connection.scalar(text("SELECT count(*) FROM earful.inbox")))
