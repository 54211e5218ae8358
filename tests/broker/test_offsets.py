"""The database, and not the consumer or its group, knows what was stored from a real Kafka."""

import asyncio
import json
from contextlib import closing

import pytest
from confluent_kafka import Producer
from faust.transport.consumer import Consumer as FaustConsumer
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread
from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition
from kafka.admin import ConfigResource

from earful.broker import consumer
from earful.broker.kafka import Kafka, group_name, topic_name
from earful.broker.log_reader import LogReader
from earful.storage.database import retry
from earful.storage.queries.losses import recent_losses
from earful.storage.write.offsets import Partition
from earful.types import Comment
from earful.workers import auditor
from tests.support.database import rows
from tests.support.kafka import frozen
from tests.support.machine import wait_for
from tests.support.pipeline import Pipeline

pytestmark = pytest.mark.kafka


class OnKafka(Pipeline):
    """With one partition in each lane."""

    def __init__(self, engine, settings, kafka, admin):
        super().__init__(engine, settings, kafka)
        self.admin, self.topic = admin, topic_name(settings, "live")
        self.partition = TopicPartition(self.topic, 0)

    def publish(self, *ids):
        for id in ids:
            retry(lambda id=id: self.publisher.publish([Comment("s", str(id), "+screen")], "live"))

    def produce(self, producer, id, key=None):
        producer.produce(self.topic, json.dumps({"source": "s", "id": id, "text": ""}), key)
        assert producer.flush(30) == 0

    def producer(self, **options):
        return Producer(
            {"bootstrap.servers": self.settings.kafka_servers, "log_level": 0} | options
        )

    def wait_until_checked(self, offset):
        checked = "SELECT checked FROM earful.kafka_positions WHERE topic = :topic"
        wait_for(lambda: rows(self.engine, checked, topic=self.topic) == [(offset,)])

    def ids(self):
        return sorted(map(int, self.stored()))

    def losses(self):
        with self.engine.connect() as connection:
            found = recent_losses(connection)
        return {loss.cause: loss.messages for loss in found if loss.topic == self.topic}


@pytest.fixture
def pipeline(engine, kafka_settings, tmp_path, monkeypatch):
    monkeypatch.setattr(auditor, "AUDIT_SECONDS", 0.2)
    kafka_settings.home, kafka_settings.kafka_partitions = str(tmp_path), 1
    admin = KafkaAdminClient(bootstrap_servers=kafka_settings.kafka_servers)
    with closing(admin), Kafka(engine, kafka_settings) as kafka:
        yield OnKafka(engine, kafka_settings, kafka, admin)


def test_what_faust_drops_is_stored_and_a_deaf_consumer_is_unhealthy(pipeline, monkeypatch):
    """Faust drops what it fetches during a rebalance, and may never fetch it again."""

    async def dropping(self, timeout, getmany=FaustConsumer.getmany):
        async for partition, message in getmany(self, timeout):
            if message.offset not in (0, 3, 4, 5):
                yield partition, message

    monkeypatch.setattr(FaustConsumer, "getmany", dropping)
    pipeline.publish(0, 1, 2)
    with pipeline.worker():
        assert "waiting to be given its share" in pipeline.problem()
        pipeline.wait_until_checked(3)
        wait_for(lambda: not pipeline.problem())
        monkeypatch.setattr(auditor, "OVERDUE_SECONDS", 0.3)
        for id in (3, 4, 5):
            pipeline.publish(id)
            pipeline.wait_until_checked(id + 1)
        wait_for(lambda: "delivers nothing" in str(pipeline.problem()))
        monkeypatch.setattr(auditor, "OVERDUE_SECONDS", 60)
        pipeline.publish(6)
        wait_for(lambda: not pipeline.problem())
    assert (pipeline.ids(), pipeline.losses()) == (list(range(7)), {})


def test_a_rebalance_ends_although_the_group_does_not_give_its_offsets(pipeline, monkeypatch):
    monkeypatch.setattr(consumer, "SEEK_SECONDS", 0.1)
    monkeypatch.setattr(AIOKafkaConsumerThread, "seek_to_committed", lambda _: asyncio.Future())
    pipeline.publish(0)
    with pipeline.worker():
        wait_for(lambda: pipeline.ids() == [0] and not pipeline.problem())


def test_a_broker_that_loses_its_last_writes_under_a_running_worker(pipeline, kafka_broker):
    with pipeline.worker():
        pipeline.publish(0, 1)
        pipeline.wait_until_checked(2)
        with frozen([kafka_broker.process]):
            kafka_broker.copy_data()
        pipeline.publish(2, 3)
        pipeline.wait_until_checked(4)
        kafka_broker.lose_writes_since_copy()
        kafka_broker.start()
        pipeline.publish(4, 5, 6, 7)
        wait_for(lambda: len(pipeline.ids()) == 8)
        wait_for(lambda: not pipeline.problem())
    assert pipeline.losses() == {"cut": 0}


def test_a_topic_that_is_deleted_under_a_running_worker_and_while_none_runs(pipeline):
    delivered = []
    with pipeline.worker(delivered.extend):
        pipeline.publish(0, 1, 2)
        pipeline.wait_until_checked(3)
        pipeline.admin.delete_topics([pipeline.topic])
        wait_for(lambda: pipeline.losses() == {"recreated": 0})
        pipeline.publish(3)
        pipeline.wait_until_checked(1)
        wait_for(lambda: not pipeline.problem())
    pipeline.publish(4, 5)
    pipeline.admin.delete_topics([pipeline.topic])
    wait_for(lambda: pipeline.topic not in pipeline.admin.list_topics())
    pipeline.publish(6)
    with pipeline.worker():
        wait_for(lambda: pipeline.losses() == {"recreated": 2})
        pipeline.wait_until_empty()
    assert pipeline.ids() == [0, 1, 2, 3, 6]


def test_the_offsets_of_the_first_release_carry_over_and_expiry_is_reported(
    pipeline, inline, caplog
):
    pipeline.publish(*range(7))
    group = group_name(pipeline.settings, "live")
    retry(pipeline.publisher.backlog)  # by now the broker has its store of offsets
    pipeline.admin.alter_group_offsets(group, {pipeline.partition: OffsetAndMetadata(2, "", -1)})
    assert pipeline.publisher.backlog() == 5
    pipeline.admin.delete_records({pipeline.partition: 5})
    with pipeline.worker():
        pipeline.wait_until_checked(7)
        committed = pipeline.admin.list_group_offsets
        wait_for(lambda: committed(group)[group][pipeline.partition].offset == 7)
    assert (pipeline.ids(), pipeline.losses()) == ([5, 6], {"expired": 3})
    notice = f"3 messages in the Kafka topic {pipeline.topic} expired"
    assert notice in caplog.text
    assert notice in inline("status").output

    # The group's offset is now a copy, which a database without positions does not trust.
    with pipeline.engine.begin() as connection:
        connection.exec_driver_sql("DELETE FROM earful.kafka_positions")
    assert pipeline.publisher.backlog() == 2


def test_aborted_transactions_and_compaction_leave_gaps_that_are_no_loss(pipeline):
    compact = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    pipeline.admin.delete_topics([pipeline.topic])
    wait_for(lambda: pipeline.topic not in pipeline.admin.list_topics())
    shape = {"num_partitions": 1, "configs": compact}
    pipeline.admin.create_topics({pipeline.topic: shape}, wait_for_metadata=True)
    producer = pipeline.producer(**{"transactional.id": pipeline.topic})
    producer.init_transactions(60)
    for id, key in enumerate("aabbcd"):
        producer.begin_transaction()
        pipeline.produce(producer, id, key)
        (producer.abort_transaction if id in (2, 5) else producer.commit_transaction)(30)
    with closing(LogReader(pipeline.settings)) as reader:
        wait_for(lambda: not reader.read(Partition(pipeline.topic, 0), 0, 0, 1)[0])
    with pipeline.worker():
        wait_for(lambda: len(pipeline.ids()) == 3)
        pipeline.produce(pipeline.producer(), 6, "e")
        pipeline.wait_until_checked(13)
    assert (pipeline.ids(), pipeline.losses()) == ([1, 3, 4, 6], {})
    assert pipeline.publisher.backlog() == 0


def test_a_new_topic_keeps_messages_for_weeks_and_a_lone_broker_syncs_them(pipeline):
    found = pipeline.admin.describe_configs([ConfigResource("topic", pipeline.topic)])
    configs = {name: about["value"] for name, about in found["topic"][pipeline.topic].items()}
    assert (configs["retention.ms"], configs["flush.messages"]) == (str(28 * 86_400_000), "1")
