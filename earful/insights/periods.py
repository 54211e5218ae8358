"""Which periods to compare, and the steps of a chart."""

from datetime import UTC, date, datetime, timedelta, tzinfo

from dateutil.relativedelta import relativedelta
from msgspec.structs import replace
from sqlalchemy import Connection

from earful.storage.queries.filters import EARLIEST, Filter, Grain, day_of, midnight
from earful.storage.queries.volume import volumes
from earful.storage.state import read_state

USUAL_DAYS = (7, 30, 90, 365)
ENOUGH_COMMENTS = 100
# A source whose last comment is no older than this is taken to be still going.
STILL_GOING = timedelta(2)
# The longest period, in days, that each grain is used for.
GRAINS: dict[Grain, int] = {"hour": 2, "day": 62, "week": 550, "month": 3700}


def period_before(chosen: Filter, zone: tzinfo, now: datetime) -> Filter | None:
    """As long as the part of `chosen` that has passed, and ending where it starts."""
    if not chosen.since or chosen.since >= now:
        return None
    end = min(chosen.until or now, now)
    first, after = day_of(chosen.since, zone), day_of(end, zone)
    if (chosen.since, end) == (midnight(first, zone), midnight(after, zone)):
        since = midnight(first - (after - first), zone)  # whole days, though clocks may change
    else:
        since = chosen.since - (end - chosen.since)
    return replace(chosen, since=max(since, EARLIEST), until=chosen.since)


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
        return replace(chosen, since=now - timedelta(days)), days
    after = last + timedelta(1)
    until = min(midnight(after, zone), chosen.until or midnight(after, zone))
    return replace(chosen, since=midnight(after - timedelta(days), zone), until=until), None


def grain_for(since: datetime, until: datetime) -> Grain:
    return next((grain for grain, days in GRAINS.items() if (until - since).days <= days), "year")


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
