"""Every request of the dashboard on a year of comments, beside the same answer from raw rows.

python -m benchmarks.queries FOLDER [COMMENTS] [DAYS]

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
from earful.storage.tables import compose
from tests.support.cli import Earful
from tests.support.database import put
from tests.support.machine import ROOT

TOPICS, RUNS = 50_000, 3

# Five sources and six subjects of unequal size, and three tags. A comment has 0 to 3 aspects, and
# a topic's share is one over its rank. Triggers are off, and everything is counted at the end.
FILL = f"""
    SET LOCAL session_replication_role = replica;
    SET LOCAL work_mem = '512MB';
    SELECT setseed(0.5);
    INSERT INTO earful.comments (source, id, text, created_at, dated, earliest, digest, subject,
        rating, tags, scored, model_version)
    SELECT 'source' || floor(5 * random() ^ 2), n, texts ->> (n % :size), at, true, at,
        md5(n::text), 'subject' || floor(6 * random() ^ 2),
        CASE WHEN n % 3 > 0 THEN ceil(5 * random()) END,
        jsonb_build_object('os', CASE WHEN random() < 0.5 THEN 'ios' ELSE 'android' END,
            'country', 'c' || floor(40 ^ random()), 'version', (n::bigint * 26 / :count)::text),
        true, 'none'
    FROM to_jsonb(:texts) AS texts, generate_series(1, :count) AS n,
        CAST(now() - interval '1 day' * :days * (1 - n::float8 / :count) AS timestamptz) AS at;
    WITH drawn AS MATERIALIZED (
        SELECT source, id, subject, created_at, place,
            'topic' || floor({TOPICS + 1} ^ random()) AS topic
        FROM earful.comments, generate_series(1, id::int % 4) AS place
    )
    INSERT INTO earful.aspects
    SELECT source, id, 4 * place, 4 * place + 3, subject, created_at, topic, topic,
        (ARRAY['positive', 'positive', 'negative', 'negative', 'neutral'])[1 + floor(5 * random())],
        0.9, false, 'none'
    FROM drawn;
    SET LOCAL session_replication_role = origin;
    SELECT earful.recount()
"""
RAW = """
    SELECT topic, count(*) FILTER (WHERE polarity = 'positive'),
        count(*) FILTER (WHERE polarity = 'negative'), count(*) FILTER (WHERE polarity = 'neutral')
    FROM (
        SELECT DISTINCT source, comment_id, topic, polarity FROM reporting.aspects WHERE {where}
    ) AS votes GROUP BY topic ORDER BY count(*) DESC, topic
"""
PERIODS = ("24h", "7d", "30d", "365d")
FILTERS = {
    "no filter": {},
    "source and subject": {"source": "source0", "subject": "subject5"},
    "rating 1-2": {"rating": "1-2"},
    "a tag of half": {"tag": "os=ios"},
    "two tags, 1 in 80": {"tag": ["os=ios", "country=c10"]},
}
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


def fill(engine: Engine, count: int, days: int) -> None:
    texts = read_texts(SAMPLE)
    with engine.begin() as connection:
        given = {"texts": texts, "size": len(texts), "count": count, "days": days}
        connection.execute(text(FILL), given)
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

    def report() -> None:
        with snapshot(engine) as connection:
            answers["report"] = topic_counts(connection, chosen)

    def raw() -> None:
        with snapshot(engine) as connection:
            answers["raw"] = connection.execute(compose(RAW, where=chosen.where(ASPECTS))).all()

    taken, from_raw = milliseconds(report), milliseconds(raw, 1)
    found = [(r.topic, r.positive, r.negative, r.neutral) for r in answers["report"]]
    assert found == answers["raw"]
    return f"report {taken:.0f} ({len(found):,} topics; from raw rows {from_raw:.0f})"


def requests(engine: Engine, api: httpx.Client) -> None:
    def get(path: str, **query: object) -> float:
        return milliseconds(lambda: api.get(path, params=query).raise_for_status())

    print(f"Milliseconds: the median of {RUNS} runs, for the slowest request of each kind.")
    for since in PERIODS:
        print(f"{since}: {reports(engine, since)}")
        for name, chosen in FILTERS.items():
            slowest = {
                path: max(get(path, since=since, **chosen, **more) for more in kinds)
                for path, kinds in REQUESTS.items()
            }
            print(f"  {name}: " + ", ".join(f"{path} {ms:.0f}" for path, ms in slowest.items()))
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
    """What the votes and the totals behind these answers add to the write path."""
    without = "DROP FUNCTION earful.cast_votes, earful.count_volume CASCADE"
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


def main(folder: Path, count: int = 5_000_000, days: int = 365) -> None:
    folder.mkdir(exist_ok=True)
    earful = Earful(folder, PYTHONPATH=str(ROOT))
    with open_database(Settings(home=earful.variables["EARFUL_HOME"])) as engine, closing(earful):
        with engine.connect() as connection:
            filled = source_names(connection)
        if not filled:
            fill(engine, count, days)
        url = earful.start("web", "--port", 0).stdout.readline().split()[1]
        with httpx.Client(base_url=f"{url}/api", timeout=600) as api:
            requests(engine, api)
    writing(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), *map(int, sys.argv[2:]))
