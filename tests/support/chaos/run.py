"""Sends comments through Kafka and workers while breaking everything, then checks the result."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from random import Random

import psutil
from confluent_kafka import Producer
from sqlalchemy import Engine

from earful.broker.kafka import Kafka, topic_name
from earful.config import Settings
from earful.storage.database import open_database, retry
from earful.storage.embedded.locks import locked
from tests.support.chaos.ledger import Ledger
from tests.support.kafka import Broker
from tests.support.machine import ROOT, wait_for

SESSION_SECONDS = 6
FULL = {"kill": 20, "freeze": 1, "add": 2, "remove": 2, "crash_postgres": 3, "restart_kafka": 3}
SHORT = dict.fromkeys(FULL, 1) | {"kill": 2}


class Cluster:
    """Keeps the workers running as a supervisor would, and knows each way to do harm."""

    def __init__(self, folder: Path, broker: Broker, acknowledge_first: bool) -> None:
        self.folder, self.broker, self.random = folder, broker, Random(1)
        self.variables = os.environ | {
            "EARFUL_HOME": str(folder),
            "EARFUL_KAFKA_SERVERS": broker.address,
            "EARFUL_KAFKA_SESSION_SECONDS": str(SESSION_SECONDS),
            "PYTHONPATH": str(ROOT),
            "ACKNOWLEDGE_FIRST": "1" if acknowledge_first else "",
        }
        self.workers: list[subprocess.Popen[bytes]] = []
        self.own_exits = 0

    def add(self) -> None:
        with (self.folder / "workers.log").open("a") as log:
            command = [sys.executable, "-m", "tests.support.chaos.worker", "worker"]
            self.workers.append(
                subprocess.Popen(command, env=self.variables, cwd=self.folder, stderr=log)
            )

    def supervise(self) -> None:
        for worker in [worker for worker in self.workers if worker.poll() is not None]:
            self.own_exits += 1
            self.workers.remove(worker)
            self.add()

    def _end(self, number: signal.Signals) -> None:
        worker = self.workers.pop(self.random.randrange(len(self.workers)))
        worker.send_signal(number)
        worker.wait()

    def kill(self) -> None:
        self._end(signal.SIGKILL)
        self.add()

    def remove(self) -> None:
        self._end(signal.SIGTERM)

    def freeze(self) -> None:
        self.workers[0].send_signal(signal.SIGSTOP)
        time.sleep(SESSION_SECONDS + 4)
        self.workers[0].send_signal(signal.SIGCONT)

    def crash_postgres(self) -> None:
        with locked(self.folder / "postgres/control.lock"):  # or a worker restarts it at once
            pid = (self.folder / "postgres/cluster/data/postmaster.pid").read_text().split()[0]
            server = psutil.Process(int(pid))
            for process in (server, *server.children()):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            time.sleep(2)

    def restart_kafka(self) -> None:
        self.broker.kill()
        self.broker.start()


def feed(
    ledger: Ledger,
    kafka: Kafka,
    raw: Producer,
    topic: str,
    allowed: threading.Semaphore,
    shares: int,
) -> None:
    """Sends a share of the events each time it is allowed, so that every fault meets traffic."""
    size = -(-len(ledger.events) // shares)
    for low in range(0, len(ledger.events), size):
        allowed.acquire()
        share = ledger.events[low : low + size]
        for number, at in enumerate(range(0, len(share), 200)):
            events = share[at : at + 200]
            records = [event for event in events if not isinstance(event, bytes)]
            retry(partial(kafka.publish, records, "bulk" if number % 2 else "live"))
            for event in events:
                if isinstance(event, bytes):
                    raw.produce(topic, event)
    assert raw.flush(120) == 0


def wreak(
    cluster: Cluster, engine: Engine, kafka: Kafka, ledger: Ledger, faults: list[str], topic: str
) -> None:
    def stored() -> int:
        return retry(partial(ledger.stored_count, engine))

    def has_passed(count: float) -> bool:
        """Or never will, where comments were lost."""
        return stored() > count or retry(kafka.backlog) == 0

    def supervised(condition: Callable[[], bool]) -> bool:
        time.sleep(0.2)
        cluster.supervise()
        return condition()

    allowed = threading.Semaphore(0)
    raw = Producer({"bootstrap.servers": cluster.broker.address, "log_level": 0})
    with ThreadPoolExecutor(1) as pool:
        feeding = pool.submit(feed, ledger, kafka, raw, topic, allowed, len(faults))
        try:
            for number, fault in enumerate(faults):
                # Spread over the whole run, and only while comments are being stored.
                before = max(stored(), 0.85 * len(ledger.standing) * number / len(faults))
                allowed.release()
                time.sleep(0.5)
                wait_for(partial(supervised, partial(has_passed, before)), 300)
                time.sleep(cluster.random.uniform(0, 1))
                print(f"{fault}, at {stored():,} stored", file=sys.stderr)
                getattr(cluster, fault)()
        finally:
            allowed.release(len(faults))
        feeding.result()
    wait_for(partial(supervised, lambda: retry(kafka.backlog) == 0), 600)


def run(comments: int, counts: dict[str, int], acknowledge_first: bool = False) -> dict[str, int]:
    """The number of each kind of discrepancy."""
    ledger, faults = Ledger(comments), list(Counter(counts).elements())
    Random(1).shuffle(faults)
    with tempfile.TemporaryDirectory() as name, Broker(Path(name)) as broker:
        settings = Settings(home=name, kafka_servers=broker.address)
        cluster = Cluster(Path(name), broker, acknowledge_first)
        with open_database(settings) as engine, Kafka(engine, settings) as kafka:
            try:
                for _ in range(3):
                    cluster.add()
                wreak(cluster, engine, kafka, ledger, faults, topic_name(settings, "live"))
            finally:
                while cluster.workers:
                    cluster.remove()
                print(Path(name, "workers.log").read_text(), file=sys.stderr)
            print(f"{comments:,} comments in {len(ledger.events):,} events. Faults: {counts}.")
            print(f"Workers that exited by themselves and were restarted: {cluster.own_exits}.")
            return ledger.discrepancies(engine)
