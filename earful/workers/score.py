"""Scores and stores a batch of messages, and does so for as long as the inbox has any."""

import logging
import threading
from collections.abc import Iterator, Sequence

from sqlalchemy import Engine

from earful.broker.inbox import Inbox
from earful.broker.messages import Message, decode
from earful.config import Settings
from earful.model.analyzer import Analyzer
from earful.storage.database import patiently
from earful.storage.rejects import set_aside
from earful.storage.state import read_state
from earful.storage.write import Reading, SourceText, store
from earful.types import DEFAULT_DOMAIN, Reject

log = logging.getLogger(__name__)

IDLE_SECONDS = 0.1


class Worker:
    def __init__(
        self, engine: Engine, settings: Settings, analyzer: Analyzer | None = None
    ) -> None:
        self._engine = engine
        self._settings = settings
        self.analyzer = analyzer or Analyzer(settings.model, settings.device)
        for domain in (DEFAULT_DOMAIN, *map(settings.domain, settings.sources)):
            self.analyzer.config.domain_index(
                domain
            )  # fail now, not at that source's first comment

    def process(self, messages: Sequence[Message]) -> None:
        """On return all of the batch is durable, and the broker may acknowledge it."""
        with self._engine.begin() as connection:
            state = read_state(connection)
            items = [item for message in messages for item in decode(message, state)]
            rejects = [item for item in items if isinstance(item, Reject)]
            set_aside(connection, rejects)
        if rejects:
            log.warning(
                "Set aside %d of %d records. The first: %s",
                len(rejects),
                len(items),
                rejects[0].reason,
            )
        store(self._engine, [item for item in items if not isinstance(item, Reject)], self._read)

    def _read(self, items: list[SourceText]) -> Iterator[Reading]:
        domains = [self._settings.domain(source) for source, _ in items]
        for aspects in self.analyzer.score([text for _, text in items], domains):
            yield Reading(aspects, self.analyzer.version)


def _step(inbox: Inbox, worker: Worker, stop: threading.Event) -> None:
    if not patiently(lambda: inbox.deliver(worker.process), stop):
        stop.wait(IDLE_SECONDS)


def serve_inbox(inbox: Inbox, worker: Worker, stop: threading.Event) -> None:
    while not stop.is_set():
        _step(inbox, worker, stop)


def drain_inbox(inbox: Inbox, worker: Worker, receipt: int) -> None:
    """Works beside any other workers until all that was published up to `receipt` is stored."""
    while patiently(lambda: inbox.holds(receipt)):
        _step(inbox, worker, threading.Event())
