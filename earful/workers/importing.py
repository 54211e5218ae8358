"""Takes a file through the pipeline, and tallies what became of its rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy import Engine

from earful.broker.inbox import Inbox
from earful.broker.messages import Message, decode
from earful.broker.publisher import Publisher
from earful.config import Settings
from earful.ingest.chunks import in_chunks
from earful.model.language import may_be_english
from earful.storage.database import patiently
from earful.storage.plan import Arrivals, Plan, make_plan
from earful.storage.rejects import KeptReject, set_aside
from earful.storage.state import read_state
from earful.types import Comment, Deletion, Record, Reject
from earful.workers.score import Worker, drain_inbox

REJECTS_SHOWN = 10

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


def sender(engine: Engine, settings: Settings, publisher: Publisher) -> Sender:
    """On one machine it returns when the records are stored, and on Kafka when acknowledged."""
    if not isinstance(publisher, Inbox):
        return lambda records: patiently(partial(publisher.publish, records, "bulk"))
    inbox, worker = publisher, Worker(engine, settings)
    return lambda records: drain_inbox(
        inbox, worker, patiently(partial(inbox.publish, records, "bulk"))
    )


def import_records(
    engine: Engine,
    send: Sender,
    items: Iterable[Record | Reject],
    progress: Callable[[int], object],
) -> Tally:
    """A chunk at a time, so that the inbox stays short."""
    tally = Tally()
    for chunk in in_chunks(items):
        records = [item for item in chunk if not isinstance(item, Reject)]
        rejects = [item for item in chunk if isinstance(item, Reject)]

        plan = patiently(partial(_preview, engine, records, rejects))
        send(records)

        tally.read += len(chunk)
        tally.new += len(plan.new)
        tally.changed += len(plan.edited) + len(plan.amended)
        tally.deletions += sum(isinstance(record, Deletion) for record in records)
        tally.not_scored += sum(not may_be_english(v.text or "") for v in plan.new + plan.edited)
        texts = {(c.id, c.revised_at, c.text) for c in records if isinstance(c, Comment)}
        tally.clashing += len(texts) - len({text[:2] for text in texts})
        tally.rejected += len(rejects)
        tally.first_rejects = (tally.first_rejects + rejects)[:REJECTS_SHOWN]
        progress(len(chunk))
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
