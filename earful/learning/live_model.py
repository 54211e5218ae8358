"""The model that a worker scores with, which follows the database's live one."""

import logging
import math
import threading
import time
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, Engine

from earful.config import Settings
from earful.errors import EarfulError
from earful.learning import registry
from earful.model.analyzer import Analyzer
from earful.storage.learning.models import lineage, live_version
from earful.storage.write.store import ScoredText, SourceText

log = logging.getLogger(__name__)

RETRY_SECONDS = 60


class LiveModel:
    """May be shared between threads. Given an `analyzer`, it keeps that until the next change."""

    analyzer: Analyzer

    def __init__(
        self, engine: Engine, settings: Settings, analyzer: Analyzer | None = None
    ) -> None:
        self._engine = engine
        self._settings = settings
        self._switching = threading.Lock()
        # Why `analyzer` is not the live model, if it is not.
        self.problem: str | None = None
        self._retry_at = math.inf
        with engine.begin() as connection:
            registry.settle(connection, settings)
        with engine.connect() as connection:
            self._wanted, *earlier = lineage(connection)
            self._loaded = self._wanted
            if analyzer:
                self.analyzer = analyzer
            else:
                self._start(connection, earlier)

    def refresh(self) -> None:
        """Switches if another model went live. While none did, it costs one small query."""
        with self._switching, self._engine.connect() as connection:
            live = live_version(connection) or self._wanted
            if live == self._wanted and time.monotonic() < self._retry_at:
                return
            if live != self._loaded and (reason := self._load(connection, live)):
                self._fall_short(live, reason)
            else:
                self.problem, self._retry_at = None, math.inf
                log.info("Scoring with model %s from now on.", live)
            self._wanted = live

    def read(self, items: Sequence[SourceText]) -> Iterator[ScoredText]:
        """A reading for each source and text, all by one model."""
        analyzer = self.analyzer
        sources = [source for source, _ in items]
        domains = [self._settings.domain(source) for source in sources]
        for found in analyzer.read([text for _, text in items], domains, source=sources):
            aspects, points = (found.aspects, found.points) if found else (None, None)
            yield ScoredText(aspects, analyzer.version, points)

    def _start(self, connection: Connection, earlier: list[str]) -> None:
        """With no old model to keep, it takes the latest one that loads."""
        if reason := self._load(connection, self._wanted):
            if all(self._load(connection, version) for version in earlier):
                raise EarfulError(reason)
            self._fall_short(self._wanted, reason)

    def _load(self, connection: Connection, version: str) -> str | None:
        """Returns why not, if it cannot."""
        try:
            model = registry.find(connection, version)
            with registry.unpacked(connection, self._settings, model) as folder:
                self.analyzer = registry.load(folder, self._settings)
        except (EarfulError, OSError, MemoryError) as error:
            return str(error) or "Out of memory."
        self._loaded = version
        return None

    def _fall_short(self, live: str, reason: str) -> None:
        problem = f"Cannot load the live model, {live}, so {self._loaded} is used. {reason}"
        if problem != self.problem:
            log.warning("%s", problem)
        self.problem, self._retry_at = problem, time.monotonic() + RETRY_SECONDS
