"""Finds a record that ends the process, where no exception could be caught."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from uuid import uuid4
from zlib import crc32

from sqlalchemy import Connection, Engine

from earful.broker.messages import Message
from earful.storage.write.in_hand import forget_old, put_down, take_in_hand

# Workers also end for other reasons, so one that ended with something in hand proves nothing.
CRASHES_ON_A_BATCH = 3
CRASHES_ON_A_RECORD = 2


def _keys(messages: Sequence[Message]) -> list[int]:
    # Unlike that of a string, the hash of numbers is the same in every process.
    return [hash((crc32(m.origin.encode()), m.number, m.published_at or 0)) for m in messages]


class CrashWatch:
    """For one worker. May be shared between its threads."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._worker = engine, uuid4()
        self._one_record = threading.Lock()
        with engine.begin() as connection:
            forget_old(connection)

    def take_batch(self, connection: Connection, messages: Sequence[Message]) -> bool:
        """Returns whether several workers ended with any of these messages in hand."""
        keys = _keys(messages)
        return take_in_hand(connection, self._worker, keys, keys) >= CRASHES_ON_A_BATCH

    def finish_batch(self, connection: Connection) -> None:
        put_down(connection, self._worker)

    @contextmanager
    def record(self, batch: Sequence[Message], identity: bytes) -> Iterator[bool]:
        """Gives whether several workers ended on this record, while no other was being tried."""
        keys, own = _keys(batch), crc32(identity)
        with self._one_record:
            with self._engine.begin() as connection:
                crashes = take_in_hand(connection, self._worker, [*keys, own], [own])
            yield crashes >= CRASHES_ON_A_RECORD
            with self._engine.begin() as connection:
                take_in_hand(connection, self._worker, keys, [])
