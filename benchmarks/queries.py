"""Every request of the dashboard on a year of comments, beside the same answer from raw rows.

python -m benchmarks.queries FOLDER [COMMENTS]

The database in FOLDER is filled on the first run and kept for the next.
"""

import sys
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from statistics import median

import httpx
from sqlalchemy import Engine, text

from benchmarks.pipeline import comments
from earful.config import Settings
from earful.ingest.sample import SAMPLE
from earful.insights.alerts.rules import check_alerts
from earful.model.labels import read_texts
from earful.storage.database import open_database
from earful.storage.queries.counts import snapshot, source_names, topic_counts
from earful.storage.queries.exports import ASPECTS
from earful.storage.queries.filter_options import read_filter
from earful.storage.queries.filters import Filter
from earful.storage.tables import compose
from tests.support.cli import Earful
from tests.support.database import put
from tests.support.machine import ROOT

TOPICS, RUNS, AT_ONCE = 50_000, 3, 20_000

# Five sources and six subjects of unequal size. A comment has 0 to 3 aspects, and a topic's share
# is one over its rank.
FILL = f"""
    WITH made AS (
        INSERT INTO earful.comments (source, id, text, created_at, dated, earliest, digest, subject,
            rating, scored, model_version)
        SELECT 'source' || floor(5 * random() ^ 2), n, (:texts)[1 + n % cardinality(:texts)], at,
            true, at, md5(n::text), 'subject' || floor(6 * random() ^ 2),
            CASE WHEN n % 3 > 0 THEN ceil(5 * random()) END, true, 'none'
        FROM generate_series(:low, :high) AS n,
            LATERAL (SELECT :end - interval '365 days' * (1 - n::float8 / :count) AS at) AS moment
        RETURNING source, id, subject, created_at
    ), drawn AS MATERIALIZED (
        SELECT made.*, place, 'topic' || floor({TOPICS + 1} ^ random()) AS topic
        FROM made, generate_series(1, id::int % 4) AS place
    )
    INSERT INTO earful.aspects
    SELECT source, id, 4 * place, 4 * place + 3, subject, created_at, topic, topic,
        (ARRAY['positive', 'positive', 'negative', 'negative', 'neutral'])[1 + floor(5 * random())],
        0.9, false, 'none'
    FROM drawn
"""
RAW = """
    SELECT topic, count(*) FILTER (WHERE polarity = 'positive'),
        count(*) FILTER (WHERE polarity = 'negative'), count(*) FILTER (WHERE polarity = 'neutral')
    FROM reporting.aspects WHERE {where} GROUP BY topic ORDER BY count(*) DESC, topic
"""
PERIODS = ("24h", "7d", "30d", "180d", "")
FILTERS = ({}, {"source": "source0"}, {"source": "source4", "subject": "subject5"})
REQUESTS = {
    "overview": [{}, {"topic": "topic1"}, {"search": "e"}],
    "changes": [{}],
    "comments": [
        {},
        {"polarity": "neutral"},
        {"topic": "topic1", "polarity": "negative"},
        {"topic": "topic40000"},
        {"search": "nowhere to be found"},
        {"search": "zebra", "topic": "topic1"},
    ],
}


def fill(engine: Engine, count: int) -> None:
    fixed = {"texts": read_texts(SAMPLE), "count": count, "end": datetime.now(UTC)}
    with engine.connect() as connection:
        connection.execute(text("SET synchronous_commit = off; SELECT setseed(0.5)"))
        for low in range(0, count, AT_ONCE):
            connection.execute(text(FILL), fixed | {"low": low + 1, "high": low + AT_ONCE})
            connection.commit()
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.execute(text("VACUUM ANALYZE"))


def milliseconds(work: Callable[[], object], runs: int = RUNS) -> float:
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - started))
    return median(times)


def reports(engine: Engine, since: str) -> str:
    """The query of `earful report` for all topics, and the same from raw rows."""
    chosen, answers = read_filter(UTC, since=since), {}

    def report(chosen: Filter = chosen) -> None:
        with snapshot(engine) as connection:
            answers["report"] = topic_counts(connection, chosen)

    def raw() -> None:
        with snapshot(engine) as connection:
            answers["raw"] = connection.execute(compose(RAW, where=chosen.where(ASPECTS))).all()

    filtered = [read_filter(UTC, since=since, **place) for place in FILTERS[:0:-1]]
    slowest = max(milliseconds(lambda f=f: report(f)) for f in (*filtered, chosen))
    from_raw = milliseconds(raw, 3)
    found = [(r.topic, r.positive, r.negative, r.neutral) for r in answers["report"]]
    assert found == answers["raw"]
    return f"report {slowest:.0f} ({len(found):,} topics; from raw rows {from_raw:.0f})"


def requests(engine: Engine, api: httpx.Client) -> None:
    def get(path: str, **query: str) -> float:
        return milliseconds(lambda: api.get(path, params=query).raise_for_status())

    print(f"Milliseconds: the median of {RUNS} runs, for the slowest of the filters tried.")
    for since in PERIODS:
        slowest = {
            path: max(
                get(path, since=since, **place, **more) for place in FILTERS for more in kinds
            )
            for path, kinds in REQUESTS.items()
        }
        times = ", ".join(f"{path} {taken:.0f}" for path, taken in slowest.items())
        print(f"{since or 'all':>5}: {times}, {reports(engine, since)}")
    print(", ".join(f"{p} {get(p):.0f}" for p in ("status", "alerts", "topics/suggestions")))

    def merge_and_see() -> None:
        api.post("topics/merge", json={"topics": ["topic1", "topic2"], "into": "both"})
        assert api.get("overview").json()["complaints"][0]["topic"] == "both"

    print(f"A merge, and then the overview of the year: {milliseconds(merge_and_see, 1):.0f}")
    print(f"The comments on that merged topic: {get('comments', topic='both'):.0f}")
    api.post("topics/split", json={"topic": "both"}).raise_for_status()

    def check() -> None:
        with engine.connect() as connection:
            check_alerts(connection, datetime.now(UTC) - timedelta(hours=1))
            connection.execute(text("UPDATE earful.watched SET since = '2000-01-01'"))
            started = time.perf_counter()
            check_alerts(connection, datetime.now(UTC))
            print(f"A check of the alert rules: {1000 * (time.perf_counter() - started):.0f}")

    check()


def writing(folder: Path, count: int = 60_000, batch: int = 1000) -> None:
    """What the triggers and the index behind these answers add to the write path."""
    without = """
        DROP FUNCTION earful.count_mentions, earful.count_volume CASCADE;
        DROP INDEX earful.aspects_by_time, earful.comments_by_time;
        CREATE INDEX comments_by_time ON earful.comments (created_at)
    """
    live = list(comments(count, "s"))
    shuffled = list(comments(count, "s"))
    for number, comment in enumerate(shuffled):
        comment.created_at -= timedelta(Random(number).uniform(0, 365))
    for name, records in (("in order of time", live), ("shuffled over a year", shuffled)):
        with (
            open_database(Settings(home=str(folder / "with"))) as whole,
            open_database(Settings(home=str(folder / "without"))) as bare,
        ):
            with bare.begin() as connection:
                connection.execute(text(without))
            taken = {whole: 0.0, bare: 0.0}
            for low in range(0, count, batch):
                for engine in taken:
                    some = records[low : low + batch]
                    taken[engine] += milliseconds(lambda e=engine, s=some: put(e, *s), 1)
            for engine in taken:
                with engine.begin() as connection:
                    connection.execute(text("DROP SCHEMA earful, reporting CASCADE"))
        full, less = (1000 * total / count for total in taken.values())
        print(f"Storing a comment, {name}: {full:.1f} µs, of which {full - less:.1f} for these")


def main(folder: Path, count: int) -> None:
    folder.mkdir(exist_ok=True)
    earful = Earful(folder, PYTHONPATH=str(ROOT))
    with open_database(Settings(home=earful.variables["EARFUL_HOME"])) as engine, closing(earful):
        with engine.connect() as connection:
            filled = source_names(connection)
        if not filled:
            fill(engine, count)
        url = earful.start("web", "--port", 0).stdout.readline().split()[1]
        with httpx.Client(base_url=f"{url}/api", timeout=60) as api:
            requests(engine, api)
    writing(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 5_000_000)
