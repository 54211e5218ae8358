"""Sends the records of an import a chunk at a time, and finds out what became of them."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from sqlalchemy import Engine

from earful.broker.messages import BATCHES_AT_ONCE
from earful.errors import Stopped
from earful.storage.database import retry
from earful.storage.write.imports import (
    Import,
    StoredComment,
    count_additions,
    note_additions,
    stored_comments,
)
from earful.storage.write.plan import Arrivals, make_plan
from earful.storage.write.rejects import set_aside
from earful.tasks.sending import InboxSender, Sender
from earful.tasks.tally import Tally
from earful.types import Comment, Record, Reject


class _Outcome(NamedTuple):
    new: int
    changed: int
    erased: int
    not_scored: int


def import_chunks(
    engine: Engine,
    send: Sender,
    begun: Import,
    chunks: Iterable[list[Record | Reject]],
    chunk_done: Callable[[], object],
    stop: threading.Event,
) -> Tally:
    """A few chunks at a time, so that the inbox stays short. `stop` is the sender's."""
    tally = Tally(begun.id)
    # Each chunk that is being sent, with its ids. None stands for a deletion.
    under_way: deque[tuple[Future[_Outcome], set[str | None]]] = deque()

    def wait(left: int) -> None:
        while len(under_way) > left:
            outcome = under_way.popleft()[0].result()
            tally.new += outcome.new
            tally.changed += outcome.changed
            tally.erased += outcome.erased
            tally.not_scored += outcome.not_scored
            chunk_done()

    with ThreadPoolExecutor(BATCHES_AT_ONCE) as pool:
        try:
            for chunk in chunks:
                if stop.is_set():
                    raise Stopped
                records = [item for item in chunk if not isinstance(item, Reject)]
                rejects = [item for item in chunk if isinstance(item, Reject)]
                tally.count_read(records, rejects)
                ids = {item.id if isinstance(item, Comment) else None for item in records}
                # A chunk's outcome can be told only if none beside it touches the same comments.
                entangled = any(None in theirs or ids & theirs for _, theirs in under_way)
                wait(0 if entangled or None in ids else BATCHES_AT_ONCE - 1)
                sending = _Chunk(engine, begun.id, records, rejects, stop)
                under_way.append((pool.submit(sending.send, send), ids))
            wait(0)
        except BaseException:
            stop.set()
            raise
    return tally


class _Chunk:
    def __init__(
        self,
        engine: Engine,
        import_id: int,
        records: list[Record],
        rejects: list[Reject],
        stop: threading.Event,
    ) -> None:
        self._engine, self._import_id, self._stop = engine, import_id, stop
        self._records, self._rejects = records, rejects
        self._source = records[0].source if records else ""
        self._ids = {record.id for record in records if isinstance(record, Comment)}

    def send(self, send: Sender) -> _Outcome:
        before = retry(self._prepare, self._stop)
        # Nobody waits for Kafka's workers, so there the outcome has to be worked out beforehand.
        foreseen = None if isinstance(send, InboxSender) else retry(self._foresee, self._stop)
        send(self._records)
        return retry(partial(self._conclude, before, foreseen), self._stop)

    def _prepare(self) -> dict[str, StoredComment]:
        with self._engine.begin() as connection:
            set_aside(connection, self._rejects)
            before = stored_comments(connection, self._source, self._ids)
            if absent := list(self._ids - before.keys()):
                note_additions(connection, self._import_id, self._source, absent)
        return before

    def _foresee(self) -> _Outcome:
        with self._engine.connect() as connection:
            plan = make_plan(connection, Arrivals(self._records))
        erased = sum(id in self._ids for _, id in plan.buried)
        return _Outcome(len(plan.new), len(plan.edited) + len(plan.amended), erased, 0)

    def _conclude(self, before: dict[str, StoredComment], outcome: _Outcome | None) -> _Outcome:
        with self._engine.begin() as connection:
            if outcome is None:
                after = stored_comments(connection, self._source, self._ids)
                differing = {id: now for id, now in after.items() if now != before.get(id)}
                new = len(after.keys() - before.keys())
                unscored = sum(not now.scored for now in differing.values())
                outcome = _Outcome(new, len(differing) - new, len(self._ids) - len(after), unscored)
            count_additions(connection, self._import_id, outcome.new)
        return outcome
