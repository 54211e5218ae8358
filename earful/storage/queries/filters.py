"""The one filter that every question takes, from the command line or over HTTP."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any, Literal
from zoneinfo import ZoneInfo

from msgspec import Struct

from earful.errors import EarfulError
from earful.storage.queries.search import text_test
from earful.types import storable

UNITS = {"h": "hours", "d": "days", "w": "weeks"}
PLACE = {"source": "source = :source", "subject": "subject = :subject"}
TIME = {"since": "created_at >= :since", "until": "created_at < :until"}
# No comment lies outside these, and sums on dates between them cannot overflow.
EARLIEST, LATEST = datetime(1899, 1, 1, tzinfo=UTC), datetime(2201, 1, 1, tzinfo=UTC)

Grain = Literal["hour", "day", "week", "month", "year"]


class Filter(Struct, frozen=True):
    source: str | None = None
    subject: str | None = None
    topic: str | None = None
    since: datetime | None = None
    until: datetime | None = None  # exclusive
    search: str | None = None

    def where(self, key: str = "id") -> tuple[str, dict[str, Any]]:
        """A condition on all but the topic, and its parameters. For aspects, `key` differs."""
        condition, parameters = self._where(PLACE | TIME)
        words, patterns = text_test(self.search)
        if patterns and key != "id":
            words = f"""(source, {key}) IN (
                SELECT source, id FROM earful.comments WHERE {condition} AND {words}
            )"""
        return f"{condition} AND {words}", parameters | patterns

    def _where(self, tests: dict[str, str]) -> tuple[str, dict[str, Any]]:
        given = {name: storable(value) for name in tests if (value := getattr(self, name))}
        return " AND ".join(tests[name] for name in given) or "true", given

    def counting(
        self, zone: ZoneInfo, grain: Grain, key: str = "id"
    ) -> tuple[dict[str, str], dict[str, Any]]:
        """Pieces of a query that takes whole `days` from totals and the `cut` ones from rows."""
        first = self.since and day_of(self.since - timedelta.resolution, zone) + timedelta(1)
        after = self.until and day_of(self.until, zone)
        starts = {"day_start": _start(grain, "day"), "row_start": _start(grain, "created_at")}
        if grain == "hour" or self.search or (first and after and first >= after):
            rows, parameters = self.where(key)
            return starts | {"days": "false", "cut": rows}, parameters | {"zone": zone.key}
        place, parameters = self._where(PLACE)
        days, cut = [place], []
        if first:
            parameters |= {"first": first, "since": self.since, "dawn": midnight(first, zone)}
            days.append("day >= :first")
            cut.append("created_at >= :since AND created_at < :dawn")
        if after:
            parameters |= {"after": after, "dusk": midnight(after, zone), "until": self.until}
            days.append("day < :after")
            cut.append("created_at >= :dusk AND created_at < :until")
        pieces = {"days": " AND ".join(days), "cut": f"{place} AND ({' OR '.join(cut) or 'false'})"}
        return starts | pieces, parameters | {"zone": zone.key}


def day_of(moment: datetime, zone: tzinfo) -> date:
    return moment.astimezone(zone).date()


def midnight(day: date, zone: tzinfo) -> datetime:
    """In UTC, since Python subtracts and compares two times of one zone by its wall clock."""
    return datetime.combine(day, time(), zone).astimezone(UTC)


def _start(grain: Grain, column: str) -> str:
    """SQL for the first moment of the hour, or the first day of the longer span, in `:zone`."""
    if grain == "hour":
        return f"date_trunc('hour', CAST({column} AS timestamptz), :zone)"
    local = "CAST(day AS timestamp)" if column == "day" else f"{column} AT TIME ZONE :zone"
    return f"CAST(date_trunc('{grain}', {local}) AS date)"


def _moment(text: str | None, zone: tzinfo, days_after: int) -> datetime | None:
    if not text:
        return None
    try:
        if ago := re.fullmatch(r"(\d+) ?([hdw])", text.lower()):
            moment = datetime.now(UTC) - timedelta(**{UNITS[ago[2]]: int(ago[1])})
        elif len(text) <= len("2026-03-01"):
            moment = midnight(date.fromisoformat(text) + timedelta(days_after), zone)
        else:
            moment = datetime.fromisoformat(text)
        moment = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError):
        raise EarfulError(
            f"Cannot read the time {text!r}. Write 2026-03-01, 2026-03-01T14:00, 7d or 12h."
        ) from None
    return min(max(moment, EARLIEST), LATEST)


def parse_period(
    since: str | None, until: str | None, zone: tzinfo
) -> tuple[datetime | None, datetime | None]:
    """A day given for `until` is included whole."""
    start, end = _moment(since, zone, 0), _moment(until, zone, 1)
    if start and end and start >= end:
        raise EarfulError(f"The period is empty: {since} is not before {until}.")
    return start, end


def read_filter(
    zone: tzinfo,
    source: str | None = None,
    subject: str | None = None,
    topic: str | None = None,
    since: str | None = None,
    until: str | None = None,
    search: str | None = None,
) -> Filter:
    """The filter that a user typed."""
    since, until = (None if (edge or "").lower() == "all" else edge for edge in (since, until))
    period, words = parse_period(since, until, zone), (search or "").strip()
    return Filter(source or None, subject or None, topic or None, *period, words or None)
