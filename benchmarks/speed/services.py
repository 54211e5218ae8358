"""earful's processes on one machine and on Kafka, ready to be timed."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from subprocess import DEVNULL, Popen
from typing import NamedTuple
from uuid import uuid4

from sqlalchemy import Engine

from benchmarks.speed.bench import Bench
from earful.broker.messages import LANES
from earful.broker.publisher import Publisher, open_publisher
from earful.config import Settings
from earful.types import Comment
from tests.support.cli import Earful
from tests.support.database import rows
from tests.support.kafka import Broker
from tests.support.machine import wait_for

NO_NETWORK = [sys.executable, "-m", "benchmarks.speed.no_network"]
LONGEST_WAIT = 240


def new_comments(texts: list[str]) -> list[Comment]:
    """Under a source of their own, two a second, by many authors."""
    source, now = uuid4().hex[:8], datetime.now(UTC)
    return [
        Comment(source, str(at), text, now - timedelta(seconds=at / 2), author=f"user{at}")
        for at, text in enumerate(texts)
    ]


def wait_until_stored(engine: Engine, comments: list[Comment]) -> None:
    """Counting would take CPU time from the worker, so that waits until the last one is there."""
    last = "SELECT FROM reporting.comments WHERE source = :source AND id = :id"
    count = "SELECT count(*) FROM reporting.comments WHERE source = :source"
    source = comments[0].source
    wait_for(lambda: rows(engine, last, source=source, id=comments[-1].id), LONGEST_WAIT)
    wait_for(lambda: rows(engine, count, source=source) == [(len(comments),)], LONGEST_WAIT)


class Service(NamedTuple):
    commands: Earful
    engine: Engine
    settings: Settings
    publisher: Publisher
    process: Popen[str]
    url: str


@contextmanager
def kafka_broker() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
        yield broker.address


@contextmanager
def service(bench: Bench, kafka: str | None = None, network: bool = True) -> Iterator[Service]:
    """`earful worker` on Kafka, or else `earful run`, once it has stored from both lanes."""
    where = {"kafka_servers": kafka, "kafka_prefix": uuid4().hex[:8]} if kafka else {}
    settings = Settings(**where)
    variables = {f"EARFUL_{name.upper()}": value for name, value in where.items()}
    with (
        bench.machine(**variables) as (commands, engine),
        open_publisher(engine, settings) as publisher,
    ):
        commands.command = commands.command if network else NO_NETWORK
        process = commands.start(*(["worker"] if kafka else ["run", "--port", 0]), stderr=DEVNULL)
        url = "" if kafka else process.stdout.readline().split()[1]
        for lane in LANES:
            first = new_comments(["Great food, slow service", "Muy buena aplicación"])
            publisher.publish(first, lane)
            wait_until_stored(engine, first)
        yield Service(commands, engine, settings, publisher, process, url)
