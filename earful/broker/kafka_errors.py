"""kafka-python's errors, as an outage to wait out or a setting to put right."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from kafka import errors

from earful.config import Settings
from earful.errors import EarfulError, Outage

REFUSALS = (errors.SaslAuthenticationFailedError, errors.UnsupportedSaslMechanismError)
TIME_OUTS = (errors.KafkaTimeoutError, errors.RequestTimedOutError)


class _Causes(logging.Handler):
    """A failed connection is raised as a bare time-out. Only the log says why it failed."""

    latest: BaseException | None = None

    def emit(self, record: logging.LogRecord) -> None:
        for cause in record.args or ():
            # The last attempt is cut short by the deadline, and must not hide a refusal before it.
            if (
                isinstance(cause, Exception)
                and not isinstance(self.latest, REFUSALS)
                and not isinstance(cause, TIME_OUTS)
            ):
                self.latest = cause


# This also keeps its report of every retry out of earful's log.
_causes = _Causes(logging.WARNING)
logging.getLogger("kafka").addHandler(_causes)
logging.getLogger("kafka").propagate = False


@contextmanager
def explained(settings: Settings, protocol: str) -> Iterator[None]:
    where = f"Kafka at {', '.join(settings.kafka_addresses)}"
    _causes.latest = None
    try:
        yield
    except errors.KafkaError as error:
        cause = _causes.latest or error
        if isinstance(error, REFUSALS) or isinstance(cause, REFUSALS):
            raise EarfulError(
                f"{where} refused the login of {settings.kafka_username!r}. "
                "Check `kafka_username`, `kafka_password` and `kafka_mechanism`."
            ) from None
        if "CERTIFICATE_VERIFY_FAILED" in str(cause):
            raise EarfulError(
                f"{where} has a certificate that is not trusted. Check `kafka_ca_file`. ({cause})"
            ) from None
        if error.retriable or isinstance(error, errors.KafkaTimeoutError):
            raise Outage(f"{where} does not answer over {protocol} ({cause}).") from None
        raise EarfulError(f"{where} refused: {error}.") from None
