"""Finds the setting that keeps earful out of Kafka, by going through a connection step by step.

kafka-python cannot tell. It raises a bare time-out whatever went wrong, and when a broker refuses
and hangs up in one breath, it drops the refusal unread.
"""

import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from kafka import errors
from kafka.net.sasl import get_sasl_mechanism
from kafka.protocol.metadata import ApiVersionsRequest, MetadataRequest
from kafka.protocol.parser import KafkaProtocol
from kafka.protocol.sasl import SaslAuthenticateRequest, SaslHandshakeRequest

from earful.config import Settings

Ask = Callable[[Any], Any]
NOT_KAFKA = "answers, but not as a Kafka broker does. Check the port in `kafka_servers`."
NO_TLS = "does not use TLS. Check the port in `kafka_servers`, or set `kafka_tls = false`."


class WrongSetting(Exception):
    """Rests on what a server said. Hanging up proves nothing: a broker that is stopping does."""


@contextmanager
def _connected(address: str, context: ssl.SSLContext | None, seconds: float) -> Iterator[Ask]:
    host, _, port = address.rpartition(":")
    host, parser = host.strip("[]"), KafkaProtocol(client_id="earful")
    line = socket.create_connection((host, int(port)), seconds)
    if context:
        line = context.wrap_socket(line, server_hostname=host.rstrip("."))

    def ask(request: Any) -> Any:
        parser.send_request(request)
        # A server that has hung up may have left its reason.
        with suppress(ConnectionError, ssl.SSLEOFError):
            line.sendall(parser.send_bytes())
        while received := line.recv(65536):
            if responses := parser.receive_bytes(received):
                return responses[0][1]
        raise ConnectionResetError("it hung up")

    with line:
        yield ask


def _log_in(ask: Ask, settings: Settings) -> None:
    offer = ask(SaslHandshakeRequest(mechanism=settings.kafka_mechanism, version=1))
    if offer.error_code == errors.IllegalSaslStateError.errno:
        raise WrongSetting("takes no login. Check `kafka_servers`, or drop `kafka_username`.")
    if offer.error_code:
        raise WrongSetting(f"offers only {', '.join(offer.mechanisms)}. Check `kafka_mechanism`.")
    login = get_sasl_mechanism(settings.kafka_mechanism)(
        sasl_mechanism=settings.kafka_mechanism,
        sasl_plain_username=settings.kafka_username,
        sasl_plain_password=settings.kafka_password,
        security_protocol="SASL_SSL",  # decides only whether it logs a warning
    )
    while not login.is_done():
        answer = ask(SaslAuthenticateRequest(login.auth_bytes(), version=0))
        if answer.error_code:
            raise WrongSetting(
                f"refused the login of {settings.kafka_username!r}. "
                "Check `kafka_username`, `kafka_password` and `kafka_mechanism`."
            )
        login.receive(answer.auth_bytes)


def _enter(ask: Ask, settings: Settings) -> None:
    offered = {api.api_key for api in ask(ApiVersionsRequest(version=0)).api_keys}
    if MetadataRequest.API_KEY not in offered:
        raise WrongSetting(NOT_KAFKA)
    if settings.kafka_username:
        _log_in(ask, settings)
    ask(MetadataRequest(topics=[], allow_auto_topic_creation=False, version=4))


def _try_other_ways(
    address: str, context: ssl.SSLContext | None, settings: Settings, seconds: float
) -> None:
    """Raises if the server answers to something that the settings rule out. Sends no secret."""
    with suppress(OSError, errors.KafkaError):
        if context:
            with _connected(address, None, seconds) as ask:
                ask(ApiVersionsRequest(version=0))
            raise WrongSetting(NO_TLS)
        with (
            suppress(ssl.SSLCertVerificationError),
            _connected(address, ssl.create_default_context(), seconds),
        ):
            pass
        raise WrongSetting(
            "uses TLS. Check the port in `kafka_servers`, or set `kafka_tls = true`."
        )
    if not settings.kafka_username:
        with suppress(OSError, errors.KafkaError), _connected(address, context, seconds) as ask:
            if ask(SaslHandshakeRequest(mechanism=settings.kafka_mechanism, version=1)).mechanisms:
                raise WrongSetting("needs a login. Set `kafka_username` and `kafka_password`.")


def probe(address: str, context: ssl.SSLContext | None, settings: Settings, seconds: float) -> None:
    """Returns if the broker lets earful in. Raises WrongSetting, or OSError for an outage."""
    try:
        with _connected(address, context, seconds) as ask:
            _enter(ask, settings)
    except ssl.SSLCertVerificationError as error:
        raise WrongSetting(
            f"has a certificate that is not trusted ({error.verify_message}). "
            "Check `kafka_ca_file`."
        ) from None
    except (ssl.SSLError, ConnectionResetError, BrokenPipeError, errors.KafkaError) as error:
        reason = getattr(error, "reason", None) or ""
        if "ALERT" in reason and ("CERTIFICATE" in reason or "UNKNOWN_CA" in reason):
            raise WrongSetting(
                "needs a client's certificate that it trusts. Check `kafka_cert_file`."
            ) from None
        if reason in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
            raise WrongSetting(NO_TLS) from None
        _try_other_ways(address, context, settings, seconds)
        if isinstance(error, errors.KafkaError):
            raise WrongSetting(NOT_KAFKA) from None
        raise
