"""Finds the column that says when each comment was written."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from typing import Any

from earful.errors import BadRecord
from earful.ingest.files.dates import depends_on_order, is_spelt_date, looks_like_date, parse_date
from earful.ingest.files.names import NOT_THE_COMMENT
from earful.ingest.files.options import NO_COLUMN, NeedsOption
from earful.ingest.files.sample import Column

COMPARED_ROWS = 50
# Dates of something other than the writing: the fetch, an update, or the author's account.
_OTHER_EVENTS = re.compile(
    "scrap|crawl|fetch|retriev|export|download|collect|extract|ingest|import|seen|updat|modif"
    "|revis|edit|respon(?:se|ded)|answer|birth|join|since|user|author|account|member|release"
    "|solved|closed"
)
_AGE = re.compile(r"(?i).*\b(ago|yesterday|today|just now)\b.*|\d+ ?(mo|[smhdwy])")


def is_age(value: Any) -> bool:
    """Such as "2 years ago", which says nothing without the day of the export."""
    return isinstance(value, str) and len(value) < 40 and bool(_AGE.fullmatch(value))


def _moments(cell: str) -> list[datetime]:
    """What a cell may mean, with the day or the month first."""
    found = []
    for order in ("dmy", "mdy"):
        with suppress(BadRecord):
            if moment := parse_date(cell, order):
                found.append(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    return found


def _gaps(first: Column, second: Column) -> list[timedelta]:
    """For some rows, how much later `second` is."""
    pairs = [(a, b) for a, b in zip(first.cells, second.cells, strict=True) if a and b]
    gaps = ([y - x for x in _moments(a) for y in _moments(b)] for a, b in pairs[:COMPARED_ROWS])
    return [min(row, key=abs) for row in gaps if row]


def _agree(first: Column, second: Column) -> bool:
    gaps = _gaps(first, second)
    return bool(gaps) and all(abs(gap) <= timedelta(days=1) for gap in gaps)


def _exactness(column: Column) -> tuple[bool, ...]:
    moments = [moment for cell in column.cells[:COMPARED_ROWS] for moment in _moments(cell)]
    return (
        len(column.values) == len(column.cells),
        any(moment.time() != time() for moment in moments),
        not column.mostly(depends_on_order),
    )


def find_date(named: Sequence[Sequence[Column]], others: Sequence[Column]) -> Column | None:
    """`named` are the columns with a date's name, in groups of which the first is likeliest."""
    groups = [[c for c in group if c.mostly(looks_like_date)] for group in named]
    readable = [column for group in groups for column in group]
    best = next(filter(None, groups), []) or [
        column
        for column in others
        if not _OTHER_EVENTS.search("".join(column.path))
        and not NOT_THE_COMMENT.intersection(column.words)
        and column.mostly(is_spelt_date)
    ]
    if not best:
        return next((c for group in named for c in group if c.share(looks_like_date)), None)
    first = best[0]
    if not all(_agree(first, other) for other in best[1:]):
        # A review is submitted before it is published. Nothing is known of other pairs of dates.
        earliest = (
            column
            for column in best
            if readable and all(gap >= timedelta() for c in best for gap in _gaps(column, c))
        )
        if not (found := next(earliest, None)):
            raise NeedsOption(
                f"its date could be in any of {', '.join(c.name for c in best)}.",
                "--date-column",
                first.name,
            )
        first = found
    return max([first, *(c for c in readable or best if _agree(first, c))], key=_exactness)


def refuse_if_unreadable(column: Column) -> None:
    if len(column.values) > 2 and not column.share(looks_like_date):
        raise NeedsOption(
            f"{column.name!r} holds no date that earful can read, such as "
            f"{str(column.values[0])[:40]!r}. Name another column, or go without dates.",
            "--date-column",
            NO_COLUMN,
        )
