"""Rescoring, beside the bare analyzer on the same texts.

python -m benchmarks.rescore [COMMENTS]
"""

import json
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from earful.config import Settings
from earful.storage.database import open_database
from earful.storage.filters import Filter
from earful.storage.write import store
from earful.types import Comment
from earful.workers.live_model import LiveModel
from earful.workers.rescoring import BATCH, Rescorer
from tests.support.machine import ROOT


def server_seconds(home: str) -> float:
    pid = Path(home, "postgres/cluster/data/postmaster.pid").read_text().split()[0]
    server = psutil.Process(int(pid))
    return float(sum(sum(process.cpu_times()[:4]) for process in (server, *server.children())))


def main(count: int = 20_000) -> None:
    lines = (ROOT / "earful/ingest/sample.jsonl").read_text().splitlines()
    texts, now = [json.loads(line)["text"] for line in lines], datetime.now(UTC)
    # Numbered, since a batch reads equal texts once.
    items = [("s", f"{texts[n % len(texts)]} {n}") for n in range(count)]
    with tempfile.TemporaryDirectory() as home, open_database(Settings(home=home)) as engine:
        settings = Settings(home=home, device="cpu")
        model, readings = LiveModel(engine, settings), {}

        def timed(name: str, work: Callable[[], object]) -> None:
            wall, own, server = time.monotonic(), time.process_time(), server_seconds(home)
            work()
            print(
                f"{name}: {count / (time.monotonic() - wall):,.0f} a second. CPU for each: "
                f"{1e6 * (time.process_time() - own) / count:,.0f} µs, and "
                f"{1e6 * (server_seconds(home) - server) / count:,.0f} µs in PostgreSQL."
            )

        timed("Bare analyzer", lambda: readings.update(zip(items, model.read(items), strict=True)))
        for low in range(0, count, BATCH):
            store(
                engine,
                [
                    Comment(source, str(n), text, now - timedelta(minutes=n))
                    for n, (source, text) in enumerate(items[low : low + BATCH], low)
                ],
                lambda asked: [readings[item]._replace(model_version="old") for item in asked],
            )
        with Rescorer(engine, settings, model, threading.Event()) as rescorer:
            timed("Rescoring", lambda: sum(rescorer.run(Filter())))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
