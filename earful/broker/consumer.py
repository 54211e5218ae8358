"""Kafka through Faust, which shares the partitions among the workers and delivers batches.

Faust's acknowledgements are not used, because it can commit past a message that it never
delivered. The database records what was stored, and the audit finds what Faust passed over.
"""

import asyncio
import logging
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import faust
from aiokafka import TopicPartition
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from earful.batching import batches
from earful.broker.audit import Entry, entry
from earful.broker.kafka import COPY_OF_POSITION, group_name, tls_context, topic_name
from earful.broker.messages import BATCHES_AT_ONCE, GATHER_SECONDS, Lane
from earful.config import Settings
from earful.errors import EarfulError
from earful.storage.write.offsets import Partition

# They report every retry, with a traceback. Faust's subclasses below log under this module's name.
for _name in ("faust", "mode", "aiokafka", __name__):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)

# A usual message's size. Live ones are often one comment each, and bulk ones hundreds.
MESSAGE_BYTES: dict[Lane, int] = {"live": 375, "bulk": 18_750}
# A topic that was created again, or given more partitions, is noticed this soon.
METADATA_SECONDS = 5
# It must be shorter than Faust's `broker_request_timeout`.
SEEK_SECONDS = 15


class _ConsumeOnly(faust.App):
    class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc,valid-type]
        enable_kafka_producer = False
        enable_web = False


class _CommittedThread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: Any) -> Any:
        # Faust has no setting for this, and would count what a producer's transaction aborted.
        self.client = super()._create_worker_consumer(transport)
        self.client._isolation_level = "read_committed"
        return self.client


class _CommittedConsumer(driver.Consumer):
    def _new_consumer_thread(self) -> Any:
        self.thread = _CommittedThread(self, loop=self.loop, beacon=self.beacon)
        return self.thread

    async def perform_seek(self) -> None:
        # If an outage makes this time out inside Faust, no rebalance ever ends again. Without the
        # seek, messages may be repeated or passed over, and the audit finds the latter.
        with suppress(TimeoutError):
            await asyncio.wait_for(super().perform_seek(), SEEK_SECONDS)


def _credentials(settings: Settings) -> Any:
    context = tls_context(settings)
    if not settings.kafka_username:
        return context and faust.SSLCredentials(context)
    return faust.SASLCredentials(
        username=settings.kafka_username,
        password=settings.kafka_password,
        mechanism=settings.kafka_mechanism,
        ssl_context=context,
    )


def _entry(event: Any) -> Entry:
    message = event.message
    partition = Partition(message.topic, message.partition)
    return entry(partition, message.offset, message.timestamp, message.value)


class Consumer:
    """Reads one lane. If lanes shared a Faust app, a full bulk buffer would stop live messages."""

    def __init__(
        self,
        settings: Settings,
        lane: Lane,
        handle: Callable[[Sequence[Entry]], object],
        batch_bytes: int,
    ) -> None:
        self._settings, self._lane = settings, lane
        self._handle, self._batch_bytes = handle, batch_bytes
        self._app: Any = None
        self._failure: BaseException | None = None
        self._executor = ThreadPoolExecutor(BATCHES_AT_ONCE)
        self._in_hand: set[asyncio.Task[None]] = set()
        # For each partition, the offset after the latest message that was delivered and handled.
        self.passed: dict[Partition, int] = {}
        self.batches_taken = 0

    @property
    def busy(self) -> bool:
        return bool(self._in_hand)

    def partitions(self) -> set[Partition] | None:
        """This worker's share, or None while it is joining the group or the group rebalances."""
        app = self._app
        if app and app.rebalancing_count and not app.rebalancing:
            return {Partition(*part) for part in app.consumer.assignment()}
        return None

    def seek(self, partition: Partition, offset: int) -> None:
        """Asks Faust to go on from `offset`. If that fails, the audit asks again."""
        self.passed.pop(partition, None)
        seeking = self._app.consumer.seek_wait({TP(*partition): offset})
        _try_on(self._app.loop, seeking)

    def commit(self, positions: Mapping[Partition, int]) -> bool:
        """Copies positions to the group, for the next owner to start from and for lag monitors."""
        thread = self._app.consumer.thread
        marked = {TopicPartition(*part): (at, COPY_OF_POSITION) for part, at in positions.items()}
        return _try_on(thread.thread_loop, thread.client.commit(marked))

    async def run(self, stop: threading.Event) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            self._app = app = self._new_app(scratch, stop)
            starting = asyncio.ensure_future(app.start())
            try:
                while not stop.is_set() and not self._failure:
                    await asyncio.sleep(0.2)
                    if crash := (starting.done() and starting.exception()) or app.crash_reason:
                        self._failure = EarfulError(f"The Kafka consumer failed: {crash!r}")
            finally:
                stop.set()
                await asyncio.gather(*self._in_hand)
                await app.stop()
        if self._failure:
            raise self._failure

    def _new_app(self, scratch: str, stop: threading.Event) -> faust.App:
        settings, ahead = self._settings, self._batch_bytes // MESSAGE_BYTES[self._lane]
        app = _ConsumeOnly(
            group_name(settings, self._lane),
            broker=[f"kafka://{address}" for address in settings.kafka_addresses],
            broker_client_id="earful",
            broker_credentials=_credentials(settings),
            broker_session_timeout=settings.kafka_session_seconds,
            broker_heartbeat_interval=1,
            broker_request_timeout=settings.kafka_session_seconds + 20,
            broker_rebalance_timeout=settings.kafka_session_seconds + 10,
            broker_max_poll_records=ahead,
            stream_buffer_maxsize=ahead,
            # A batch that another worker repeats counts once, so a rebalance need wait for none.
            stream_wait_empty=False,
            consumer_auto_offset_reset="earliest",
            consumer_metadata_max_age_ms=1000 * METADATA_SECONDS,
            table_standby_replicas=0,
            topic_disable_leader=True,
            topic_allow_declare=False,
            web_enabled=False,
            datadir=scratch,
            loop=asyncio.get_running_loop(),
        )
        app.transport.Consumer = _CommittedConsumer  # type: ignore[misc]
        topic = app.topic(
            topic_name(settings, self._lane),
            key_serializer="raw",
            value_serializer="raw",
            acks=False,
        )

        async def score(stream: Any) -> None:
            room, latest = asyncio.Semaphore(BATCHES_AT_ONCE), None
            async for events in stream.noack_take(ahead, within=GATHER_SECONDS):
                entries = map(_entry, events)
                for batch in batches(entries, lambda item: len(item.payload), self._batch_bytes):
                    await room.acquire()
                    self.batches_taken += 1
                    latest = asyncio.create_task(self._finish(batch, latest, stop))
                    self._in_hand.add(latest)
                    latest.add_done_callback(self._in_hand.discard)
                    latest.add_done_callback(lambda _: room.release())

        app.agent(topic, name=f"score_{self._lane}")(score)
        return app

    async def _finish(
        self, batch: list[Entry], before: asyncio.Task[None] | None, stop: threading.Event
    ) -> None:
        """Keeps a failure for `run` to raise, since Faust would only restart the agent."""
        if stop.is_set() or self._failure:
            return
        try:
            await asyncio.wrap_future(self._executor.submit(self._handle, batch))
        except Exception as error:
            self._failure = error
        if before:
            await before  # or the audit would take that batch for missed
        if not self._failure:
            self.passed |= {item.partition: item.receipt.offset + 1 for item in batch}


def _try_on(loop: asyncio.AbstractEventLoop, work: Any) -> bool:
    """Runs a coroutine in another thread's loop. It may fail, as it does in a rebalance."""
    with suppress(Exception):
        asyncio.run_coroutine_threadsafe(asyncio.wait_for(work, 5), loop).result(5)
        return True
    return False


def consume(consumers: Sequence[Consumer], stop: threading.Event) -> None:
    """Runs until `stop` is set, or one of them fails."""

    async def run_all() -> None:
        running = (consumer.run(stop) for consumer in consumers)
        for outcome in await asyncio.gather(*running, return_exceptions=True):
            if outcome:
                raise outcome

    asyncio.run(run_all())
