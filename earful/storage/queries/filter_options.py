"""Reads a filter from what a user typed. The command line and the API take the same options."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from earful.errors import EarfulError
from earful.storage.queries.filters import EARLIEST, LATEST, Filter, day_of, midnight

UNITS = {"h": "hours", "d": "days", "w": "weeks"}
MOST_TAGS = 50
LONGEST_SEARCH = 200


class Option(NamedTuple):
    help: str
    repeats: bool = False


# Each is an argument of `read_filter`, a command's option and a parameter of the API.
OPTIONS = {
    "source": Option("The source's exact name."),
    "subject": Option("The subject's exact name."),
    "topic": Option("A topic, or one that is merged into it."),
    "theme": Option("A theme's name or id, or: complaining, leaving, vague, no theme."),
    "tag": Option("KEY=VALUE. Repeat it for other keys, or for more values of one.", repeats=True),
    "rating": Option("Whole stars: 1, 1-2 or 1,5.", repeats=True),
    "search": Option('Whole words or "phrases" that a comment must all hold. crash* is a prefix.'),
    "period": Option("2026-03, 2026-W10, 2026-Q1, 2026, a day, this-week or last-month."),
    "since": Option("2026-03-01, 2026-03-01T14:00, a time ago (7d, 12h), or all."),
    "until": Option("Likewise. A day is included whole. Default: now, if there is a start."),
    "versus": Option("The calendar period to compare with. Default: the period just before."),
    "versus_since": Option("The start of the period to compare with."),
    "versus_until": Option("The end of the period to compare with."),
}
COMPARING = ("versus", "versus_since", "versus_until")


def read_filter(
    zone: tzinfo,
    source: str | None = None,
    subject: str | None = None,
    topic: str | None = None,
    since: str | None = None,
    until: str | None = None,
    search: str | None = None,
    tag: Sequence[str] | None = None,
    rating: Sequence[str] | None = None,
    period: str | None = None,
    versus: str | None = None,
    versus_since: str | None = None,
    versus_until: str | None = None,
    theme: str | None = None,
) -> Filter:
    if len(search or "") > LONGEST_SEARCH:
        raise EarfulError(f"A search has at most {LONGEST_SEARCH} characters.")
    start, end = _read_period(period, since, until, zone)
    now = datetime.now(UTC)
    if start and not end and start < now:
        end = now  # "the last 7 days" must not take in comments that are dated ahead
    versus_start, versus_end = _read_period(versus, versus_since, versus_until, zone)
    return Filter(
        source=source or None,
        subject=subject or None,
        topic=topic or None,
        since=start,
        until=end,
        search=(search or "").strip() or None,
        tags=_read_tags(tag or ()),
        ratings=_read_ratings(rating or ()),
        versus_since=versus_start,
        versus_until=versus_end,
        theme=(theme or "").strip() or None,
    )


def _read_tags(typed: Sequence[str]) -> tuple[tuple[str, str], ...]:
    if len(typed) > MOST_TAGS:
        raise EarfulError(f"A filter has at most {MOST_TAGS} tags.")
    tags = []
    for pair in filter(None, typed):
        if not (found := re.fullmatch(r"((?:\\.|[^\\=])*)=(.*)", pair, re.DOTALL)):
            raise EarfulError(f"Cannot read the tag {pair!r}. Write KEY=VALUE, as in country=DE.")
        tags.append((re.sub(r"\\([\\=])", r"\1", found[1]), found[2]))
    return tuple(tags)


def write_tag(key: str, value: str) -> str:
    """As a filter takes it. A key may hold "=" too, as a survey's question does: "1=bad"."""
    return re.sub(r"[\\=]", r"\\\g<0>", key) + f"={value}"


def _read_ratings(typed: Sequence[str]) -> tuple[int, ...]:
    stars: set[int] = set()
    for part in filter(None, ",".join(typed).replace(" ", "").split(",")):
        found = re.fullmatch(r"(-?\d{1,3})(?:-(-?\d{1,3}))?", part)
        if not found or int(found[1]) > int(found[2] or found[1]):
            raise EarfulError(f"Cannot read the rating {part!r}. Write whole stars: 1, 1-2 or 1,5.")
        stars.update(range(int(found[1]), int(found[2] or found[1]) + 1))
    return tuple(sorted(stars))


def _read_period(
    whole: str | None, since: str | None, until: str | None, zone: tzinfo
) -> tuple[datetime | None, datetime | None]:
    if not whole:
        return parse_period(since, until, zone)
    if since or until:
        raise EarfulError(f"Give either the period {whole!r} or a start and an end, not both.")
    start, end = _moment(whole, zone, 0), _moment(whole, zone, 1)
    # A time ago, such as 7d, has no end of its own.
    return start, end if start and end and end - start > timedelta(hours=1) else None


def parse_period(
    since: str | None, until: str | None, zone: tzinfo
) -> tuple[datetime | None, datetime | None]:
    """A day, week, month, quarter or year given for `until` is included whole."""
    start, end = _moment(since, zone, 0), _moment(until, zone, 1)
    if start and end and start >= end:
        raise EarfulError(f"The period is empty: {since} is not before {until}.")
    return start, end


def _moment(text: str | None, zone: tzinfo, lengths_after: int) -> datetime | None:
    if not text or text.lower() == "all":
        return None
    now = datetime.now(UTC)
    try:
        if ago := re.fullmatch(r"(\d+) ?([hdw])", text.lower()):
            moment = now - timedelta(**{UNITS[ago[2]]: int(ago[1])})
        elif calendar := _calendar_period(text.lower(), day_of(now, zone)):
            first, length = calendar
            moment = midnight(first + length * lengths_after, zone)
        else:
            moment = datetime.fromisoformat(text)
        moment = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError):
        raise EarfulError(
            f"Cannot read the time {text!r}. "
            "Write 2026-03-01, 2026-03-01T14:00, 2026-03, 2026-W10, last-month, 7d or 12h."
        ) from None
    return min(max(moment, EARLIEST), LATEST)


def _calendar_period(text: str, today: date) -> tuple[date, relativedelta] | None:
    """The first day and the length. Weeks start on Monday and are numbered as in ISO 8601."""
    week, month = relativedelta(weeks=1), relativedelta(months=1)
    if found := re.fullmatch(r"(this|last)[- ](week|month|quarter|year)", text):
        first, length = {
            "week": (today - timedelta(today.weekday()), week),
            "month": (today.replace(day=1), month),
            "quarter": (date(today.year, (today.month - 1) // 3 * 3 + 1, 1), month * 3),
            "year": (date(today.year, 1, 1), month * 12),
        }[found[2]]
        return (first - length if found[1] == "last" else first), length
    if found := re.fullmatch(r"(\d{4})(?:-([wq]?)(\d\d?))?", text):
        year, number = int(found[1]), int(found[3] or 1)
        if found[2] == "w":
            return date.fromisocalendar(year, number, 1), week
        months = {None: 12, "q": 3, "": 1}[found[2]]
        return date(year, (number - 1) * months + 1, 1), month * months
    if len(text) <= len("2026-03-01"):
        return date.fromisoformat(text.upper()), relativedelta(days=1)
    return None
