"""Sends comments through Kafka and workers while breaking everything, then checks the result."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from random import Random

import psutil
from kafka import KafkaAdminClient

from earful.broker.kafka import Kafka, topic_name
from earful.broker.messages import LANES
from earful.config import Settings
from earful.storage.database import open_database, retry
from earful.storage.embedded.locks import locked
from tests.support.chaos.ledger import Ledger
from tests.support.chaos.traffic import Traffic
from tests.support.database import rows
from tests.support.kafka import cluster, frozen, start_together
from tests.support.machine import ROOT, wait_for

SESSION_SECONDS = 6
# Each fault is a method of `Scene`.
FULL = {
    "kill": 20,
    "freeze": 1,
    "add": 2,
    "remove": 2,
    "crash_postgres": 3,
    "kill_leader": 3,
    "leader_loses_writes": 1,
    "cluster_loses_writes": 1,
    "recreate_topics": 1,
}
SHORT = {name: 1 + (name == "kill") for name in FULL if name != "leader_loses_writes"}
# The shares of the traffic that a fault sends itself.
OWN_SHARES = {"leader_loses_writes": 2, "cluster_loses_writes": 2}


class Scene:
    """Keeps the workers running as a supervisor would, and knows each way to do harm."""

    def __init__(self, settings, brokers, engine, kafka, traffic, random, acknowledge_first):
        self.folder, self.settings, self.brokers = Path(settings.home), settings, brokers
        self.engine, self.kafka, self.traffic, self.random = engine, kafka, traffic, random
        self.variables = os.environ | {
            "EARFUL_HOME": settings.home,
            "EARFUL_KAFKA_SERVERS": settings.kafka_servers,
            "EARFUL_KAFKA_SESSION_SECONDS": str(SESSION_SECONDS),
            "PYTHONPATH": str(ROOT),
            "ACKNOWLEDGE_FIRST": "1" if acknowledge_first else "",
        }
        self.workers = []
        self.own_exits = 0

    def close(self):
        while self.workers:
            self.remove()
        print((self.folder / "workers.log").read_text(), file=sys.stderr)

    def wait_until(self, condition):
        def supervised():
            time.sleep(0.4)
            for worker in [worker for worker in self.workers if worker.poll() is not None]:
                self.own_exits += 1
                self.workers.remove(worker)
                self.add()
            return retry(condition)

        wait_for(supervised, 600)

    def stored(self):
        return retry(partial(Ledger.stored_count, self.engine))

    def drained(self):
        return self.traffic.all_sent() and self.kafka.backlog() == 0

    def audited(self):
        return self.drained() and not rows(self.engine, "SELECT 1 FROM earful.kafka_receipts")

    def add(self):
        with (self.folder / "workers.log").open("a") as log:
            command = [sys.executable, "-m", "tests.support.chaos.worker", "worker"]
            self.workers.append(
                subprocess.Popen(command, env=self.variables, cwd=self.folder, stderr=log)
            )

    def _end(self, number):
        worker = self.workers.pop(self.random.randrange(len(self.workers)))
        worker.send_signal(number)
        worker.wait()

    def kill(self):
        self._end(signal.SIGKILL)
        self.add()

    def remove(self):
        self._end(signal.SIGTERM)

    def freeze(self):
        with frozen(self.workers[:1]):
            time.sleep(SESSION_SECONDS + 4)

    def crash_postgres(self):
        with locked(self.folder / "postgres/control.lock"):  # or a worker restarts it at once
            pid = (self.folder / "postgres/cluster/data/postmaster.pid").read_text().split()[0]
            server = psutil.Process(int(pid))
            for process in (server, *server.children()):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            time.sleep(2)

    def _admin(self):
        return closing(KafkaAdminClient(bootstrap_servers=self.settings.kafka_addresses))

    def _leader(self):
        """The broker that leads the most partitions, once every replica has caught up."""

        def partitions():
            with self._admin() as admin:
                found = admin.describe_topics([topic_name(self.settings, lane) for lane in LANES])
            parts = [part for topic in found for part in topic["partitions"]]
            whole = all(len(part["isr_nodes"]) == len(self.brokers) for part in parts)
            return parts if whole else time.sleep(1)

        leaders = Counter(part["leader_id"] for part in wait_for(partitions, 300))
        return self.brokers[leaders.most_common(1)[0][0] - 1]

    def kill_leader(self):
        leader = self._leader()
        leader.kill()
        if len(self.brokers) > 1:
            time.sleep(10)  # long enough for the others to take over
        leader.start()

    def _lose_writes(self, brokers):
        """Only writes that were stored are lost, so that the ledger still holds."""
        self.wait_until(self.traffic.all_sent)
        with frozen([broker.process for broker in brokers]):
            for broker in brokers:
                broker.copy_data()
        self.traffic.send_share()
        self.wait_until(self.drained)
        # The log is filled again before any worker can see that it was shorter.
        with frozen(self.workers):
            for broker in brokers:
                broker.kill()
            for broker in brokers:
                broker.lose_writes_since_copy()
            start_together(brokers)
            self.traffic.send_share()
            wait_for(self.traffic.all_sent, 300)

    def leader_loses_writes(self):
        self._lose_writes([self._leader()])

    def cluster_loses_writes(self):
        self._leader()
        self._lose_writes(self.brokers)

    def recreate_topics(self):
        """earful creates them again by itself."""
        self.wait_until(self.drained)
        with self._admin() as admin:
            admin.delete_topics([topic_name(self.settings, lane) for lane in LANES])
        time.sleep(2)  # a broker that has not heard yet would take messages, and lose them


def _do_harm(scene, faults, comments):
    for _ in range(3):
        scene.add()
    for fault in faults:
        # Faults are spread over the whole run, and come only while comments are being stored.
        before = max(scene.stored(), 0.85 * comments * scene.traffic.fraction_sent())
        scene.traffic.send_share()
        scene.wait_until(lambda before=before: scene.stored() > before or scene.drained())
        time.sleep(scene.random.uniform(0, 1))
        print(f"{time.strftime('%X')} {fault}, at {scene.stored():,} stored", file=sys.stderr)
        getattr(scene, fault)()
    scene.traffic.send_rest()
    scene.wait_until(scene.audited)


def run(comments, counts, seed=1, brokers=1, acknowledge_first=False):
    """The number of each kind of discrepancy."""
    ledger, faults, random = Ledger(comments, seed), list(Counter(counts).elements()), Random(seed)
    random.shuffle(faults)
    shares = 1 + sum(1 + OWN_SHARES.get(fault, 0) for fault in faults)
    with ExitStack() as stack:
        enter = stack.enter_context
        home = enter(tempfile.TemporaryDirectory())
        running = enter(cluster(Path(home), brokers))
        settings = Settings(home=home, kafka_servers=",".join(b.address for b in running))
        engine = enter(open_database(settings))
        kafka = retry(partial(enter, Kafka(engine, settings)))
        traffic = enter(closing(Traffic(ledger.events, shares, kafka, settings)))
        scene = Scene(settings, running, engine, kafka, traffic, random, acknowledge_first)
        with closing(scene):
            _do_harm(scene, faults, len(ledger.standing))
        print(f"Seed {seed}: {comments:,} comments in {len(ledger.events):,} events. {faults}")
        print(f"Workers that exited by themselves and were restarted: {scene.own_exits}.")
        return ledger.discrepancies(engine)
