"""Brings history to the live model: all of it on request, and the latest days unasked."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from functools import partial

from sqlalchemy import Engine

from earful.config import Settings
from earful.errors import EarfulError, Outage, Stopped
from earful.learning.live_model import LiveModel
from earful.storage.admin.workers import live_workers
from earful.storage.database import retry
from earful.storage.learning.models import live_version
from earful.storage.learning.rescoring import (
    OutdatedComment,
    backlog,
    inbox_is_late,
    stale_comments,
    store_readings,
)
from earful.storage.queries.filters import Filter, day_of, midnight
from earful.storage.queries.model_versions import readers
from earful.storage.state import read_state
from earful.storage.write.store import ScoredText, SourceText

log = logging.getLogger(__name__)

BATCH = 1000
# A worker that has not switched yet may store comments behind a pass.
PASSES = 3
# Workers are behind when a live comment has waited this many seconds.
LATE = 2.0
# A batch gives way for this many seconds at most, so that a feed that never rests cannot stop it.
GIVE_WAY = 30
# Alerts do nearly as well on these as on four weeks, and they cover a week and the week before.
RECENT_DAYS = 15


class Rescorer(ExitStack):
    def __init__(
        self, engine: Engine, settings: Settings, model: LiveModel, stop: threading.Event
    ) -> None:
        super().__init__()
        self._engine, self._model, self._stop = engine, model, stop
        self._kafka = None
        if settings.kafka_servers:
            from earful.broker.kafka import Kafka

            with suppress(Outage):  # no live comment is then waiting for a worker
                self._kafka = self.enter_context(Kafka(engine, settings))

    def _version(self) -> str:
        retry(self._model.refresh, self._stop)
        if self._model.problem:
            raise EarfulError(self._model.problem)
        return self._model.analyzer.version

    def workers_are_behind(self) -> bool:
        with self._engine.connect() as connection:
            if not live_workers(connection):
                return False
            if not self._kafka:
                return inbox_is_late(connection, LATE)
        try:
            return self._kafka.live_is_late(LATE)
        except Outage:
            self._kafka = None  # each look would take as long as a time-out
            return False

    def _next(
        self, chosen: Filter, version: str, after: OutdatedComment | None
    ) -> list[OutdatedComment]:
        for _ in range(GIVE_WAY):
            if not self.workers_are_behind() or self._stop.wait(1):
                break
        if self._stop.is_set():
            raise Stopped
        with self._engine.begin() as connection:
            return stale_comments(connection, chosen, version, after, BATCH)

    def _store(self, batch: list[OutdatedComment], readings: dict[SourceText, ScoredText]) -> int:
        with self._engine.begin() as connection:
            return store_readings(connection, batch, readings)

    def _pass(self, chosen: Filter, version: str) -> Iterator[int]:
        """Ends early if another model goes live. One batch is stored while the next is scored."""
        after: OutdatedComment | None = None
        storing: Future[int] | None = None
        with ThreadPoolExecutor(1) as pool:
            try:
                while self._version() == version and (
                    batch := retry(partial(self._next, chosen, version, after), self._stop)
                ):
                    items = list(dict.fromkeys((item.source, item.text) for item in batch))
                    readings = dict(zip(items, self._model.read(items), strict=True))
                    if storing:
                        yield storing.result()
                    store = partial(self._store, batch, readings)
                    storing, after = pool.submit(retry, store, self._stop), batch[-1]
                if storing:
                    yield storing.result()
            except (KeyboardInterrupt, SystemExit):
                self._stop.set()  # or an outage would hold up the pool, and so the exit
                raise

    def run(self, chosen: Filter) -> Iterator[int]:
        """Yields how many comments each batch brought over. What is yielded is durable."""
        passes = 0
        while passes < PASSES:
            version, found = self._version(), False
            for stored in self._pass(chosen, version):
                found = True
                yield stored
            if self._model.analyzer.version != version:
                passes = 0
            elif found:
                passes += 1
            else:
                return


def gone_live(version: str, settings: Settings) -> str:
    """What a command says once it has switched the model."""
    said = f"Model {version} is live. `earful rescore` brings all history to it."
    if settings.alerts.enabled:
        said += (
            f"\nThe last {RECENT_DAYS} days follow by themselves "
            "while `earful run` or `earful scheduler` is up."
        )
    return said


def catch_up(engine: Engine, settings: Settings, stop: threading.Event) -> None:
    """Rescores the days that alerts compare with. Loads no model unless there is work."""
    with engine.connect() as connection:
        zone, version = read_state(connection).zone, live_version(connection)
        first = day_of(datetime.now(UTC), zone) - timedelta(RECENT_DAYS)
        recent = Filter(since=midnight(first, zone))
        models = {read.model for read in readers(connection, recent, "year")}
        if not (version and models - {version, None}):
            return
        if not (stale := backlog(connection, recent, version).stale):
            return
    with Rescorer(engine, settings, LiveModel(engine, settings), stop) as rescorer:
        log.info("Rescoring %d comments of the last %d days with %s.", stale, RECENT_DAYS, version)
        done = sum(rescorer.run(recent))
    log.info("Rescored %d comments of the last %d days, for alerts.", done, RECENT_DAYS)
