"""The sending side of whichever broker is configured."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol

from sqlalchemy import Engine

from earful.broker.inbox import Inbox
from earful.broker.messages import Lane
from earful.config import Settings
from earful.types import Record


class Publisher(Protocol):
    def publish(self, records: Iterable[Record], lane: Lane) -> object:
        """Returns once the broker has every record, so a cursor may then move.

        An outage raises an error that `retry` waits out. Safe from any thread.
        """

    def backlog(self) -> int:
        """The messages that are published and not yet stored."""


@contextmanager
def open_publisher(engine: Engine, settings: Settings) -> Iterator[Publisher]:
    if not settings.kafka_servers:
        yield Inbox(engine)
        return
    from earful.broker.kafka import Kafka

    with Kafka(engine, settings) as kafka:
        yield kafka
