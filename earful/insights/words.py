"""Numbers, dates, links and quotes, as sentences and messages give them."""

import re
from datetime import datetime, time, timedelta, tzinfo
from urllib.parse import urlencode

# Characters that would act on a terminal, or reverse the text after them.
CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.0095 else f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def date_words(moment: datetime, zone: tzinfo, now: datetime | None = None) -> str:
    """Such as "29 December". The year is left out within half a year of `now`."""
    local = moment.astimezone(zone)
    year = "" if now and abs(now - moment) < timedelta(183) else f" {local.year}"
    return f"{local.day} {local:%B}{year}"


def period_words(
    since: datetime, until: datetime, zone: tzinfo, now: datetime | None = None
) -> str:
    """Such as "21 to 22 February 2015", or one date. `until` is exclusive."""
    first, last = since.astimezone(zone), (until - timedelta.resolution).astimezone(zone)
    end = date_words(last, zone, now)
    if first.year != last.year:
        return f"{date_words(first, zone, now)} to {end}"
    if first.month != last.month:
        return f"{first.day} {first:%B} to {end}"
    return end if first.day == last.day else f"{first.day} to {end}"


def moment_words(moment: datetime, zone: tzinfo, now: datetime) -> str:
    """The date, and also the time if that is within the last two days and is not midnight."""
    local, day = moment.astimezone(zone), date_words(moment, zone, now)
    is_timed = now - moment < timedelta(2) and local.time() != time()
    return f"{local:%H:%M} on {day}" if is_timed else day


def link(**parameters: object) -> str:
    """The dashboard's query string."""
    given = {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in parameters.items()
        if value
    }
    return "?" + urlencode(given)


def shortened(text: str, longest: int = 200) -> str:
    """On one line, and cut at a space if it is too long."""
    text = " ".join(text.split())
    return text if len(text) <= longest else text[:longest].rsplit(" ", 1)[0] + "…"


def inert(text: str) -> str:
    """For chat services. A zero-width space keeps users' words from becoming a mention or link."""
    return re.sub(r"[@<]|\](?=\()", "\\g<0>\u200b", " ".join(text.split()))
