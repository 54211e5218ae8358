"""Each wrong setting is named every time, however a refusal and the hanging up are timed."""

import os
import socketserver
import threading
from contextlib import contextmanager

import pytest
import trustme
from kafka import errors

from earful.broker.kafka import Kafka, tls_context
from earful.broker.kafka_errors import await_broker, explained
from earful.config import Settings
from earful.errors import EarfulError, Outage
from tests.support.kafka import PASSWORD, USER
from tests.support.machine import free_port

pytestmark = pytest.mark.kafka
REPEATS = int(os.getenv("TEST_REPEATS", "2"))
LOGIN = {"username": USER, "password": PASSWORD}
WRONG = {"username": USER, "password": "not-the-password"}


def settings_for(address, **kafka):
    named = {f"kafka_{name}": value for name, value in kafka.items()}
    return Settings(database_url="postgresql:///unused", kafka_servers=address, **named)


def problem(settings):
    with pytest.raises(EarfulError) as raised, Kafka(None, settings):
        pass
    assert not isinstance(raised.value, Outage), raised.value
    return str(raised.value)


@pytest.mark.parametrize(
    ("listener", "kafka", "says"),
    [
        ("SASL_SSL", WRONG, "`kafka_password`"),
        ("SASL_SSL", WRONG | {"mechanism": "SCRAM-SHA-256"}, "`kafka_password`"),
        ("SASL_SSL", WRONG | {"mechanism": "SCRAM-SHA-512"}, "`kafka_password`"),
        ("SASL_SSL", LOGIN | {"mechanism": "SCRAM-SHA-512", "username": "x"}, "`kafka_username`"),
        ("SASL_SSL", LOGIN | {"ca_file": None}, "`kafka_ca_file`"),
        ("SASL_SSL", LOGIN | {"tls": False}, "`kafka_tls = true`"),
        ("SSL", {"tls": False}, "`kafka_tls = true`"),
        ("SSL", {}, "`kafka_cert_file`"),
        ("SSL", LOGIN, "`kafka_cert_file`"),
        ("PLAINTEXT", {}, "`kafka_tls = false`"),
        ("PLAINTEXT", LOGIN | {"tls": False}, "takes no login"),
    ],
)
def test_a_wrong_setting_is_named(kafka_broker, listener, kafka, says):
    address = kafka_broker.addresses[listener]
    settings = settings_for(address, **{"ca_file": kafka_broker.ca_file} | kafka)
    for _ in range(REPEATS):
        found = problem(settings)
        assert says in found
        assert PASSWORD not in found
        assert WRONG["password"] not in found


@pytest.mark.parametrize(("listener", "tls"), [("SASL_SSL", True), ("CONTROLLER", False)])
def test_a_server_that_hangs_up_later_gets_a_list_of_causes(
    kafka_broker, monkeypatch, listener, tls
):
    monkeypatch.setattr("earful.broker.kafka.TIMEOUT_MS", 1000)
    settings = settings_for(kafka_broker.addresses[listener], ca_file=kafka_broker.ca_file, tls=tls)
    with pytest.raises(Outage, match=r"check the port .* needs a login"), Kafka(None, settings):
        pass


def test_a_certificate_from_another_authority_is_named(kafka_broker, tmp_path):
    own = str(tmp_path / "own.pem")
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(own)
    address = kafka_broker.addresses["SSL"]
    settings = settings_for(address, ca_file=kafka_broker.ca_file, cert_file=own)
    for _ in range(REPEATS):
        assert "`kafka_cert_file`" in problem(settings)


def test_a_password_that_stops_working_is_named_too(kafka_broker):
    settings = settings_for(
        kafka_broker.addresses["SASL_SSL"], ca_file=kafka_broker.ca_file, **WRONG
    )
    with (
        pytest.raises(EarfulError, match="kafka_password"),
        explained(settings, tls_context(settings)),
    ):
        raise errors.KafkaConnectionError("socket disconnected")


def test_one_server_that_answers_is_enough(kafka_broker):
    servers = [f"127.0.0.1:{free_port()}", kafka_broker.addresses["SSL"], kafka_broker.address]
    assert await_broker(settings_for(servers), None, 60) is None


@contextmanager
def answering(words):
    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(65536)
            self.request.sendall(words)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


@pytest.mark.parametrize("tls", [False, True])
def test_the_port_of_another_service_is_named(tls):
    with answering(b"HTTP/1.1 400 Bad Request\r\n\r\n") as address:
        assert "Check the port" in problem(settings_for(address, tls=tls))


@pytest.mark.parametrize("tls", [False, True])
def test_a_closed_port_or_hanging_up_is_an_outage(tls):
    with answering(b"") as hanging_up:
        for address in (hanging_up, f"127.0.0.1:{free_port()}"):
            settings = settings_for(address, tls=tls)
            with (
                pytest.raises(Outage, match=f"{address} does not answer"),
                explained(settings, tls_context(settings)),
            ):
                raise errors.KafkaTimeoutError
