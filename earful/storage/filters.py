"""The one filter that every question takes, from the command line or over HTTP."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any

from msgspec import Struct

from earful.errors import EarfulError
from earful.storage.topics import fold
from earful.types import storable

UNITS = {"h": "hours", "d": "days", "w": "weeks"}


class Filter(Struct, frozen=True):
    source: str | None = None
    subject: str | None = None
    topic: str | None = None
    since: datetime | None = None
    until: datetime | None = None  # exclusive

    def where(self, time_column: str = "created_at") -> tuple[str, dict[str, Any]]:
        """A condition and its parameters, for a view that has the columns in use."""
        tests = {
            "source": "source = :source",
            "subject": "subject = :subject",
            "topic": "topic IN (:topic, :folded)",
            "since": f"{time_column} >= :since",
            "until": f"{time_column} < :until",
        }
        given = {name: storable(value) for name in tests if (value := getattr(self, name))}
        condition = " AND ".join(tests[name] for name in given) or "true"
        return condition, given | ({"folded": fold(given["topic"])} if self.topic else {})


def _moment(text: str | None, zone: tzinfo, days_after: int) -> datetime | None:
    if not text:
        return None
    try:
        if ago := re.fullmatch(r"(\d+) ?([hdw])", text.lower()):
            return datetime.now(UTC) - timedelta(**{UNITS[ago[2]]: int(ago[1])})
        if len(text) <= len("2026-03-01"):
            return datetime.combine(date.fromisoformat(text) + timedelta(days_after), time(), zone)
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=zone)
    except (ValueError, OverflowError):
        raise EarfulError(
            f"Cannot read the time {text!r}. Write 2026-03-01, 2026-03-01T14:00, 7d or 12h."
        ) from None


def parse_period(
    since: str | None, until: str | None, zone: tzinfo
) -> tuple[datetime | None, datetime | None]:
    """A day given for `until` is included whole."""
    start, end = _moment(since, zone, 0), _moment(until, zone, 1)
    if start and end and start >= end:
        raise EarfulError(f"The period is empty: {since} is not before {until}.")
    return start, end
