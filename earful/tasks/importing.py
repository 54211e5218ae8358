"""Takes a file through the pipeline, and tallies what became of its rows."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy import Engine

from earful.broker.inbox import Inbox
from earful.broker.messages import BATCHES_AT_ONCE, GATHER_SECONDS, Message, decode
from earful.broker.publisher import Publisher
from earful.config import Settings
from earful.errors import Stopped
from earful.ingest.chunks import in_chunks
from earful.model.language import may_be_english
from earful.storage.admin.workers import live_workers
from earful.storage.database import retry
from earful.storage.state import read_state
from earful.storage.write.plan import Arrivals, Plan, make_plan
from earful.storage.write.rejects import KeptReject, set_aside
from earful.types import Comment, Deletion, Record, Reject
from earful.workers.score import Worker, drain_inbox

REJECTS_SHOWN = 10
# An import leaves the work to a running worker, unless that stores nothing for this long.
PATIENCE_SECONDS = 5

Sender = Callable[[list[Record]], object]


@dataclass
class Tally:
    read: int = 0
    new: int = 0
    changed: int = 0
    deletions: int = 0
    not_scored: int = 0
    rejected: int = 0
    # Rows with the id and the revision of a nearby row, but another text.
    clashing: int = 0
    first_rejects: list[Reject] = field(default_factory=list)

    @property
    def known(self) -> int:
        return self.read - self.new - self.changed - self.deletions - self.rejected

    def add(self, records: list[Record], rejects: list[Reject], plan: Plan) -> None:
        self.read += len(records) + len(rejects)
        self.new += len(plan.new)
        self.changed += len(plan.edited) + len(plan.amended)
        self.deletions += sum(isinstance(record, Deletion) for record in records)
        self.not_scored += sum(not may_be_english(v.text or "") for v in plan.new + plan.edited)
        texts = {(c.id, c.revised_at, c.text) for c in records if isinstance(c, Comment)}
        self.clashing += len(texts) - len({text[:2] for text in texts})
        self.rejected += len(rejects)
        self.first_rejects = (self.first_rejects + rejects)[:REJECTS_SHOWN]


class _ThroughInbox:
    def __init__(
        self, engine: Engine, settings: Settings, inbox: Inbox, stop: threading.Event
    ) -> None:
        self._engine, self._inbox, self._stop = engine, inbox, stop
        self._worker = Worker(engine, settings)
        self._patient = True

    def __call__(self, records: list[Record]) -> None:
        receipt = retry(partial(self._inbox.publish, records, "bulk"), self._stop)
        retry(partial(self._leave_to_others, receipt), self._stop)
        drain_inbox(self._inbox, self._worker, receipt, self._stop)

    def _leave_to_others(self, receipt: list[int]) -> None:
        """A worker puts live comments first, which it cannot do if this process takes its cores."""
        with self._engine.connect() as connection:
            if not live_workers(connection):
                return
        last, since = None, time.monotonic()
        while self._patient and self._inbox.holds(receipt):
            if (fronts := self._inbox.fronts()) != last:
                last, since = fronts, time.monotonic()
            elif time.monotonic() - since > PATIENCE_SECONDS:
                self._patient = False
            if self._stop.wait(GATHER_SECONDS):
                raise Stopped


def sender(
    engine: Engine, settings: Settings, publisher: Publisher, stop: threading.Event | None = None
) -> Sender:
    """On one machine it returns when the records are stored, and on Kafka when acknowledged."""
    if isinstance(publisher, Inbox):
        return _ThroughInbox(engine, settings, publisher, stop or threading.Event())
    return lambda records: retry(partial(publisher.publish, records, "bulk"), stop)


class _UnderWay:
    """The chunks that are being sent, each with its ids."""

    def __init__(self, progress: Callable[[int], object]) -> None:
        self._progress = progress
        self._chunks: deque[tuple[Future[object], set[str | None], int]] = deque()

    def add(self, sending: Future[object], ids: set[str | None], rows: int) -> None:
        self._chunks.append((sending, ids, rows))

    def bear_on(self, ids: set[str | None]) -> bool:
        """Whether they may change what these ids will do. None stands for a deletion."""
        return any(None in theirs or ids & theirs for _, theirs, _ in self._chunks)

    def wait(self, left: int = 0) -> None:
        while len(self._chunks) > left:
            sending, _, rows = self._chunks.popleft()
            sending.result()
            self._progress(rows)


def import_records(
    engine: Engine,
    send: Sender,
    items: Iterable[Record | Reject],
    progress: Callable[[int], object],
    stop: threading.Event,
) -> Tally:
    """A few chunks at a time, so that the inbox stays short. `stop` is the sender's."""
    tally, under_way = Tally(), _UnderWay(progress)
    with ThreadPoolExecutor(BATCHES_AT_ONCE) as pool:
        try:
            for chunk in in_chunks(items):
                records = [item for item in chunk if not isinstance(item, Reject)]
                rejects = [item for item in chunk if isinstance(item, Reject)]
                ids = {item.id if isinstance(item, Comment) else None for item in records}
                if under_way.bear_on(ids):
                    under_way.wait()
                plan = retry(partial(_preview, engine, records, rejects))
                tally.add(records, rejects, plan)
                under_way.wait(BATCHES_AT_ONCE - 1)
                under_way.add(pool.submit(send, records), ids, len(chunk))
            under_way.wait()
        except BaseException:
            stop.set()
            raise
    return tally


def _preview(engine: Engine, records: list[Record], rejects: list[Reject]) -> Plan:
    """What the records will change. Asked beforehand, since any worker may store them."""
    with engine.begin() as connection:
        set_aside(connection, rejects)
        return make_plan(connection, Arrivals(records))


def retry_rejects(
    engine: Engine, send: Sender, rejects: Iterable[KeptReject]
) -> tuple[list[int], int]:
    """Sends on those that are valid by now. Returns their ids, and the number of the others."""
    with engine.connect() as connection:
        state = read_state(connection)
    accepted, refused = [], 0
    for reject in rejects:
        items = list(decode(Message(reject.origin, reject.payload.encode()), state))
        records = [item for item in items if not isinstance(item, Reject)]
        if records and len(records) == len(items):
            send(records)
            accepted.append(reject.id)
        else:
            refused += 1
    return accepted, refused
