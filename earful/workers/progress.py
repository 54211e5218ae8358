"""Times the batches that a worker has in hand, to tell a slow worker from a stuck one."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from earful.broker.messages import Lane


class Progress:
    """May be shared between threads."""

    def __init__(self) -> None:
        self._began: dict[tuple[Lane, int], float] = {}
        self._lock = threading.Lock()
        self._live_ended_at = 0.0

    @contextmanager
    def batch(self, lane: Lane) -> Iterator[None]:
        key = lane, threading.get_ident()
        with self._lock:
            self._began[key] = time.monotonic()
        try:
            yield
        finally:
            with self._lock:
                began = self._began.pop(key)
                if lane == "live":
                    self._credit_bulk(max(began, self._live_ended_at))

    def renew(self, lane: Lane) -> None:
        """Starts the clock again for this thread's batch, of which a part is done."""
        with self._lock:
            self._began[lane, threading.get_ident()] = time.monotonic()

    def _credit_bulk(self, since: float) -> None:
        """Bulk batches pause for live ones, and that time does not count against them."""
        self._live_ended_at = now = time.monotonic()
        for key, began in self._began.items():
            if key[0] == "bulk":
                self._began[key] += now - max(since, began)

    def stalled_for(self) -> float:
        """The age in seconds of the oldest batch in hand."""
        with self._lock:
            now = time.monotonic()
            return now - min(self._began.values(), default=now)
