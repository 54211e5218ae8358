"""Reading large files into records, the check beforehand included: rate and peak memory.

python -m benchmarks.files [ROWS]

Each file is read in a process of its own, and the rate is per second of that process's CPU time.
"""

import csv
import json
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context
from pathlib import Path
from random import Random

from earful.batching import batches
from earful.ingest.files.options import FileOptions
from earful.ingest.files.reader import open_comments
from earful.ingest.files.rows import Stamp
from earful.ingest.sample import SAMPLE
from earful.model.labels import read_texts
from earful.types import Comment

ISO, DAY_FIRST = "%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M"
CASES = (
    ("CSV, ids, ISO dates", "csv", "id", ISO),
    ("CSV, no ids, day-first dates", "csv", "row", DAY_FIRST),
    ("JSON Lines, ids, ISO dates", "jsonl", "id", ISO),
    ("Parquet, ids, ISO dates", "parquet", "id", ISO),
)
ROW_GROUP = 100_000


def reviews(count: int, id_column: str, spelling: str) -> Iterator[dict[str, object]]:
    random, texts, start = Random(1), read_texts(SAMPLE), datetime(2026, 3, 1, tzinfo=UTC)
    for number in range(count):
        yield {
            id_column: number,
            "date": (start + timedelta(seconds=30 * number)).strftime(spelling),
            "author": f"user{number}",
            "rating": random.randint(1, 5),
            "review": random.choice(texts),
        }


def write(path: Path, count: int, id_column: str, spelling: str) -> None:
    rows, first = reviews(count, id_column, spelling), next(reviews(1, id_column, spelling))
    if path.suffix == ".parquet":
        import pyarrow
        from pyarrow import parquet

        with parquet.ParquetWriter(path, pyarrow.Table.from_pylist([first]).schema) as writer:
            for group in batches(rows, lambda _: 1, ROW_GROUP):
                writer.write_table(pyarrow.Table.from_pylist(group))
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerow(first)
            csv.writer(file).writerows(row.values() for row in rows)
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)


def read(path: Path, count: int) -> tuple[float, float]:
    """Rows a second, and the peak in megabytes."""
    start = time.process_time()
    with open_comments(str(path), FileOptions()) as file:
        stamp = Stamp("s", revised_at=datetime.now(UTC))
        assert sum(isinstance(item, Comment) for item in file.records(stamp)) == count
    rate = count / (time.process_time() - start)
    return rate, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def main(count: int) -> None:
    for name, ending, id_column, spelling in CASES:
        with (
            tempfile.TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
        ):
            path = Path(folder, f"reviews.{ending}")
            pool.submit(write, path, count, id_column, spelling).result()
            rate, peak = pool.submit(read, path, count).result()
        print(f"{count:,} rows, {name}: {rate:,.0f} rows/s, peak {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
