"""Which periods to compare, and the steps of a chart."""

from datetime import UTC, date, datetime, timedelta, tzinfo

from dateutil.relativedelta import relativedelta
from msgspec.structs import replace
from sqlalchemy import Connection

from earful.storage.queries.filters import EARLIEST, Filter, Grain, day_of, midnight
from earful.storage.queries.volume import extent, first_days, volumes
from earful.storage.state import read_state

USUAL_DAYS = (7, 30, 90, 365)
ENOUGH_COMMENTS = 100
# The share of a period, or of its comments, that may be missing without spoiling a comparison.
NEGLIGIBLE = 0.1
# A source whose last comment is no older than this is taken to be still going.
STILL_GOING = timedelta(2)
# The longest period, in days, that each grain is used for.
GRAINS: dict[Grain, int] = {"hour": 2, "day": 62, "week": 550, "month": 3700}


def period_before(chosen: Filter, zone: tzinfo, now: datetime) -> Filter | None:
    """The period to compare `chosen` with: the one that it names, or else the one just before.

    That is as long as the part of `chosen` that has passed. Calendar months are compared with
    calendar months. A day, week or month that is under way is compared with the same part of the
    one before it.
    """
    if not chosen.since or chosen.since >= now:
        return None
    end = min(chosen.until or now, now)
    start, stop = chosen.since.astimezone(zone), end.astimezone(zone)
    length = _calendar_length(chosen, zone, now)
    if chosen.versus_since or chosen.versus_until:
        since = chosen.versus_since or (chosen.versus_until or end) - (end - chosen.since)
        until = chosen.versus_until or since + (end - chosen.since)
    elif length:
        # Sums on local times go by the wall clock, so they keep to midnight when clocks change.
        since, until = start - length, min(stop - length, start)
    else:
        since, until = chosen.since - (end - chosen.since), chosen.since
    since, until = max(since.astimezone(UTC), EARLIEST), min(until.astimezone(UTC), now)
    if since >= now:
        return None
    return replace(chosen, since=since, until=until, versus_since=None, versus_until=None)


def _calendar_length(chosen: Filter, zone: tzinfo, now: datetime) -> relativedelta | None:
    """The months or days that the period spans, if it runs from one midnight to another."""
    if not (chosen.since and chosen.until):
        return None
    first, after = day_of(chosen.since, zone), day_of(chosen.until, zone)
    if (chosen.since, chosen.until) != (midnight(first, zone), midnight(after, zone)):
        return None
    days, is_over = (after - first).days, chosen.until <= now
    if first.day == after.day == 1 and (is_over or days <= 366):
        return relativedelta(after, first)
    return relativedelta(days=days) if is_over or days <= 7 else None


def is_incomplete(connection: Connection, earlier: Filter, later: Filter) -> bool:
    """Whether the data starts too late to cover `earlier`, so that counts cannot be compared.

    Each source is judged by its own first comment, so that adding a feed is no rise either.
    """
    if not (earlier.since and earlier.until):
        return True
    zone = read_state(connection).zone
    latest_start = day_of(earlier.since + (earlier.until - earlier.since) * NEGLIGIBLE, zone)
    firsts = first_days(connection, later.source)
    if not (late := [source for source, first in firsts.items() if first > latest_start]):
        return False
    found = volumes(connection, later.place(), "day", ("source",))
    missed = sum(found.source[name].comments for name in late if name in found.source)
    return missed > NEGLIGIBLE * found.total.comments


def recent_period(
    connection: Connection, chosen: Filter, now: datetime
) -> tuple[Filter, int | None]:
    """The latest stretch that is worth comparing with the one before it.

    Also its days, if it is a usual stretch that runs up to now.
    """
    zone = read_state(connection).zone
    today = day_of(min(chosen.until or now, now) - timedelta.resolution, zone)
    whole_days = Filter(chosen.source, chosen.subject, until=midnight(today + timedelta(1), zone))
    daily = volumes(connection, whole_days, "day", ("start",)).start
    first, last = min(daily, default=today), max(daily, default=today)

    def comments(days: int, back: int) -> int:
        return sum(v.comments for day, v in daily.items() if (last - day).days // days == back)

    usual = next(
        (
            days
            for days in USUAL_DAYS
            if min(comments(days, 0), comments(days, 1)) >= ENOUGH_COMMENTS
        ),
        None,
    )
    days = usual or (last - first).days // 2 + 1
    if usual and not chosen.until and today - last <= STILL_GOING:
        return replace(chosen, since=now - timedelta(days), until=now), days
    after = last + timedelta(1)
    until = min(midnight(after, zone), chosen.until or midnight(after, zone))
    return replace(chosen, since=midnight(after - timedelta(days), zone), until=until), None


def chart_span(connection: Connection, chosen: Filter, now: datetime) -> tuple[datetime, datetime]:
    """Where a period is open, the chart goes as far as the comments do, or up to now."""
    zone = read_state(connection).zone
    since = end = now
    if days := extent(connection, chosen):
        since, end = midnight(days[0], zone), midnight(days[1] + timedelta(1), zone)
    since = chosen.since or since
    until = chosen.until or (now if chosen.since else min(end, now))
    return min(since, until), until


def grain_for(since: datetime, until: datetime) -> Grain:
    return next((grain for grain, days in GRAINS.items() if (until - since).days <= days), "year")


def first_moment(start: date, zone: tzinfo) -> datetime:
    """Of a step, which the counts name by its first day or, if it is an hour, by its time."""
    return start if isinstance(start, datetime) else midnight(start, zone)


def steps(since: datetime, until: datetime, grain: Grain, zone: tzinfo) -> list[date]:
    """The start of each step that the period touches, as the counts name it."""
    if grain == "hour":
        hour = since.astimezone(zone).replace(minute=0, second=0, microsecond=0).astimezone(UTC)
        return [hour + timedelta(hours=n) for n in range(-((hour - until) // timedelta(hours=1)))]
    day = day_of(since, zone)
    start, step = {
        "day": (day, relativedelta(days=1)),
        "week": (day - timedelta(day.weekday()), relativedelta(weeks=1)),
        "month": (day.replace(day=1), relativedelta(months=1)),
        "year": (day.replace(month=1, day=1), relativedelta(years=1)),
    }[grain]
    starts = []
    while midnight(start, zone) < until:
        starts.append(start)
        start += step
    return starts
