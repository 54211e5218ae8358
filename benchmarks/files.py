"""Reading a large CSV file into records, with ids and without: rate and peak memory.

python -m benchmarks.files [ROWS]
"""

import csv
import resource
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

from earful.ingest.files.options import FileOptions
from earful.ingest.files.reader import open_comments
from earful.ingest.files.rows import Stamp
from earful.ingest.sample import SAMPLE
from earful.model.labels import read_texts
from earful.types import Comment


def write(path: Path, rows: int, id_column: str, spelling: str) -> None:
    random, texts, start = Random(1), read_texts(SAMPLE), datetime(2026, 3, 1, tzinfo=UTC)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([id_column, "date", "author", "rating", "review"])
        for number in range(rows):
            date = (start + timedelta(seconds=30 * number)).strftime(spelling)
            writer.writerow(
                [number, date, f"user{number}", random.randint(1, 5), random.choice(texts)]
            )


def main(rows: int) -> None:
    for name, id_column, spelling in (
        ("ids, ISO dates", "id", "%Y-%m-%d %H:%M:%S"),
        ("no ids, day-first dates", "row", "%d/%m/%Y %H:%M"),
    ):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "reviews.csv")
            write(path, rows, id_column, spelling)
            start = time.perf_counter()
            with open_comments(str(path), FileOptions()) as file:
                stamp = Stamp("s", revised_at=datetime.now(UTC))
                assert sum(isinstance(item, Comment) for item in file.records(stamp)) == rows
            rate = rows / (time.perf_counter() - start)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        print(f"{rows:,} rows, {name}: {rate:,.0f} rows/s, peak so far {peak:.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
