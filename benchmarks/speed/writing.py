"""The write path, without a model, into a database and into one ten times as large."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from pathlib import Path
from uuid import uuid4

from sqlalchemy import Engine, text

from benchmarks.pipeline import comments
from benchmarks.speed.bench import Bench, made_once, seconds
from benchmarks.year import fill
from earful.config import Settings
from earful.storage.database import open_database
from earful.types import Comment
from tests.support.database import put

BATCH = 1000


def _filled(size: int) -> Callable[[Path], None]:
    def make(folder: Path) -> None:
        with open_database(Settings(home=str(folder))) as engine:
            fill(engine, size)

    return make


def large(bench: Bench) -> Path:
    size = bench.size(5_000_000, 200_000)
    return made_once(f"comments-{size}", _filled(size))


def _arriving(total: int, ids: Iterator[str]) -> list[Comment]:
    records, now = list(comments(total, "source0")), datetime.now(UTC)
    for at, (record, id) in enumerate(zip(records, ids, strict=False)):
        record.id, record.created_at = id, now + timedelta(seconds=at / 100)
    return records


def _scattered() -> Iterator[str]:
    """Spread among the stored ones, as a hash is: the worst case for an index."""
    while True:
        yield str(uuid4().int)[1:19]


def measure(bench: Bench) -> None:
    few, stored = bench.size(20_000, 1000), bench.size(500_000, 20_000)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        small = stack.enter_context(open_database(Settings(home=folder)))
        fill(small, stored)
        big = stack.enter_context(open_database(Settings(home=str(large(bench)))))

        def rates(ids: Iterator[str], total: int) -> list[float]:
            """By turns, so that the machine's moods touch both alike."""
            records, taken = iter(_arriving(total, ids)), dict[Engine, float]()
            while batch := list(islice(records, BATCH)):
                for engine in (small, big):
                    spent = seconds(lambda e=engine, b=batch: put(e, *b))
                    taken[engine] = taken.get(engine, 0) + spent
            return [total / spent for spent in taken.values()]

        def compare(name: str, ids: Iterator[str], total: int) -> None:
            for engine in (small, big):
                with engine.begin() as connection:
                    connection.execute(text("CHECKPOINT"))
            first, later = rates(ids, total)
            verdict = bench.judge(f"Writing with ids {name}", later >= 0.8 * first, "80%")
            bench.row(name, f"{first:,.0f}/s", f"{later:,.0f}/s", f"{later / first:.0%}", verdict)

        rates(_scattered(), few // 2)  # a server that has just started has nothing in memory
        bench.table(
            "writing", "ids", f"at {stored:,} stored", f"at {10 * stored:,}", "share", "floor"
        )
        rising = map(str, count(int(datetime.now(UTC).timestamp()) * 10**8))
        compare("rising, as a feed's", rising, few)
        # After a checkpoint each index page is logged whole, once, which swamps a short run.
        compare("scattered, as hashes", _scattered(), 10 * few)
