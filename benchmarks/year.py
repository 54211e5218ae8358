"""A database with a year of made-up comments, which the benchmarks at scale share.

python -m benchmarks.year FOLDER [COMMENTS] [DAYS]

The rows are written straight into the tables, with no model, triggers or indexes. The vectors are
made up too, so these benchmarks time the database and say nothing of how good the themes are.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

import numpy as np
from sqlalchemy import Connection, Engine, text

from earful.config import Settings
from earful.ingest.sample import SAMPLE
from earful.model.labels import read_texts
from earful.storage.database import open_database
from earful.storage.queries.counts import source_names
from earful.storage.write.store import delete_comments
from earful.types import VECTOR_WIDTH, Comment
from tests.support.database import put

TOPICS, MEANINGS, VECTORS = 50_000, 80, 100_000
# These first vectors have one meaning, which a twentieth of the points of the last 5 days take.
RISING = 200
RUNS = 3
LIVE_BATCH, LIVE_PAUSE = 20, 0.2

# Five sources and six subjects of unequal size, three tags, and ids in no order. A thirtieth of the
# comments are not English. The others have 0 to 3 aspects and 1 to 3 points, with no theme yet. A
# topic's share is one over its rank.
FILL = f"""
    SET LOCAL session_replication_role = replica;
    SET LOCAL work_mem = '64MB';
    SET LOCAL maintenance_work_mem = '1GB';
    SELECT setseed(0.5);
    CREATE TEMPORARY TABLE drawn ON COMMIT DROP AS
    SELECT n, at, date(at) AS day, random() > 1 / 30.0 AS scored,
        CASE WHEN random() > 1 / 3.0 THEN ceil(5 * random()) END AS rating,
        1 + floor(3 * random())::int AS points, floor(4 * random())::int AS aspects,
        ('source' || floor(5 * random() ^ 2)::int) COLLATE "C" AS source,
        ('subject' || floor(6 * random() ^ 2)::int) COLLATE "C" AS subject,
        to_hex(hashint4extended(n, 0)) AS id,
        CASE WHEN random() < 0.5 THEN 'ios' ELSE 'android' END AS os,
        'c' || floor(40 ^ random())::int AS country, (n::bigint * 26 / :count)::text AS version,
        ARRAY[{", ".join([f"floor({TOPICS + 1} ^ random())::int"] * 3)}] AS topics
    FROM (
        SELECT n, now() - interval '1 day' * :days * (1 - n::float8 / :count) AS at
        FROM generate_series(1, :count) AS n
    ) AS times;

    CREATE TEMPORARY VIEW hashed AS SELECT *, ARRAY[earful.tag_hash('os', os),
        earful.tag_hash('country', country), earful.tag_hash('version', version)] AS tag_hashes
    FROM drawn WHERE scored;
    CREATE TEMPORARY VIEW mentioned AS SELECT * FROM (
        SELECT *, generate_series(1, aspects) AS place FROM hashed
    ) AS places, abs(hashint4(4 * n + place) % 5) AS side
    WHERE array_position(topics, topics[place]) = place;

    INSERT INTO earful.comments (source, id, text, created_at, dated, earliest, digest, subject,
        rating, tags, scored, model_version)
    SELECT source, id, concat_ws(' ', texts ->> (n % :size),
            CASE WHEN points > 1 THEN texts ->> (n / 3 % :size) END,
            CASE WHEN points > 2 THEN texts ->> (n / 7 % :size) END),
        at, true, at, md5(id), subject, rating,
        jsonb_build_object('os', os, 'country', country, 'version', version), scored, 'none'
    FROM drawn, CAST(to_jsonb(:texts) AS jsonb) AS texts;
    INSERT INTO earful.aspects
    SELECT source, id, 4 * place, 4 * place + 3, subject, at, 'topic' || topics[place],
        'topic' || topics[place], (ARRAY['positive', 'negative', 'neutral'])[1 + side / 2],
        0.9, false, 'none'
    FROM mentioned;
    INSERT INTO earful.votes (created_at, day, positive, negative, neutral, comments, stars,
        tag_hashes, topic, source, subject, comment_id)
    SELECT at, day, (side / 2 = 0)::int, (side / 2 = 1)::int, (side / 2 = 2)::int,
        (place = 1)::int, rating, tag_hashes, 'topic' || topics[place], source, subject, id
    FROM mentioned;
    INSERT INTO earful.points
    SELECT source, id, place, 12 * place - 12, 12 * place,
        CASE WHEN which % 10 < 6 THEN 'complaint' WHEN which % 10 < 7 THEN 'request'
            ELSE 'praise' END,
        which % 100 >= 90, false, substr(:vectors, 1 + which * {VECTOR_WIDTH}, {VECTOR_WIDTH})
    FROM (
        SELECT source, id, generate_series(1, points) AS place, floor(random() * CASE
            WHEN at > now() - interval '5 days' AND random() < 0.05 THEN {RISING} ELSE {VECTORS}
        END)::int AS which FROM drawn WHERE scored
    ) AS chosen;
    INSERT INTO earful.comment_themes (created_at, stars, rating, day, source, comment_id, counted,
        tag_hashes, subject, assigned)
    SELECT at, rating, rating, day, source, id, '{{0}}', tag_hashes, subject,
        array_fill(NULL::integer, ARRAY[points])
    FROM hashed;

    INSERT INTO earful.volume
    SELECT day, source, subject, 'none', rating, count(*), count(*) FILTER (WHERE NOT scored),
        coalesce(sum(rating), 0), count(rating)
    FROM drawn GROUP BY day, source, subject, rating ORDER BY day;
    INSERT INTO earful.theme_totals
    SELECT day, 0, stars, comments - not_scored, source, subject FROM earful.volume
    WHERE comments > not_scored;
    INSERT INTO earful.theme_days
    SELECT day, 0, sum(comments), source FROM earful.theme_totals GROUP BY day, source;
    INSERT INTO earful.theme_hours
    SELECT date_trunc('hour', at), 0, count(*), source FROM drawn WHERE scored GROUP BY 1, 4;
    DROP TABLE drawn CASCADE
"""
# Day by day, as writers would have left them.
TOTALS = """
    WITH own AS (SELECT * FROM earful.votes WHERE created_at >= :day AND created_at < :day + 1),
    hourly AS (
        INSERT INTO earful.hourly SELECT date_trunc('hour', created_at), topic, source, subject,
            sum(positive), sum(negative), sum(neutral) FROM own GROUP BY 1, 2, 3, 4
    ), daily AS (
        INSERT INTO earful.daily SELECT day, topic, source, subject,
            sum(positive), sum(negative), sum(neutral) FROM own GROUP BY 1, 2, 3, 4
    )
    INSERT INTO earful.opinions SELECT day, sum(positive), sum(negative), sum(neutral),
        sum(comments), source, subject FROM own GROUP BY day, source, subject
"""


def made_up_vectors() -> np.ndarray:
    """Around a few meanings, of which each is as common as one over its rank."""
    random = np.random.default_rng(0)
    meanings = random.normal(size=(MEANINGS, VECTOR_WIDTH))
    weights = 1 / np.arange(1, MEANINGS + 1)
    vectors = meanings[random.choice(MEANINGS, VECTORS, p=weights / weights.sum())]
    vectors[:RISING] = meanings[MEANINGS // 4]
    vectors += random.normal(size=vectors.shape) * random.uniform(0.4, 1.8, (VECTORS, 1))
    return np.rint(127 * vectors / np.abs(vectors).max(1, keepdims=True)).astype(np.int8)


@contextmanager
def _indexed_afterwards(connection: Connection, *tables: str) -> Iterator[None]:
    statement = text("""
        SELECT coalesce(altering || 'DROP CONSTRAINT ' || conname,
                'DROP INDEX ' || indexrelid::regclass),
            coalesce(altering || 'ADD ' || pg_get_constraintdef(pg_constraint.oid),
                pg_get_indexdef(indexrelid))
        FROM pg_index LEFT JOIN pg_constraint ON conindid = indexrelid,
            format('ALTER TABLE %s ', indrelid::regclass) AS altering
        WHERE indrelid = ANY(CAST(:tables AS regclass[]))
    """)
    indexes = connection.execute(statement, {"tables": [f"earful.{t}" for t in tables]}).all()
    for drop, _ in indexes:
        connection.exec_driver_sql(drop)
    yield
    for _, create in indexes:
        connection.exec_driver_sql(create)


def vacuum(engine: Engine) -> None:
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.execute(text("VACUUM ANALYZE"))


def fill(engine: Engine, count: int = 5_000_000, days: int = 365) -> None:
    texts = read_texts(SAMPLE)
    given = {"texts": texts, "size": len(texts), "count": count, "days": days}
    with engine.begin() as connection:
        large = ("comments", "aspects", "votes", "points", "comment_themes")
        with _indexed_afterwards(connection, *large):
            connection.execute(text(FILL), given | {"vectors": made_up_vectors().tobytes()})
        with _indexed_afterwards(connection, "hourly", "daily"):
            each = text("SELECT DISTINCT day FROM earful.volume ORDER BY day")
            for day in connection.scalars(each).all():
                connection.execute(text(TOTALS), {"day": day})
    vacuum(engine)


@contextmanager
def open_year(folder: Path, *size: int) -> Iterator[Engine]:
    """The database in `folder`, which is filled if it is empty."""
    with open_database(Settings(home=str(folder / "home"))) as engine:
        with engine.connect() as connection:
            filled = source_names(connection)
        if not filled:
            fill(engine, *size)
        yield engine


def milliseconds(work: Callable[[], object], runs: int = RUNS) -> float:
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - started))
    return median(times)


@contextmanager
def timed_beside_a_live_feed(engine: Engine, what: str) -> Iterator[None]:
    """The feed's comments are deleted afterwards, so that they do not crowd the last day."""
    done, keys = threading.Event(), []

    def write() -> list[float]:
        waits = []
        while not waits or not done.wait(LIVE_PAUSE):
            now = datetime.now(UTC)
            batch = [Comment("source0", f"{now} {n}", "-crash", now) for n in range(LIVE_BATCH)]
            keys.extend((comment.source, comment.id) for comment in batch)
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
        f"{what}: {taken:.1f} s. Meanwhile a live batch took {median(waits):.0f} ms at the "
        f"median, and {max(waits):.0f} at most."
    )
    with engine.begin() as connection:
        delete_comments(connection, keys)


if __name__ == "__main__":
    with open_year(Path(sys.argv[1]).resolve(), *map(int, sys.argv[2:])):
        pass
