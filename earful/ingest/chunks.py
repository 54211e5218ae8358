"""Cuts a stream of records into lists that are quick to score and small enough to hold."""

from collections.abc import Iterable, Iterator

from earful.batching import batches
from earful.types import Comment, Record, Reject

MOST_ITEMS = 1000
MOST_CHARACTERS = 1_000_000


def _characters(item: Record | Reject) -> int:
    return len(item.text if isinstance(item, Comment) else getattr(item, "payload", ""))


def in_chunks(items: Iterable[Record | Reject]) -> Iterator[list[Record | Reject]]:
    return batches(items, _characters, MOST_CHARACTERS, MOST_ITEMS)
