"""Kafka through Faust: hands batches to a function, and acknowledges each when it has returned."""

import asyncio
import logging
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import faust
from faust.transport.drivers import aiokafka as driver

from earful.broker.kafka import Partition, group_name, tls_context, topic_name
from earful.broker.messages import BATCHES_AT_ONCE, GATHER_SECONDS, LANES, Lane, Message
from earful.config import Settings
from earful.errors import EarfulError

# They report every retry, with a traceback. Faust's subclasses below log under this module's name.
for _name in ("faust", "mode", "aiokafka", __name__):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)

# A usual message's size. Live ones are often one comment each, and bulk ones hundreds.
MESSAGE_BYTES: dict[Lane, int] = {"live": 375, "bulk": 18_750}


class _ConsumeOnly(faust.App):
    class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc,valid-type]
        enable_kafka_producer = False
        enable_web = False


class _CommittedThread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: Any) -> Any:
        # Faust has no setting for this, and would count what a producer's transaction aborted.
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"
        return consumer


class _CommittedConsumer(driver.Consumer):
    def _new_consumer_thread(self) -> Any:
        return _CommittedThread(self, loop=self.loop, beacon=self.beacon)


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


def _batches(events: Sequence[Any], most_bytes: int) -> Iterator[list[Any]]:
    batch, size = [], 0
    for event in events:
        batch.append(event)
        size += len(event.message.value or b"")
        if size >= most_bytes:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _message(event: Any, lane: Lane) -> Message:
    m = event.message
    origin = f"{m.topic}, partition {m.partition}, offset {m.offset}"
    return Message(origin, m.value or b"", m.timestamp, lane)


class Consumer:
    """An app for each lane: in one, a full bulk buffer would stop the fetching of live messages."""

    def __init__(
        self, settings: Settings, handle: Callable[[list[Message]], object], batch_bytes: int
    ) -> None:
        self._batch_bytes = batch_bytes
        self._settings = settings
        self._handle = handle
        self._apps: list[faust.App] = []
        self._failure: BaseException | None = None
        self._executor = ThreadPoolExecutor(BATCHES_AT_ONCE * len(LANES))
        self._in_hand: set[asyncio.Task[bool]] = set()

    @property
    def settled(self) -> bool:
        """Whether it is in both groups, and not in the middle of a rebalance."""
        return bool(self._apps) and all(
            app.rebalancing_count and not app.rebalancing for app in self._apps
        )

    @property
    def partitions(self) -> set[Partition]:
        """Only while `settled`."""
        return {
            (part.topic, part.partition) for app in self._apps for part in app.consumer.assignment()
        }

    def run(self, stop: threading.Event) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            asyncio.run(self._run(scratch, stop))
        if self._failure:
            raise self._failure

    async def _run(self, scratch: str, stop: threading.Event) -> None:
        self._apps = apps = [self._app(lane, scratch, stop) for lane in LANES]
        starting = asyncio.gather(*(app.start() for app in apps))
        try:
            while not stop.is_set() and not self._failure:
                await asyncio.sleep(0.2)
                crash = (starting.done() and starting.exception()) or next(
                    filter(None, (app.crash_reason for app in apps)), None
                )
                if crash:
                    self._failure = EarfulError(f"The Kafka consumer failed: {crash!r}")
        finally:
            stop.set()
            await asyncio.gather(*self._in_hand, return_exceptions=True)
            await asyncio.gather(*(app.stop() for app in apps))

    def _app(self, lane: Lane, scratch: str, stop: threading.Event) -> faust.App:
        settings, ahead = self._settings, self._batch_bytes // MESSAGE_BYTES[lane]
        app = _ConsumeOnly(
            group_name(settings, lane),
            broker=[f"kafka://{address}" for address in settings.kafka_addresses],
            broker_client_id="earful",
            broker_credentials=_credentials(settings),
            broker_session_timeout=settings.kafka_session_seconds,
            broker_heartbeat_interval=1,
            broker_request_timeout=settings.kafka_session_seconds + 20,
            broker_rebalance_timeout=settings.kafka_session_seconds + 10,
            broker_commit_interval=0.5,
            broker_commit_every=None,
            broker_max_poll_records=ahead,
            stream_buffer_maxsize=ahead,
            # A batch that another worker repeats counts once, so a rebalance need wait for none.
            stream_wait_empty=False,
            consumer_auto_offset_reset="earliest",
            table_standby_replicas=0,
            topic_disable_leader=True,
            topic_allow_declare=False,
            web_enabled=False,
            datadir=scratch,
            loop=asyncio.get_running_loop(),
        )
        app.transport.Consumer = _CommittedConsumer  # type: ignore[misc]
        topic = app.topic(topic_name(settings, lane), key_serializer="raw", value_serializer="raw")

        async def score(stream: Any) -> None:
            room, latest = asyncio.Semaphore(BATCHES_AT_ONCE), None
            # take() would acknowledge a batch whose body raised.
            async for events in stream.noack_take(ahead, within=GATHER_SECONDS):
                for batch in _batches(events, self._batch_bytes):
                    await room.acquire()
                    # What came before a rebalance is fetched again, by whoever has it now.
                    batch = [
                        e for e in batch if e.message.generation_id == app.consumer_generation_id
                    ]
                    latest = asyncio.create_task(
                        self._see_through(stream, batch, lane, latest, stop)
                    )
                    self._in_hand.add(latest)
                    latest.add_done_callback(self._in_hand.discard)
                    latest.add_done_callback(lambda _: room.release())

        app.agent(topic, name=f"score_{lane}")(score)
        return app

    async def _see_through(
        self,
        stream: Any,
        events: list[Any],
        lane: Lane,
        before: asyncio.Task[bool] | None,
        stop: threading.Event,
    ) -> bool:
        """Acknowledges only after the batch `before`, or Faust might commit past that one."""
        handled = not events or await self._handled(events, lane, stop)
        if (before and not await before) or not handled:
            return False
        try:
            for event in events:
                await stream.ack(event)
        except Exception as error:
            self._failure = error
            return False
        return True

    async def _handled(self, events: list[Any], lane: Lane, stop: threading.Event) -> bool:
        """Never raises: Faust would restart the agent and read on past the batch."""

        def handle() -> bool:
            if stop.is_set() or self._failure:
                return False
            try:
                self._handle([_message(event, lane) for event in events])
            except BaseException as error:
                self._failure = error
                return False
            return True

        return await asyncio.wrap_future(self._executor.submit(handle))
