"""Publishes a ledger's events a share at a time, so that every fault meets traffic."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event

from confluent_kafka import Producer

from earful.broker.kafka import topic_name
from earful.storage.database import retry

EVENTS_PER_MESSAGE = 200


class Traffic:
    def __init__(self, events, shares, kafka, settings):
        size = -(-len(events) // shares)
        self._shares = [events[low : low + size] for low in range(0, len(events), size)]
        self._kafka, self._settings = kafka, settings
        self._pool, self._sending, self._stop = ThreadPoolExecutor(1), [], Event()

    def send_share(self):
        """Returns at once."""
        self._sending.append(self._pool.submit(self._send, self._shares.pop(0)))

    def fraction_sent(self):
        return len(self._sending) / (len(self._sending) + len(self._shares))

    def send_rest(self):
        while self._shares:
            self.send_share()

    def all_sent(self):
        return all(sending.done() and sending.result() is None for sending in self._sending)

    def close(self):
        self._stop.set()
        self._pool.shutdown(cancel_futures=True)

    def _send(self, share):
        for number, at in enumerate(range(0, len(share), EVENTS_PER_MESSAGE)):
            events = share[at : at + EVENTS_PER_MESSAGE]
            records = [event for event in events if not isinstance(event, bytes)]
            lane = "bulk" if number % 2 else "live"
            retry(partial(self._kafka.publish, records, lane), self._stop)
        raw = Producer({"bootstrap.servers": self._settings.kafka_servers, "log_level": 0})
        failures = []
        for event in share:
            if isinstance(event, bytes):
                topic = topic_name(self._settings, "live")
                raw.produce(topic, event, on_delivery=lambda error, _: failures.append(error))
        assert raw.flush(180) == 0
        assert not any(failures), failures
