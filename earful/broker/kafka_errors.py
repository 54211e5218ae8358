"""kafka-python's errors, as an outage to wait out or a setting to put right."""

import logging
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager

from kafka import errors

from earful.broker.kafka_probe import WrongSetting, probe
from earful.config import Settings
from earful.errors import EarfulError, Outage

REFUSALS = (errors.SaslAuthenticationFailedError, errors.UnsupportedSaslMechanismError)
# Short, since an outage is tried again.
LOOK_SECONDS = 3

# It reports every retry.
logging.getLogger("kafka").setLevel(logging.CRITICAL + 1)


def _where(settings: Settings) -> str:
    return f"Kafka at {', '.join(settings.kafka_addresses)}"


def _reach(settings: Settings, context: ssl.SSLContext | None, seconds: float) -> None:
    """Returns if any of the servers lets earful in."""
    wrong = cause = None
    for address in settings.kafka_addresses:
        try:
            return probe(address, context, settings, seconds)
        except WrongSetting as error:
            wrong = EarfulError(f"Kafka at {address} {error}")
        except OSError as error:
            cause = error.strerror or error
    raise wrong or Outage(f"{_where(settings)} does not answer ({cause}).")


def await_broker(settings: Settings, context: ssl.SSLContext | None, seconds: float) -> None:
    """Names a wrong setting at once, and gives a broker that is starting `seconds` to answer."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return _reach(settings, context, seconds)
        except Outage:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.5)


@contextmanager
def explained(settings: Settings, context: ssl.SSLContext | None) -> Iterator[None]:
    try:
        yield
    except errors.KafkaError as error:
        if not (error.retriable or isinstance(error, (errors.KafkaTimeoutError, *REFUSALS))):
            raise EarfulError(f"{_where(settings)} refused: {error}.") from None
        _reach(settings, context, LOOK_SECONDS)
        login = "" if settings.kafka_username else ", whether it needs a login (`kafka_username`)"
        raise Outage(
            f"{_where(settings)} answers, but is not ready ({error}). If that lasts, check the "
            f"port in `kafka_servers`{login}, and that each broker it advertises can be reached."
        ) from None
