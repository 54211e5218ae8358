"""The message format: a record, or an array of records, in JSON."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, get_args

import msgspec
from msgspec.structs import astuple, replace

from earful.authors import hash_author
from earful.batching import batches
from earful.broker.metrics import PUBLISHED
from earful.errors import BadRecord
from earful.raw_json import load_json, with_authors_hashed
from earful.storage.database import first_line
from earful.storage.state import State
from earful.storage.write.versions import StampedComment
from earful.types import Comment, Record, Reject, parse_record, private_json

# Workers serve the live lane first, so that history never holds up the present.
Lane = Literal["live", "bulk"]
LANES: tuple[Lane, ...] = get_args(Lane)

MOST_RECORDS = 250
# Closed at this size, a message stays under a broker's usual megabyte with its last record too.
MOST_BYTES = 100_000
# A batch is closed at this size, since a rebalance or a SIGTERM may be waiting for it to end.
BATCH_BYTES = {"cpu": 150_000, "cuda": 2_400_000}
# In each lane, so that one batch is written while the next is scored.
BATCHES_AT_ONCE = 2
# A worker lets messages gather this long, since small batches cost more for each comment.
GATHER_SECONDS = 0.1
# A producer may give a message any time. One outside the years 2001 to 2198 is taken as unknown.
SANE_TIMES = 1e9, 7.2e9


class Message(NamedTuple):
    origin: str
    payload: bytes
    # Seconds since 1970.
    published_at: float | None = None
    lane: Lane = "live"
    # Its offset, or its id in the inbox. It orders messages that were published at one time.
    number: int = 0


def _private(record: Record, key: bytes) -> Record:
    return replace(record, author=hash_author(record.author, key)) if record.author else record


def encode(records: Iterable[Record], state: State) -> Iterator[bytes]:
    """The payloads that carry `records`. Authors are hashed before they leave."""
    parts = (msgspec.json.encode(_private(record, state.author_key)) for record in records)
    for batch in batches(parts, len, MOST_BYTES, MOST_RECORDS):
        PUBLISHED.inc(len(batch))
        yield b"[" + b",".join(batch) + b"]"


def reason_for(error: Exception) -> str:
    """Why a record is set aside."""
    if isinstance(error, BadRecord):
        return str(error)
    return f"it raised {type(getattr(error, 'orig', error)).__name__}: {first_line(error)[:200]}"


def _stamped(record: Record, message: Message, index: int) -> Record:
    """Gives a comment without `revised_at` its message's time, which a replay keeps."""
    if not isinstance(record, Comment) or record.revised_at or message.published_at is None:
        return record
    seconds = message.published_at if SANE_TIMES[0] < message.published_at < SANE_TIMES[1] else 0
    return StampedComment(*astuple(record), stamp=(round(seconds * 1e6), message.number, index))


def decode(message: Message, state: State) -> Iterator[Record | Reject]:
    """Each record on its own merits: a bad one does not take its neighbours with it."""
    try:
        content = load_json(message.payload)
    except Exception as error:
        payload = with_authors_hashed(message.payload, state.author_key)
        yield Reject(message.origin, f"not JSON: {error}", payload)
        return
    for index, fields in enumerate(content if isinstance(content, list) else [content]):
        try:
            record = _private(parse_record(fields, state.zone), state.author_key)
            yield _stamped(record, message, index)
        except Exception as error:
            yield Reject(message.origin, reason_for(error), _kept(fields, message, state))


def _kept(fields: object, message: Message, state: State) -> str:
    """The refused record, or its whole message if the record cannot be written out."""
    try:
        return private_json(fields, state.author_key)
    except Exception:
        return with_authors_hashed(message.payload, state.author_key)
