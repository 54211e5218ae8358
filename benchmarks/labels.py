"""The review queue, saving and importing labels, and what labels add to the write path.

python -m benchmarks.labels FOLDER [COMMENTS]

The database in FOLDER is filled on the first run and kept for the next.
"""

import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from uuid import uuid4

import psutil
from sqlalchemy import Engine, text

from benchmarks.pipeline import comments
from earful.config import Settings
from earful.ingest.sample import SAMPLE
from earful.insights.review import review_queue
from earful.model.labels import read_texts
from earful.storage.database import open_database
from earful.storage.learning.labels import label_comment, save_labels
from earful.storage.queries.counts import snapshot, source_names
from earful.storage.write.label_overrides import labels_on
from earful.storage.write.versions import version_of
from earful.types import Aspect, Comment, Label
from tests.support.database import put

LABELS, BATCH, RUNS = 10_000, 1000, 7
SOURCES = {"small": "n % 101 = 0", "middling": "n % 97 = 0", "large": "true"}

# A text is two of the sample's. The queue reads no totals of aspects, so none is kept.
FILL = f"""
    INSERT INTO earful.comments (source, id, text, created_at, dated, earliest, digest, scored,
        model_version)
    SELECT CASE {" ".join(f"WHEN {test} THEN '{name}'" for name, test in SOURCES.items())} END,
        lpad(n::text, 9, '0'), (texts->>(n % :size)) || ' ' || (texts->>(n / 7 % :size)),
        now(), true, now(), md5(n::text), true, ''
    FROM generate_series(1, :count) AS n, to_jsonb(:texts) AS texts;
    ALTER TABLE earful.aspects DISABLE TRIGGER USER;
    INSERT INTO earful.aspects
    SELECT source, id, 0, 3, NULL, created_at, 'topic', left(text, 3), 'positive',
        random(), false, ''
    FROM earful.comments WHERE id::int % 3 > 0;
    ALTER TABLE earful.aspects ENABLE TRIGGER USER;
    ANALYZE
"""


def milliseconds(engine: Engine, work: Callable[[], object], runs: int) -> float:
    """The mean CPU time of this process and of the server's, through the pool's one connection."""
    with engine.begin() as connection:
        connection.execute(text("SET max_parallel_workers_per_gather = 0"))
        server = psutil.Process(connection.scalar(text("SELECT pg_backend_pid()")))
    started = time.process_time() + sum(server.cpu_times()[:2])
    for _ in range(runs):
        work()
    return 1000 * (time.process_time() + sum(server.cpu_times()[:2]) - started) / runs


def fresh_labels(number: int) -> list[Label]:
    texts = read_texts(SAMPLE)
    return [Label(f"{texts[n % len(texts)]} {uuid4()}", []) for n in range(number)]


def queue(engine: Engine, source: str | None) -> None:
    with snapshot(engine) as connection:
        assert len(review_queue(connection, source, 12).offers) == 12


def saving(engine: Engine) -> float:
    comment, turns = Comment("large", str(uuid4()), "+screen -strap"), count()
    put(engine, comment)

    def save() -> None:
        aspect = Aspect(1, 7, "screen", "positive" if next(turns) % 2 else "neutral")
        with engine.begin() as connection:
            label_comment(connection, comment.source, comment.id, Label(comment.text, [aspect]))

    return milliseconds(engine, save, 5 * RUNS)


def looking_up(engine: Engine, source: str) -> float:
    versions = [version_of(comment, datetime.now(UTC)) for comment in comments(BATCH, source)]

    def look_up() -> None:
        with engine.connect() as connection:
            labels_on(connection, versions)

    return milliseconds(engine, look_up, 30 * RUNS) * 1000 / BATCH


def main(folder: Path, size: int) -> None:
    with open_database(Settings(home=str(folder))) as engine:
        with engine.begin() as connection:
            if not source_names(connection):
                texts = read_texts(SAMPLE)
                connection.execute(text(FILL), {"count": size, "texts": texts, "size": len(texts)})
            connection.execute(text("TRUNCATE earful.labels"))
        labels = fresh_labels(LABELS)
        taken = milliseconds(engine, lambda: save_labels(engine, "large", labels), 1)
        print(f"Importing {LABELS:,} labels: {taken:.0f} ms")
        for source in (None, *SOURCES):
            taken = milliseconds(engine, lambda s=source: queue(engine, s), RUNS)
            print(f"The queue of {source or 'all'}: {taken:.0f} ms")
        print(f"Saving a label: {saving(engine):.0f} ms")
        for name, source in (("without", "small"), ("with", "large")):
            print(f"Each comment of a source {name} labels: {looking_up(engine, source):.1f} µs")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 5_000_000)
