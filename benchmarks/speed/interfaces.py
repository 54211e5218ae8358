"""Each way into earful and out of it, at each size."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from subprocess import DEVNULL

import httpx
import msgspec
from confluent_kafka import Producer
from sqlalchemy import Engine

import earful
from benchmarks.speed.bench import TOKEN, Bench, reviews, seconds, texts
from benchmarks.speed.no_network import without_network
from benchmarks.speed.services import (
    NO_NETWORK,
    Service,
    kafka_broker,
    new_comments,
    service,
    wait_until_stored,
)
from earful.broker.kafka import topic_name
from earful.storage.write.store import ScoredText, SourceText, store
from earful.types import Aspect, Comment
from tests.support.cli import Earful
from tests.support.database import rows

A_REQUEST = 1000

# Takes comments through an interface, and returns the seconds that this took.
Timer = Callable[[list[Comment]], float]
# Sets an interface up, with the network or without.
Opener = Callable[[bool], AbstractContextManager[Timer]]


def write_file(commands: Earful, comments: list[Comment]) -> Path:
    path = commands.folder / f"{comments[0].source}.jsonl"
    path.write_bytes(msgspec.json.Encoder().encode_lines(comments))
    return path


def _analyze(commands: Earful, _: Engine, comments: list[Comment]) -> float:
    file = write_file(commands, comments)
    return seconds(lambda: commands("analyze", file, "--format", "jsonl", stdout=DEVNULL))


def time_import(commands: Earful, engine: Engine, comments: list[Comment]) -> float:
    file = write_file(commands, comments)
    taken = seconds(lambda: commands("import", file, "--source", comments[0].source))
    wait_until_stored(engine, comments)
    return taken


def _store_as_of_old(engine: Engine, comments: list[Comment]) -> None:
    def read(items: list[SourceText]) -> list[ScoredText]:
        words = (re.match(r"\w*", text)[0] or "none" for _, text in items)
        return [ScoredText([Aspect(0, len(word), word, "neutral")], "old") for word in words]

    for low in range(0, len(comments), 5000):
        store(engine, comments[low : low + 5000], read)


def _rescore(commands: Earful, engine: Engine, comments: list[Comment]) -> float:
    _store_as_of_old(engine, comments)
    taken = seconds(lambda: commands("rescore", "--source", comments[0].source))
    assert not rows(engine, "SELECT FROM reporting.comments WHERE model_version = 'old' LIMIT 1")
    return taken


def _export(commands: Earful, engine: Engine, comments: list[Comment]) -> float:
    _store_as_of_old(engine, comments)
    return seconds(lambda: commands("export", "--source", comments[0].source, stdout=DEVNULL))


def _post(running: Service, comments: list[Comment]) -> None:
    with httpx.Client(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60) as web:
        for low in range(0, len(comments), A_REQUEST):
            body = msgspec.json.encode(comments[low : low + A_REQUEST])
            web.post(f"{running.url}/api/comments", content=body).raise_for_status()


def _publish(running: Service, comments: list[Comment]) -> None:
    running.publisher.publish(comments, "bulk")


def _publish_singly(running: Service, comments: list[Comment]) -> None:
    producer = Producer({"bootstrap.servers": running.settings.kafka_servers, "log_level": 0})
    for comment in comments:
        producer.produce(topic_name(running.settings, "live"), msgspec.json.encode(comment))
    assert producer.flush(60) == 0


class Interfaces(ExitStack):
    def __init__(self, bench: Bench) -> None:
        super().__init__()
        self._bench = bench
        self._kafka: str | None = None
        self.peak_memory = 0

    @contextmanager
    def python(self, network: bool) -> Iterator[Timer]:
        with nullcontext() if network else without_network():
            analyzer = self._bench.analyzer if network else earful.load(self._bench.model)
        yield lambda comments: seconds(partial(analyzer.analyze, [c.text for c in comments]))

    @contextmanager
    def command(self, time: Callable[..., float], network: bool) -> Iterator[Timer]:
        with self._bench.machine() as (commands, engine):
            commands.command = commands.command if network else NO_NETWORK
            yield partial(time, commands, engine)

    @contextmanager
    def served(self, send: Callable[..., None], network: bool) -> Iterator[Timer]:
        if send is not _post:
            self._kafka = self._kafka or self.enter_context(kafka_broker())
        with service(self._bench, None if send is _post else self._kafka, network) as running:

            def through(comments: list[Comment]) -> None:
                send(running, comments)
                wait_until_stored(running.engine, comments)

            yield lambda comments: seconds(partial(through, comments))
            if network:
                status = Path(f"/proc/{running.process.pid}/status").read_text()
                peak = 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
                self.peak_memory = max(self.peak_memory, peak)

    def all(self) -> dict[str, Opener]:
        return {
            "Python": self.python,
            "`analyze`": partial(self.command, _analyze),
            "`import`": partial(self.command, time_import),
            "HTTP": partial(self.served, _post),
            "Kafka": partial(self.served, _publish),
            "Kafka, one a message": partial(self.served, _publish_singly),
            "`rescore`": partial(self.command, _rescore),
            "`export`": partial(self.command, _export),
        }


def _cells(bench: Bench, name: str, opened: Opener) -> Iterator[str]:
    most = bench.size(100_000, 2000)

    def rate(batch: list[str], key: str = "") -> str:
        bench.rates[key] = len(batch) / time(new_comments(batch))
        return f"{bench.rates[key]:,.0f}/s"

    with opened(True) as time:
        for count in (1, bench.size(1000, 100)):
            yield f"{time(new_comments(texts(count))):.3g} s"
        if name == "Python":
            yield f"{bench.bare:,.0f}/s"
        elif name == "`import`":
            yield f"{rate(texts(bench.size(most, 800)), name)}*"
        else:
            yield rate(texts(bench.many), name)
        yield rate(reviews(bench.size(150, 5)))
    with opened(False) as time:
        # Faust's own cost for a message is the limit here, and a fifth as many show it.
        count, mark = (most // 5, "†") if name == "Kafka, one a message" else (most, "")
        yield rate(texts(count), f"{name} without the network") + mark


def measure(bench: Bench) -> None:
    small, most = f"{bench.size(1000, 100):,}", f"{bench.size(100_000, 2000):,}"
    sizes = "1 comment", small, f"{bench.many:,}", "long reviews", f"{most}, without the network"
    bench.table("interfaces", "", *sizes)
    with Interfaces(bench) as interfaces:
        for name, opened in interfaces.all().items():
            with bench.surviving(name):
                bench.row(name, *_cells(bench, name, opened))
    bench.floors("shares")
    for name, floor in (("`import`", 0.8), ("Kafka", 0.65), ("Kafka, one a message", 0.65)):
        if name in bench.rates:
            share = bench.rates[name] / bench.bare
            bench.at_least(f"{name}, against the bare analyzer", share, floor, "{:.0%}")
    if interfaces.peak_memory:
        bench.at_most("A worker's peak memory", interfaces.peak_memory / 1e6, 500, "{:.0f} MB")
