"""Finding themes, recounting and every question about themes, on a year of comments.

python -m benchmarks.themes_at_scale FOLDER [COMMENTS] [DAYS]

It shares the database in FOLDER with `benchmarks.queries`, and adds points to its comments. Their
vectors are made up: this times the database, and says nothing of how good the themes are.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import Connection, Engine, text

from benchmarks.queries import FILTERS, fill, milliseconds
from earful.config import Settings
from earful.insights.periods import grain_for, period_before
from earful.learning.themes import recount, update_themes
from earful.storage.database import open_database
from earful.storage.queries.counts import snapshot, source_names
from earful.storage.queries.filter_options import read_filter
from earful.storage.themes import edits
from earful.storage.themes.counts import ranked_themes, theme_counts, theme_trend, topic_themes
from earful.storage.themes.quotes import finer_points, theme_quotes
from earful.storage.themes.reading import search_meaning, theme_comments
from earful.types import VECTOR_WIDTH, Comment
from earful.web.board import board
from tests.support.database import put

MEANINGS, VECTORS = 80, 100_000
LIVE_BATCH, LIVE_PAUSE = 20, 0.2

# A comment has 1 to 3 points. A tenth are vague, and none has a theme yet.
FILL = f"""
    SET LOCAL session_replication_role = replica;
    SET LOCAL work_mem = '512MB';
    SELECT setseed(0.5);
    TRUNCATE earful.points, earful.comment_themes, earful.themes, earful.theme_origins,
        earful.theme_edits, earful.theme_state CASCADE;
    CREATE TEMPORARY TABLE pool ON COMMIT DROP AS
    SELECT n, substr(made.vectors, 1 + n * {VECTOR_WIDTH}, {VECTOR_WIDTH}) AS vector
    FROM (SELECT CAST(:vectors AS bytea) AS vectors) AS made, generate_series(0, {VECTORS - 1}) n;
    CREATE INDEX ON pool (n);
    INSERT INTO earful.points
    SELECT source, id, place, 12 * place - 12, 12 * place,
        CASE WHEN drawn % 10 < 6 THEN 'complaint' WHEN drawn % 10 < 7 THEN 'request'
            ELSE 'praise' END,
        drawn % 100 >= 90, false, (SELECT vector FROM pool WHERE n = drawn)
    FROM earful.comments, generate_series(1, 1 + abs(hashtext(id) % 3)) AS place,
        abs(hashtext(id || place) % {VECTORS}) AS drawn;
    INSERT INTO earful.comment_themes
    SELECT created_at, floor(rating + 0.5), rating, date(created_at AT TIME ZONE 'UTC'), source, id,
        '{{0}}', earful.tag_hashes(tags), subject, NULL,
        array_fill(NULL::integer, ARRAY[1 + abs(hashtext(id) % 3)])
    FROM earful.comments;
    SET LOCAL session_replication_role = origin;
    UPDATE earful.state SET time_zone = time_zone
"""


def made_up_vectors() -> np.ndarray:
    """Around a few meanings, of which each is as common as one over its rank."""
    random = np.random.default_rng(0)
    meanings = random.normal(size=(MEANINGS, VECTOR_WIDTH))
    weights = 1 / np.arange(1, MEANINGS + 1)
    vectors = meanings[random.choice(MEANINGS, VECTORS, p=weights / weights.sum())]
    vectors += random.normal(size=vectors.shape) * random.uniform(0.4, 1.8, (VECTORS, 1))
    return np.rint(127 * vectors / np.abs(vectors).max(1, keepdims=True)).astype(np.int8)


def vacuum(engine: Engine) -> None:
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.execute(text("VACUUM ANALYZE"))


@contextmanager
def timed_beside_a_live_feed(engine: Engine, what: str) -> Iterator[None]:
    done = threading.Event()

    def write() -> list[float]:
        waits = []
        while not waits or not done.wait(LIVE_PAUSE):
            now = datetime.now(UTC)
            batch = [Comment("source0", f"{now} {n}", "-crash", now) for n in range(LIVE_BATCH)]
            waits.append(milliseconds(lambda batch=batch: put(engine, *batch), 1))
        return waits

    with ThreadPoolExecutor(1) as pool:
        writer, started = pool.submit(write), time.perf_counter()
        try:
            yield
        finally:
            done.set()
        taken, waits = time.perf_counter() - started, writer.result()
    print(
        f"{what}: {taken:.1f} s. Meanwhile a live batch took {np.median(waits):.0f} ms at the "
        f"median, and {max(waits):.0f} at most."
    )


def questions(engine: Engine, largest: int, smallest: int, vector: bytes) -> None:
    def ask(question: Callable[..., object], *arguments: Any) -> float:
        def run() -> None:
            with snapshot(engine) as connection:
                question(connection, *arguments)

        return milliseconds(run)

    def page(connection: Connection, chosen: Any, theme: int, grain: Any) -> None:
        theme_trend(connection, chosen, theme, grain)
        theme_quotes(connection, chosen, theme)
        finer_points(connection, chosen, theme)

    print("Milliseconds, for the slower of the largest and the smallest theme where there is one.")
    for since in ("7d", "30d", "365d"):
        for name, options in FILTERS.items():
            typed = {
                k: [v] if k in ("tag", "rating") and isinstance(v, str) else v
                for k, v in options.items()
            } | {"since": since}
            chosen, now = read_filter(UTC, **typed), datetime.now(UTC)
            before, grain = period_before(chosen, UTC, now), grain_for(chosen.since, now)
            both = (largest, smallest)
            times = {
                "ranked": ask(ranked_themes, chosen, before, grain, 15),
                "whole overview": ask(board, chosen, now, 11),
                "theme page": max(ask(page, chosen, theme, grain) for theme in both),
                "comments": max(
                    ask(theme_comments, read_filter(UTC, **typed, theme=str(t))) for t in both
                ),
                "topic": ask(topic_themes, read_filter(UTC, **typed, topic="topic1")),
                "meaning": ask(search_meaning, chosen, vector),
            }
            print(f"{since:>4}, {name}: " + ", ".join(f"{k} {v:.0f}" for k, v in times.items()))
    print(f"The preview of a new theme: {ask(edits.preview, 'problem', [vector]):.0f}")


def main(folder: Path, count: int = 5_000_000, days: int = 365) -> None:
    vectors = made_up_vectors()
    with open_database(Settings(home=str(folder / "home"))) as engine:
        with engine.connect() as connection:
            filled = source_names(connection)
        if not filled:
            fill(engine, count, days)
        with engine.begin() as connection:
            connection.execute(text(FILL), {"vectors": vectors.tobytes()})
        vacuum(engine)
        with timed_beside_a_live_feed(engine, "Finding themes, with every comment to be written"):
            update_themes(engine, force=True)
        print(f"The job when nothing is due: {milliseconds(lambda: update_themes(engine)):.0f} ms")
        with engine.connect() as connection:
            counts = theme_counts(connection, read_filter(UTC))
            problems = ranked_themes(connection, read_filter(UTC), quotes=False).problems
        print(f"{counts[0]:,} comments, {sum(theme > 0 for theme in counts)} themes")
        with timed_beside_a_live_feed(engine, "Splitting the largest theme, and recounting"):
            with engine.begin() as connection:
                parts = edits.split(connection, problems[0].id).themes[1:]
            recount(engine)
        vacuum(engine)
        questions(engine, parts[0], problems[-1].id, vectors[0].tobytes())


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), *map(int, sys.argv[2:]))
