import json
import sys

import psutil
import pytest
from confluent_kafka import Producer
from kafka import KafkaAdminClient, errors

from earful.broker.kafka import Kafka, group_name, topic_name
from earful.config import Settings
from earful.storage.database import open_database, retry
from earful.types import Comment
from tests.support.database import assert_totals_equal_recount, rows
from tests.support.kafka import PASSWORD, USER
from tests.support.machine import ROOT, free_port, wait_for

pytestmark = pytest.mark.kafka


@pytest.fixture
def trivial(on_kafka):
    on_kafka.command = [sys.executable, "-m", "tests.support.trivial"]
    on_kafka.variables["PYTHONPATH"] = str(ROOT)
    return on_kafka


@pytest.fixture
def kafka(engine, kafka_settings):
    with Kafka(engine, kafka_settings) as kafka:
        yield kafka


def wait_for_comments(engine, count):
    wait_for(lambda: rows(engine, "SELECT count(*) FROM reporting.comments") == [(count,)])


def members(settings):
    admin, group = (
        KafkaAdminClient(bootstrap_servers=settings.kafka_servers),
        group_name(settings, "bulk"),
    )
    try:
        described = admin.describe_groups([group])[group]
        return (
            len(described["members"]) if described["group_state"] in ("Stable", "Empty") else None
        )
    except errors.BrokerResponseError:  # a new cluster has no store of groups yet
        return None
    finally:
        admin.close()


def test_from_a_file_through_two_workers_to_the_views(on_kafka, engine, kafka_settings):
    on_kafka.variables["EARFUL_KAFKA_SESSION_SECONDS"] = "300"
    workers = [on_kafka.start("worker") for _ in range(2)]
    wait_for(lambda: len(rows(engine, "SELECT name FROM earful.workers")) == 2)
    wait_for(lambda: members(kafka_settings) == 2)
    on_kafka.write(
        "reviews.csv", "id,text\n" + "".join(f"{n},The battery is awful\n" for n in range(6000))
    )
    on_kafka("import", "reviews.csv", "--source", "shop")
    wait_for_comments(engine, 6000)
    assert rows(engine, "SELECT topic, negative FROM reporting.daily") == [("battery", 6000)]
    wait_for(
        lambda: rows(engine, "SELECT count(*) FROM earful.workers WHERE records > 0") == [(2,)]
    )
    wait_for(lambda: on_kafka.json("status")["backlog"] == 0)  # offsets follow the commit
    assert len(on_kafka.json("status")["workers"]) == 2

    for worker in workers:
        worker.terminate()
    assert [worker.wait() for worker in workers] == [0, 0]
    assert members(kafka_settings) == 0  # long before their sessions would have timed out
    assert on_kafka.json("status")["workers"] == []


def test_any_client_and_compression_will_do_and_bad_messages_wait(
    trivial, engine, kafka, kafka_settings
):
    topic = topic_name(kafka_settings, "live")
    codecs = ("none", "gzip", "snappy", "lz4", "zstd")
    for codec in codecs:
        producer = Producer(
            {"bootstrap.servers": kafka_settings.kafka_servers, "compression.type": codec}
        )
        producer.produce(
            topic, json.dumps({"source": "s", "id": codec, "text": "+screen " * 99}), b"\xff"
        )
        assert producer.flush(30) == 0
    for bad in (None, b"\xff\0", b'{"source": "s", "text": "-strap", "author": "someone"}'):
        producer.produce(topic, bad)
    assert producer.flush(30) == 0

    trivial.start("run", "--port", 0)
    wait_for(lambda: kafka.backlog() == 0)
    audited = "SELECT sum(checked) FROM earful.kafka_positions"  # by another library than Faust's
    wait_for(lambda: rows(engine, audited) == [(len(codecs) + 3,)])
    assert sorted(rows(engine, "SELECT id FROM reporting.comments")) == sorted(zip(codecs))
    rejects = trivial.json("rejects")
    assert sorted(reject["reason"][:8] for reject in rejects) == [
        "`id` is ",
        "not JSON",
        "not JSON",
    ]
    assert "someone" not in str(rejects)

    with engine.begin() as connection:
        connection.exec_driver_sql(
            """UPDATE earful.rejects SET payload = replace(payload, '{', '{"id": 1, ')"""
        )
    assert trivial("rejects", "retry") == "1 accepted, 2 still rejected.\n"
    wait_for_comments(engine, len(codecs) + 1)
    assert trivial("rejects", "clear") == "Cleared 2.\n"


def secured(runner, broker, mechanism):
    runner.variables["EARFUL_KAFKA_CA_FILE"] = broker.ca_file
    if mechanism == "certificate":
        runner.variables["EARFUL_KAFKA_SERVERS"] = broker.addresses["SSL"]
        runner.variables["EARFUL_KAFKA_CERT_FILE"] = broker.cert_file
    else:
        runner.variables |= {
            "EARFUL_KAFKA_SERVERS": broker.addresses["SASL_SSL"],
            "EARFUL_KAFKA_USERNAME": USER,
            "EARFUL_KAFKA_PASSWORD": PASSWORD,
            "EARFUL_KAFKA_MECHANISM": mechanism,
        }


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "certificate"])
def test_tls_and_sasl_work_on_both_sides(trivial, engine, kafka_broker, mechanism):
    secured(trivial, kafka_broker, mechanism)
    trivial.start("worker")
    trivial("import", trivial.write("one.txt", "+screen"), "--source", "s")
    wait_for_comments(engine, 1)


def test_a_wrong_setting_fails_at_start_and_is_named(trivial, kafka_broker):
    secured(trivial, kafka_broker, "SCRAM-SHA-512")
    trivial.variables["EARFUL_KAFKA_PASSWORD"] = "not-the-password"
    problem = trivial.error("worker")
    assert "kafka_password" in problem
    assert "not-the-password" not in problem


def test_an_outage_is_waited_out_with_one_line(trivial, engine, kafka, kafka_broker):
    log = trivial.folder / "log"
    trivial.variables["EARFUL_LOG_FORMAT"] = "json"
    with log.open("w") as file:
        worker = trivial.start("worker", stderr=file)
    kafka.publish([Comment("s", "before", "+screen")], "live")
    wait_for_comments(engine, 1)
    kafka_broker.kill()
    try:
        wait_for(lambda: "Waiting for the broker" in log.read_text())
    finally:
        kafka_broker.start()
    retry(lambda: kafka.publish([Comment("s", "after", "+screen")], "live"))
    wait_for_comments(engine, 2)
    wait_for(lambda: "Back in touch" in log.read_text())
    assert worker.poll() is None
    assert [json.loads(line)["level"] for line in log.read_text().splitlines()] == [
        "info",
        "warning",
        "info",
    ]
    assert_totals_equal_recount(engine)


def test_a_stalled_worker_exits(trivial, engine, kafka):
    trivial.variables["EARFUL_STALL_SECONDS"] = "6"
    kafka.publish([Comment("s", "1", "+screen")], "live")
    with engine.begin() as connection:
        connection.exec_driver_sql("LOCK earful.comments")
        assert "No progress for 6 s" in trivial.error("worker")


def test_a_restored_database_resumes_where_its_backup_was_made(
    trivial, engine, kafka, new_database
):
    worker = trivial.start("worker")
    kafka.publish([Comment("s", "1", "+screen")], "live")
    wait_for_comments(engine, 1)
    trivial("database", "backup", "before.dump")
    kafka.publish([Comment("s", "2", "+strap")], "live")
    checked = "SELECT sum(checked) FROM earful.kafka_positions"
    wait_for(lambda: rows(engine, checked) == [(2,)])
    worker.terminate()
    worker.wait()
    trivial.variables["EARFUL_DATABASE_URL"] = url = new_database()
    trivial("database", "restore", "before.dump")
    assert trivial.json("status")["backlog"] == 1
    trivial.start("worker")
    with open_database(Settings(database_url=url)) as restored:
        wait_for_comments(restored, 2)


def test_no_role_opens_a_port_that_it_was_not_asked_to(trivial, engine, kafka_settings):
    def listening(process):
        sockets = psutil.Process(process.pid).net_connections("inet")
        return {tuple(s.laddr) for s in sockets if not s.raddr}

    quiet = [trivial.start(role) for role in ("worker", "scheduler", "collect")]
    ports = {role: free_port() for role in ("web", "run", "metrics")}
    asked = {role: trivial.start(role, "--port", ports[role]) for role in ("web", "run")}
    trivial.variables["EARFUL_METRICS_PORT"] = str(ports["metrics"])
    asked["metrics"] = trivial.start("worker")
    wait_for(lambda: members(kafka_settings) == 3)
    assert [(process.poll(), listening(process)) for process in quiet] == [(None, set())] * 3
    for role, process in asked.items():
        assert wait_for(lambda: listening(process)) == {("127.0.0.1", ports[role])}  # noqa: B023
