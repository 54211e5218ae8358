"""Finds the setting that keeps earful out of Kafka.

kafka-python raises the same time-out whatever went wrong, so this opens one connection with
aiokafka, which passes on the broker's refusal.
"""

import asyncio
import logging
import socket
import ssl
from contextlib import suppress
from typing import Any

from aiokafka import errors
from aiokafka.conn import create_conn

from earful.config import Settings

logging.getLogger("aiokafka").setLevel(logging.CRITICAL + 1)


class WrongSetting(Exception):
    """Rests on what a server said. Hanging up proves nothing, since a stopping broker does too."""


def _connect(host: str, port: int, seconds: float, **security: Any) -> None:
    async def connect() -> None:
        connection = await create_conn(host, port, request_timeout_ms=1000 * seconds, **security)
        await connection.close()

    asyncio.run(connect())


def _check_tls(host: str, port: int, context: ssl.SSLContext | None, seconds: float) -> None:
    """Raises WrongSetting if the server and the settings differ about TLS. Sends no secret."""
    try:
        with (
            socket.create_connection((host, port), seconds) as line,
            (context or ssl.create_default_context()).wrap_socket(
                line, server_hostname=host
            ) as tls,
        ):
            if context:
                tls.recv(1)  # TLS 1.3 refuses a client's certificate only after the handshake
                return
    except ssl.SSLCertVerificationError as error:
        if context:
            raise WrongSetting(
                f"has a certificate that is not trusted ({error.verify_message}). "
                "Check `kafka_ca_file`."
            ) from None
    except OSError as error:
        reason = getattr(error, "reason", None) or ""
        if "ALERT" in reason and ("CERTIFICATE" in reason or "UNKNOWN_CA" in reason):
            raise WrongSetting(
                "needs a client's certificate that it trusts. Check `kafka_cert_file`."
            ) from None
        if context:
            with suppress(OSError, errors.KafkaError):
                _connect(host, port, seconds)
                raise WrongSetting(
                    "does not use TLS. Check the port in `kafka_servers`, "
                    "or set `kafka_tls = false`."
                ) from None
        if reason in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
            raise WrongSetting(
                "answers, but not as a Kafka broker does. Check the port in `kafka_servers`."
            ) from None
        return
    raise WrongSetting("uses TLS. Check the port in `kafka_servers`, or set `kafka_tls = true`.")


def probe(address: str, context: ssl.SSLContext | None, settings: Settings, seconds: float) -> None:
    """Returns if the broker takes the connection. Raises WrongSetting, or OSError for an outage."""
    name, _, number = address.rpartition(":")
    host, port = name.strip("[]"), int(number)
    try:
        _connect(host, port, seconds, **security_options(settings, context))
    except errors.IllegalSaslStateError:
        raise WrongSetting(
            "takes no login. Check `kafka_servers`, or drop `kafka_username`."
        ) from None
    except (errors.SaslAuthenticationFailed, errors.UnsupportedSaslMechanismError):
        raise WrongSetting(
            f"refused the login of {settings.kafka_username!r}. "
            "Check `kafka_username`, `kafka_password` and `kafka_mechanism`."
        ) from None
    except (OSError, errors.KafkaError) as error:
        _check_tls(host, port, context, seconds)
        raise error if isinstance(error, OSError) else ConnectionError("it hung up") from None


def security_options(settings: Settings, context: ssl.SSLContext | None) -> dict[str, Any]:
    """kafka-python and aiokafka have the same names for them."""
    protocol = "SSL" if context else "PLAINTEXT"
    if not settings.kafka_username:
        return {"security_protocol": protocol, "ssl_context": context}
    return {
        "security_protocol": f"SASL_{protocol}",
        "ssl_context": context,
        "sasl_mechanism": settings.kafka_mechanism,
        "sasl_plain_username": settings.kafka_username,
        "sasl_plain_password": settings.kafka_password,
    }
