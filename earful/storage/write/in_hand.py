"""What each worker's threads have in hand, which outlives a worker that crashes."""

import threading
from uuid import UUID

from sqlalchemy import Connection, text


def take_in_hand(connection: Connection, worker: UUID, keys: list[int], asked: list[int]) -> int:
    """Replaces this thread's keys. Returns how many other workers hold any of those `asked`."""
    statement = text("""
        INSERT INTO earful.in_hand VALUES (:worker, :thread, CAST(:keys AS bigint[]))
        ON CONFLICT (worker, thread) DO UPDATE SET keys = excluded.keys, since = now();
        SELECT count(DISTINCT worker) FROM earful.in_hand, unnest(keys) AS key
        WHERE worker <> :worker AND key = ANY(CAST(:asked AS bigint[]))
    """)
    values = {"worker": str(worker), "thread": threading.get_ident(), "keys": keys, "asked": asked}
    return int(connection.scalar(statement, values))


def put_down(connection: Connection, worker: UUID) -> None:
    statement = text("DELETE FROM earful.in_hand WHERE (worker, thread) = (:worker, :thread)")
    connection.execute(statement, {"worker": str(worker), "thread": threading.get_ident()})


def forget_old(connection: Connection) -> None:
    connection.execute(text("DELETE FROM earful.in_hand WHERE since < now() - interval '1 day'"))
