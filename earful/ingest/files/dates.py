"""Dates as exports and spreadsheets spell them."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Any

from dateutil import parser

from earful.errors import BadRecord
from earful.ingest.files.options import DateOrder, NeedsOption

_NUMERIC = re.compile(r"(\d{1,2}) ?([-/.]) ?(\d{1,2}) ?\2 ?(\d{4}|\d\d)(?!\d)[ T,]*(.*)")
# "09 4, 2015", which is "September 4, 2015" with the month as a number.
_MONTH_AS_NUMBER = re.compile(r"(\d\d?) (\d\d?), (\d{4})")
# Words before a date, as in "Reviewed in Canada on March 3, 2021".
_LEAD_IN = re.compile(
    r"(?i)^(?:reviewed|posted|written|published|submitted|updated)\b(?:.* on)?:? "
)
# Shopee puts other details after the time: "2023-09-18 12:21 | Variation: White".
_AFTER_THE_TIME = re.compile(r"(?<=:\d\d) \| .*")
_CLOCK = re.compile(r"(?i)\d\d?:\d\d(:\d\d)? ?([ap]m)?")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
# A month's name, or a year that comes first.
_UNMISTAKABLE = re.compile(r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|^\d{4}\D")
_MISSING = {"", "-", "n/a", "na", "nan", "nat", "none", "null"}
SPREADSHEET_EPOCH = datetime.fromisoformat("1899-12-30")
# The abbreviations that RFC 5322 fixes, and Europe's. Others, such as IST, stand for several zones.
ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
ZONES |= {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}


def _clean(value: Any) -> str:
    text = unicodedata.normalize("NFKC", str(value)).strip()
    return _AFTER_THE_TIME.sub("", text) if "|" in text else text


def _offset(name: str | None, seconds: int | None) -> int | None:
    if seconds is None and name:
        return ZONES[name] * 3600
    return seconds


@lru_cache(10_000)
def _spelt_out(text: str) -> datetime:
    # The parser takes "GMT+2" the POSIX way, as two hours behind.
    text = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)| \([\w ]+\)$", "", text)
    text = _LEAD_IN.sub("", text).replace(" @ ", " ")
    moment = parser.parse(text, default=datetime.min, tzinfos=_offset)  # noqa: DTZ901
    if moment.year == 1:
        raise ValueError("no year")
    return moment


def _from_number(number: float) -> datetime:
    if 10_000 < number < 100_000:
        return SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 < number / per_second < 1e10:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError("out of range")


@lru_cache(10_000)
def _iso_day(first: str, second: str, year: str, order: DateOrder) -> str:
    day, month = (first, second) if order == "dmy" else (second, first)
    century = "" if len(year) == 4 else "19" if year > "68" else "20"
    return date(int(century + year), int(month), int(day)).isoformat()


def _parse(text: str, order: DateOrder) -> datetime:
    if match := _NUMERIC.fullmatch(text):
        first, _, second, year, clock = match.groups()
        text = f"{_iso_day(first, second, year, order)} {'0' * (clock[1:2] == ':')}{clock}".strip()
    elif _NUMBER.fullmatch(text) and not re.fullmatch(r"\d{8}", text):
        return _from_number(float(text))
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    if match := _MONTH_AS_NUMBER.fullmatch(text):
        return datetime.fromisoformat(_iso_day(*match.groups(), "mdy"))
    if not _UNMISTAKABLE.search(text):
        raise ValueError("no date")
    return _spelt_out(text)


def parse_date(value: Any, order: DateOrder) -> datetime | None:
    """The moment in a cell, with a zone only if the cell has one."""
    if value is None:
        return None
    if type(value) is str and value[4:5] == "-":  # the usual case, and by far the quickest
        try:
            return datetime.fromisoformat(value)
        except ValueError:
            pass
    if isinstance(value, datetime):  # as a plain one, though pandas hands over a subclass
        return datetime.combine(value.date(), value.timetz())
    if isinstance(value, date):
        return datetime.combine(value, time())
    text = _clean(value)
    try:
        return None if text.lower() in _MISSING else _parse(text, order)
    except (ValueError, ArithmeticError, KeyError):
        raise BadRecord(f"{text[:40]!r} is not a date that earful can read") from None


def looks_like_clock(value: Any) -> bool:
    return bool(_CLOCK.fullmatch(_clean(value)))


def with_clock(day: datetime | None, clock: Any) -> datetime | None:
    """Adds a time of day that has a column of its own."""
    if day and clock and day.time() == time() and looks_like_clock(clock):
        return parse_date(f"{day.date()} {clock}", "mdy")
    return day


def looks_like_date(value: Any) -> bool:
    for order in ("dmy", "mdy"):
        with suppress(BadRecord):
            return len(str(value)) < 80 and parse_date(value, order) is not None
    return False


def is_spelt_date(value: Any) -> bool:
    return not str(value).replace(".", "", 1).isdigit() and looks_like_date(value)


def depends_on_order(value: Any) -> bool:
    return isinstance(value, str) and bool(_NUMERIC.match(_clean(value)))


class DayMonthOrder:
    """Decides from a whole column whether 03/04/2026 has its day first."""

    def __init__(self) -> None:
        self._proof: dict[DateOrder, str] = {}
        self._last_day = ""
        self._doubtful: str | None = None

    def see(self, value: Any) -> None:
        if not isinstance(value, str) or value[:10] == self._last_day:
            return
        self._last_day = value[:10]  # exports are mostly in order of time
        if match := _NUMERIC.match(_clean(value)):
            first, second = int(match[1]), int(match[3])
            if second <= 12 < first <= 31:
                self._proof.setdefault("dmy", value)
            elif first <= 12 < second <= 31:
                self._proof.setdefault("mdy", value)
            elif first != second:
                self._doubtful = self._doubtful or value

    def decide(self, revisions: "DayMonthOrder") -> DateOrder | None:
        """None where no date depends on it. The times of revision settle what this leaves open."""
        if not self._proof and len(revisions._proof) == 1:
            self._proof = revisions._proof
        self._doubtful = self._doubtful or revisions._doubtful
        if len(self._proof) > 1:
            problem = f"mix both orders, as in {self._proof['dmy']!r} and {self._proof['mdy']!r}"
        elif self._doubtful and not self._proof:
            problem = f"could have the day or the month first, as in {self._doubtful!r}"
        else:
            return next(iter(self._proof), None)
        raise NeedsOption(
            f"its dates {problem}. Say dmy for the day first, or mdy.", "--date-order", "dmy"
        )
