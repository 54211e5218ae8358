"""Casts the votes on topics again after an edit. A large edit is counted while writers carry on.

Writers go by the new rules from the moment that they are committed. Each batch goes by the rules
of its own time, so batches may be repeated, and edits may overlap.
"""

import threading
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Engine, func, select, text

from earful.errors import Stopped
from earful.storage.write.locks import lock_sources

# A live writer waits for this many comments at most.
BATCH = 2000

_MENTIONS = "SELECT source, comment_id FROM earful.aspects WHERE topic = ANY(:moved)"
_DONE = text("DELETE FROM earful.topic_recounts WHERE id = :id")


def _recast(connection: Connection, keys: Sequence[Sequence[Any]]) -> None:
    if keys:
        sources, ids = map(list, zip(*{tuple(key) for key in keys}, strict=True))
        connection.execute(select(func.earful.recast_votes(sources, ids)))


def start_recount(connection: Connection, moved: list[str], names: list[str]) -> None:
    """Counts a small edit at once, and leaves a large one to `finish_recounts`.

    `names` are all that the `moved` topics counted under, before or after. Lock all sources first.
    """
    statement = "INSERT INTO earful.topic_recounts (moved, names) VALUES (:moved, :names)"
    id = connection.scalar(text(f"{statement} RETURNING id"), {"moved": moved, "names": names})
    keys = connection.execute(text(f"{_MENTIONS} LIMIT {BATCH + 1}"), {"moved": moved}).all()
    if len(keys) <= BATCH:
        _recast(connection, keys)
        connection.execute(_DONE, {"id": id})


def are_being_recounted(connection: Connection) -> bool:
    return bool(connection.scalar(text("SELECT EXISTS (SELECT FROM earful.topic_recounts)")))


def finish_recounts(engine: Engine, stop: threading.Event | None = None) -> None:
    """Counts each large edit that nobody else is counting. After a crash, it starts that again."""
    oldest = text("""
        SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0;
        SELECT id, moved FROM earful.topic_recounts ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED
    """)
    # By time, so that a batch touches few totals.
    mentions = text(f"{_MENTIONS} ORDER BY created_at DESC").execution_options(stream_results=True)
    while True:
        with engine.begin() as reader:
            if not (edit := reader.execute(oldest).first()):
                return
            with reader.execute(mentions, {"moved": edit.moved}) as found:
                for keys in found.partitions(BATCH):
                    if stop and stop.is_set():
                        raise Stopped
                    with engine.begin() as connection:
                        lock_sources(connection, {key.source for key in keys})
                        _recast(connection, keys)
            reader.execute(_DONE, {"id": edit.id})
