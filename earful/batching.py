"""Cuts a stream into lists of bounded size."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def batches(
    items: Iterable[T], size_of: Callable[[T], int], most_size: int, most_items: int | None = None
) -> Iterator[list[T]]:
    """Closes a list once it reaches either limit, so its last item may take it past `most_size`."""
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= most_size or len(batch) == most_items:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
