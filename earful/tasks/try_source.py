"""Tries a source out, with no database and no broker."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC

from earful.errors import BadRecord, EarfulError
from earful.ingest.connector import Feed
from earful.ingest.registry import Source
from earful.types import Comment, parse_record
from earful.workers.delivery import with_source


class _TrialFeed(Feed):
    def __init__(self, source: Source, tell: Callable[[str], None]) -> None:
        super().__init__(source.name)
        self._source, self._tell = source, tell

    def notice(self, message: str) -> None:
        self._tell(self._source.describe(message))


def try_source(
    source: Source, most: int, seconds: float, tell: Callable[[str], None]
) -> list[Comment]:
    """Up to `most` comments, or those that came in time. The first failure is raised."""
    feed = _TrialFeed(source, tell)
    comments: dict[str, Comment] = {}
    outcome: queue.Queue[Exception | None] = queue.Queue()
    answered = threading.Event()

    def gather() -> None:
        with closing(source.connect(feed)) as connector:
            for batch in connector.sample():
                answered.set()
                for item in batch.items:
                    try:
                        record = parse_record(with_source(source, item), UTC)
                    except BadRecord as error:
                        feed.notice(f"Skipped a record: {error}.")
                        continue
                    if isinstance(record, Comment):
                        comments[record.id] = record
                if len(comments) >= most or time.monotonic() > deadline:
                    return

    def run() -> None:
        try:
            gather()
        except Exception as error:
            outcome.put(error)
        else:
            outcome.put(None)

    deadline = time.monotonic() + seconds
    threading.Thread(target=run, daemon=True).start()
    try:
        if error := outcome.get(timeout=seconds):
            raise EarfulError(source.describe(error))
    except queue.Empty:
        if not answered.is_set():
            raise EarfulError(
                f"No answer came in {seconds:g} seconds. Check the network."
            ) from None
    return list(comments.values())[:most]
