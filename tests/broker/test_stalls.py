from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from earful.broker.messages import Message
from earful.config import Settings
from earful.workers import kafka_worker


def test_a_bulk_batch_is_not_stalled_by_giving_way_but_is_by_hanging(monkeypatch):
    clock, stalled = SimpleNamespace(now=1000), []
    monkeypatch.setattr(kafka_worker, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def process(messages):
        if messages[0].lane == "live":
            clock.now += 100
            return
        with ThreadPoolExecutor(1) as pool:
            for idle in (0, 0, 7, 7):
                clock.now += idle
                pool.submit(watched._handle, [Message("test", b"")]).result()
                stalled.append(watched.stalled_for())

    worker = SimpleNamespace(process=process, batch_bytes=1)
    watched = kafka_worker.KafkaWorker(None, worker, Settings())
    watched._handle([Message("test", b"", lane="bulk")])
    assert stalled == [0, 0, 7, 14]
