"""Cuts a stream of records into lists that are quick to score and small enough to hold."""

from collections.abc import Iterable, Iterator

from earful.types import Comment, Record, Reject

MOST_ITEMS = 1000
MOST_CHARACTERS = 1_000_000


def in_chunks(items: Iterable[Record | Reject]) -> Iterator[list[Record | Reject]]:
    chunk: list[Record | Reject] = []
    size = 0
    for item in items:
        chunk.append(item)
        size += len(item.text if isinstance(item, Comment) else getattr(item, "payload", ""))
        if len(chunk) == MOST_ITEMS or size >= MOST_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
