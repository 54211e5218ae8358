"""The one filter that every question takes, and the SQL conditions that it stands for."""

from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import Any, Literal
from zoneinfo import ZoneInfo

from msgspec import Struct
from sqlalchemy import (
    ColumnElement,
    Date,
    DateTime,
    FromClause,
    and_,
    cast,
    exists,
    false,
    func,
    literal_column,
    or_,
    select,
    true,
    tuple_,
)

from earful.storage import tables
from earful.storage.queries.search import holds_words
from earful.storage.themes.tables import comment_themes, counts_for
from earful.types import storable

# No comment lies outside these, and sums on dates between them cannot overflow.
EARLIEST, LATEST = datetime(1899, 1, 1, tzinfo=UTC), datetime(2201, 1, 1, tzinfo=UTC)

Grain = Literal["hour", "day", "week", "month", "year"]
Condition = ColumnElement[bool]


class Filter(Struct, frozen=True):
    source: str | None = None
    subject: str | None = None
    # Chooses among aspects, not comments, so each question applies it in its own way.
    topic: str | None = None
    since: datetime | None = None
    until: datetime | None = None  # exclusive
    search: str | None = None
    # Pairs of key and value. A comment needs one of the values of every key.
    tags: tuple[tuple[str, str], ...] = ()
    # Whole stars, as `stars_of` rounds them. A comment needs one of them.
    ratings: tuple[int, ...] = ()
    # The period to compare with, where the user chose one. See `insights.periods.period_before`.
    versus_since: datetime | None = None
    versus_until: datetime | None = None
    # The id or name of a theme, or the name of a group. It chooses whole comments.
    theme: str | None = None

    def place(self) -> "Filter":
        """Only the source, the subject and the period."""
        return Filter(self.source, self.subject, since=self.since, until=self.until)

    def where(self, rows: FromClause = tables.comments) -> Condition:
        """Chooses among the comments, or among rows that belong to them, such as aspects.

        Such rows need the columns source, comment_id, subject and created_at. If they also copy
        the comment's `stars` or `tag_hashes`, those filters need no join.
        """
        return self._within(rows, [(self.since, self.until)])

    def split(
        self, totals: FromClause, rows: FromClause, zone: tzinfo, grain: Grain = "day"
    ) -> tuple[Condition, Condition]:
        """Conditions that take whole days from daily `totals`, and all the rest from `rows`.

        The totals need the columns day, source and subject, and may have `stars`.
        """
        first = self.since and day_of(self.since - timedelta.resolution, zone) + timedelta(1)
        after = self.until and day_of(self.until, zone)
        no_whole_day = first and after and first >= after
        if grain == "hour" or no_whole_day or self.needs_the_comment(totals):
            return false(), self.where(rows)
        days = self._own(totals)
        edges: list[tuple[datetime | None, datetime | None]] = []
        if first:
            days.append(totals.c.day >= first)
            edges.append((self.since, midnight(first, zone)))
        if after:
            days.append(totals.c.day < after)
            edges.append((midnight(after, zone), self.until))
        return and_(true(), *days), self._within(rows, edges)

    def needs_the_comment(self, table: FromClause = tables.aspects) -> bool:
        """Whether the filter asks for more than the columns of `table` can tell."""
        return bool(self._from_the_comment(table, tables.comments))

    def _within(
        self, rows: FromClause, periods: list[tuple[datetime | None, datetime | None]]
    ) -> Condition:
        def in_scope(table: FromClause) -> list[Condition]:
            spans = [_between(table.c.created_at, *period) for period in periods]
            return [*self._own(table), or_(false(), *spans)]

        if "comment_id" not in rows.c:
            return and_(*in_scope(rows), *self._from_the_comment(rows, rows))
        conditions, key = in_scope(rows), tuple_(rows.c.source, rows.c.comment_id)
        known = rows
        if self.theme and "counted" not in rows.c:
            known = own = comment_themes.alias("its_themes")
            conditions.append(key.in_(select(own.c.source, own.c.comment_id).where(*in_scope(own))))
        comment = tables.comments.alias("its_comment")
        if tests := self._from_the_comment(known, comment):
            chosen = select(comment.c.source, comment.c.id).where(*in_scope(comment), *tests)
            conditions.append(key.in_(chosen))
        return and_(*conditions)

    def _own(self, table: FromClause) -> list[Condition]:
        """The conditions, other than the period, that the table's own columns can answer."""
        named = {"source": self.source, "subject": self.subject}
        tests = [table.c[name] == storable(value) for name, value in named.items() if value]
        if self.ratings and "stars" in table.c:
            tests.append(table.c.stars.in_(self.ratings))
        if self.theme and "counted" in table.c:
            tests.append(counts_for(table.c.counted, self.theme))
        if "tag_hashes" in table.c:
            for key, values in self._tag_values().items():
                hashes = [func.earful.tag_hash(key, value) for value in values]
                tests.append(or_(*(one.op("=")(func.any(table.c.tag_hashes)) for one in hashes)))
        return tests

    def _from_the_comment(self, table: FromClause, comment: FromClause) -> list[Condition]:
        """The conditions that `table` cannot answer by `_own`, put to the comment itself."""
        tests: list[Condition] = []
        if self.ratings and "stars" not in table.c:
            tests.append(stars_of(comment.c.rating).in_(self.ratings))
        if "tag_hashes" not in table.c:
            for key, values in self._tag_values().items():
                tests.append(comment.c.tags.op("->>")(key).in_(values))
        if self.theme and "counted" not in table.c:
            own = comment_themes.alias("its_themes")
            # By name, since in hand-written SQL Core cannot see the outer query's tables.
            names = (f"{comment.description}.{name}" for name in ("source", "id"))
            is_its = tuple_(own.c.source, own.c.comment_id) == tuple_(*map(literal_column, names))
            in_period = _between(own.c.created_at, self.since, self.until)
            tests.append(exists().where(is_its, in_period, *self._own(own)))
        if self.search:
            tests.append(holds_words(comment.c.text, self.search))
        return tests

    def _tag_values(self) -> dict[str, list[str]]:
        values: dict[str, list[str]] = {}
        for key, value in self.tags:
            values.setdefault(storable(key), []).append(storable(value))
        return values


def _between(
    moment: ColumnElement[Any], since: datetime | None, until: datetime | None
) -> Condition:
    return and_(moment >= since if since else true(), moment < until if until else true())


def stars_of(rating: ColumnElement[Any]) -> ColumnElement[Any]:
    """A rating in whole stars. A half goes up."""
    return func.floor(rating + 0.5)


def step_of(table: FromClause, grain: Grain, zone: ZoneInfo) -> ColumnElement[Any]:
    """The first moment of a row's hour, or the first day of its day, week, month or year."""
    if grain == "hour":
        moment = table.c.get("created_at", table.c.get("day"))
        return func.date_trunc("hour", cast(moment, DateTime(timezone=True)), zone.key)
    if "day" in table.c:
        return cast(func.date_trunc(grain, cast(table.c.day, DateTime)), Date)
    return cast(func.date_trunc(grain, func.timezone(zone.key, table.c.created_at)), Date)


def day_of(moment: datetime, zone: tzinfo) -> date:
    return moment.astimezone(zone).date()


@lru_cache(4096)
def midnight(day: date, zone: tzinfo) -> datetime:
    """In UTC, since Python subtracts and compares two times of one zone by its wall clock."""
    return datetime.combine(day, time(), zone).astimezone(UTC)
