"""The threads that keep a runtime busy during one call."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, Protocol, Self

from earful.model.cores import give_way, is_hurried
from earful.model.tokens import Array, Inputs, Outputs, Tokens

# So that one chunk is tokenised and one decoded while the network reads another.
CHUNKS_AT_ONCE = 3


class Runtime(Protocol):
    device: str

    @property
    def streams(self) -> int: ...

    def batches(self, lengths: Array) -> Iterator[Array]:
        """Which windows to run together."""

    def run(self, batch: Inputs) -> Sequence[Array]:
        """The outputs of a `Network`. Called from up to `streams` threads at once."""


class BatchResult(NamedTuple):
    """One batch: each row's text, each cell's token, and what the network made of them."""

    text: Array
    token: Array
    owned: Array
    can_start: Array
    can_end: Array
    outputs: Outputs


class Streams:
    """Starts threads only when there is work for several. None outlives the call."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._hurried = is_hurried()
        self._for_batches: ThreadPoolExecutor | None = None
        self._for_chunks: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # Batches first, which after Ctrl+C ends the chunks that wait for them.
        for pool in filter(None, (self._for_batches, self._for_chunks)):
            pool.shutdown(cancel_futures=True)

    def each(self, work: Callable[[list[int]], None], chunks: Iterator[list[int]]) -> None:
        """Does `work`, which may call `read`, on a few chunks at a time."""
        first = list(islice(chunks, 2))
        if len(first) == 1:
            work(*first)
        elif first:
            self._for_batches = ThreadPoolExecutor(self._runtime.streams)
            self._for_chunks = ThreadPoolExecutor(CHUNKS_AT_ONCE)
            list(self._for_chunks.map(work, chain(first, chunks)))

    def read(self, tokens: Tokens) -> list[BatchResult]:
        run, batches = partial(self._run, tokens), list(self._runtime.batches(tokens.lengths))
        if len(batches) > 1 and not self._for_batches:
            self._for_batches = ThreadPoolExecutor(self._runtime.streams)
        return list(self._for_batches.map(run, batches) if self._for_batches else map(run, batches))

    def _run(self, tokens: Tokens, windows: Array) -> BatchResult:
        if not self._hurried:
            give_way()
        batch, token, can_start = tokens.batch(windows)
        outputs = Outputs(*self._runtime.run(batch))
        owned = tokens.owned(windows, token.shape[1])
        return BatchResult(tokens.text[windows], token, owned, can_start, batch.can_end, outputs)
