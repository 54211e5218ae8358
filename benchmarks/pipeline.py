"""From Kafka to PostgreSQL with a trivial model: one worker's rate and memory.

python -m benchmarks.pipeline [COMMENTS] [--no-points]
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

import msgspec
import psutil
from confluent_kafka import Producer
from prometheus_client.parser import text_string_to_metric_families

from earful.broker.kafka import Kafka, topic_name
from earful.config import Settings
from earful.ingest.sample import SAMPLE
from earful.model.labels import read_texts
from earful.storage.database import open_database
from earful.types import Comment
from tests.support.cli import Earful
from tests.support.kafka import Broker
from tests.support.machine import ROOT, answer, free_port, wait_for


def comments(count: int, source: str) -> Iterator[Comment]:
    """About one aspect each, over a long tail of topics, two a second, by many authors."""
    random, texts, start = Random(1), read_texts(SAMPLE), datetime(2026, 3, 1, tzinfo=UTC)
    for number in range(count):
        marks = [
            f"{random.choice('+-')}topic{int(5000 ** random.random())}"
            for _ in range(random.randrange(3))
        ]
        text = " ".join([random.choice(texts), *marks])
        author = f"user{random.randrange(count)}"
        yield Comment(
            source, str(10**17 + number), text, start + timedelta(seconds=number / 2), author=author
        )


def processed(port: int) -> float:
    page = wait_for(lambda: answer(f"http://127.0.0.1:{port}/metrics")).text
    families = {family.name: family for family in text_string_to_metric_families(page)}
    return families["earful_processed_records"].samples[0].value


def cpu_seconds(programs: dict[str, int]) -> Counter[str]:
    """What each program has used so far, with the processes that it started."""
    used = Counter[str]()
    for name, pid in programs.items():
        for process in (parent := psutil.Process(pid), *parent.children()):
            with suppress(psutil.NoSuchProcess):
                used[name] += sum(process.cpu_times()[:4])
    return used


def drain(earful: Earful, servers: dict[str, int], count: int, name: str) -> None:
    port = free_port()
    earful.variables["EARFUL_METRICS_PORT"] = str(port)
    worker = earful.start("worker")
    marks = [(wait_for(lambda: processed(port)), time.monotonic(), 0)]
    programs = {"worker": worker.pid} | servers
    before = cpu_seconds(programs)
    while marks[-1][0] < count:
        time.sleep(0.5)
        marks.append(
            (processed(port), time.monotonic(), psutil.Process(worker.pid).memory_info().rss)
        )
    used = cpu_seconds(programs) - before
    worker.terminate()
    worker.wait()

    def between(low: float, high: float) -> str:
        first, last = (
            next(mark for mark in marks if mark[0] >= share * count) for share in (low, high)
        )
        return f"{(last[0] - first[0]) / (last[1] - first[1]):,.0f}/s in {last[2] / 1e6:.0f} MB"

    print(f"{name}, {count:,} comments: {between(0, 1)}")
    timed = count - marks[0][0]
    shares = ", ".join(f"{name} {1e6 * used[name] / timed:.0f}" for name in programs)
    print(f"  µs of CPU a comment: {shares}")
    if len(marks) > 50:
        print(f"  second tenth {between(0.1, 0.2)}, last tenth {between(0.9, 1)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("comments", type=int, nargs="?", default=2_000_000)
    parser.add_argument("--no-points", action="store_true", help="aspects only, as in earful 0.1")
    given = parser.parse_args()
    count = given.comments
    with tempfile.TemporaryDirectory() as name, Broker(Path(name)) as broker:
        earful = Earful(Path(name), EARFUL_KAFKA_SERVERS=broker.address, PYTHONPATH=str(ROOT))
        earful.variables["TRIVIAL_NO_POINTS"] = "1" if given.no_points else ""
        earful.command = [sys.executable, "-m", "tests.support.trivial"]
        settings = Settings(home=earful.variables["EARFUL_HOME"], kafka_servers=broker.address)
        with open_database(settings) as engine, Kafka(engine, settings) as kafka, closing(earful):
            pid = next(Path(name).rglob("postmaster.pid")).read_text().split()[0]
            servers = {"PostgreSQL": int(pid), "Kafka": broker.process.pid}
            singles = min(count, 100_000)
            producer = Producer({"bootstrap.servers": broker.address, "log_level": 0})
            for comment in comments(singles, "singles"):
                producer.produce(topic_name(settings, "live"), msgspec.json.encode(comment))
            producer.flush()
            drain(earful, servers, singles, "One comment a message")
            kafka.publish(comments(count, "batches"), "bulk")
            drain(earful, servers, count, "As earful batches them")


if __name__ == "__main__":
    main()
