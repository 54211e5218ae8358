"""From publishing a live comment to seeing it in SQL, at half of the full load."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.speed.bench import Bench, texts
from benchmarks.speed.interfaces import write_file
from benchmarks.speed.services import Service, kafka_broker, new_comments, service
from tests.support.database import rows
from tests.support.machine import wait_for

PUBLISH_SECONDS, LOOK_SECONDS = 0.05, 0.025
SEEN = "SELECT id FROM reporting.comments WHERE source = :source AND id = ANY(:ids)"
STORED = "SELECT count(*) FROM reporting.comments WHERE source = :source"


def _waits(running: Service, rate: float, duration: int) -> list[float]:
    """Each message's wait, from when it was due, so that a slow publisher hides nothing."""
    size = max(1, round(rate * PUBLISH_SECONDS))
    comments = new_comments(texts(size * round(duration / PUBLISH_SECONDS)))
    messages = [comments[low : low + size] for low in range(0, len(comments), size)]
    start = time.monotonic()
    # A message is stored whole, so its last comment speaks for it.
    due = {message[-1].id: start + at * PUBLISH_SECONDS for at, message in enumerate(messages)}

    def publish() -> None:
        for message, moment in zip(messages, moments, strict=True):
            time.sleep(max(0, moment - time.monotonic()))
            running.publisher.publish(message, "live")

    moments, waits = list(due.values()), []
    with ThreadPoolExecutor(1) as pool:
        publishing = pool.submit(publish)
        while due:
            time.sleep(LOOK_SECONDS)
            assert time.monotonic() < moments[-1] + 60, "comments were not stored"
            ids = [id for id, moment in due.items() if moment < time.monotonic()]
            seen = rows(running.engine, SEEN, source=comments[0].source, ids=ids)
            waits += [time.monotonic() - due.pop(id) for (id,) in seen]
        publishing.result()
    return waits


def _both_ways(bench: Bench, broker: str, running: Service, full: float) -> None:
    duration = bench.size(15, 3)

    def report(beside: str, waits: list[float], imported: str) -> None:
        middle, slow = 1000 * np.percentile(waits, [50, 99])
        verdict = bench.judge(f"Latency: {broker}, {beside}", slow <= 1000, "1,000 ms")
        figures = f"{full / 2:,.0f}/s", imported, f"{middle:.0f} ms", f"{slow:.0f} ms"
        bench.row(f"{broker}, {beside}", *figures, verdict, "250 ms")

    report("alone", _waits(running, full / 2, duration), "")

    history = new_comments(texts(round(3 * duration * full)))
    source, file = history[0].source, write_file(running.commands, history)
    running.commands.start("import", file, "--source", source)

    def stored() -> int:
        return rows(running.engine, STORED, source=source)[0][0]

    before, start = wait_for(stored), time.monotonic()
    waits = _waits(running, full / 2, duration)
    after = stored()
    assert after < len(history), "the import ended too soon"
    report("during an import", waits, f"{(after - before) / (time.monotonic() - start):,.0f}/s")


def measure(bench: Bench) -> None:
    # Run alone, this part takes the bare analyzer's rate as the full load, which is harder.
    one, many = (bench.rates.get(name) or bench.bare for name in ("`import`", "Kafka"))
    bench.table("latency", "", "live", "imported", "median", "99% within", "floor", "goal")
    with bench.surviving("one machine"), service(bench) as running:
        _both_ways(bench, "One machine", running, one)
    with kafka_broker() as address, service(bench, address) as running:
        _both_ways(bench, "Kafka", running, many)
