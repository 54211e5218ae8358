"""The message format: a record, or an array of records, in JSON."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, get_args

import msgspec
from msgspec.structs import replace

from earful.broker.metrics import PUBLISHED
from earful.errors import BadRecord
from earful.storage.state import State
from earful.types import Record, Reject, hash_author, parse_record, private_json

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

_AUTHOR = re.compile(r'("author"\s*:\s*)"((?:[^"\\]|\\.)*)"?')


class Message(NamedTuple):
    origin: str
    payload: bytes
    # Seconds since 1970.
    published_at: float | None = None
    lane: Lane = "live"


def _private(record: Record, key: bytes) -> Record:
    return replace(record, author=hash_author(record.author, key)) if record.author else record


def _payload(parts: list[bytes]) -> bytes:
    PUBLISHED.inc(len(parts))
    return b"[" + b",".join(parts) + b"]"


def encode(records: Iterable[Record], state: State) -> Iterator[bytes]:
    """The payloads that carry `records`. Authors are hashed before they leave."""
    parts: list[bytes] = []
    size = 0
    for record in records:
        parts.append(msgspec.json.encode(_private(record, state.author_key)))
        size += len(parts[-1])
        if len(parts) == MOST_RECORDS or size >= MOST_BYTES:
            yield _payload(parts)
            parts, size = [], 0
    if parts:
        yield _payload(parts)


def decode(message: Message, state: State) -> Iterator[Record | Reject]:
    """Each record on its own merits: a bad one does not take its neighbours with it."""
    try:
        # Faster parsers refuse a lone surrogate, which a post cut short often ends in.
        content = json.loads(message.payload)
    except (ValueError, RecursionError) as error:
        payload = _AUTHOR.sub(
            lambda found: f'{found[1]}"{hash_author(found[2], state.author_key)}"',
            message.payload.decode(errors="replace"),
        )
        yield Reject(message.origin, f"not JSON: {error}", payload)
        return
    for fields in content if isinstance(content, list) else [content]:
        try:
            yield _private(parse_record(fields, state.zone), state.author_key)
        except BadRecord as error:
            yield Reject(message.origin, str(error), private_json(fields, state.author_key))
