"""Alerts, and the messages about them that are still to be sent. Neither holds a comment's text."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, text

from earful.storage.queries.filters import Filter
from earful.storage.tables import compose
from earful.storage.topics.recounting import are_being_recounted
from earful.storage.write.versions import Key

# "burst" and "new" are about a topic. "problem" is about a theme, or a problem that has none yet.
Kind = Literal["burst", "new", "silent", "problem", "watch"]


class Incident(Struct):
    kind: Kind
    topic: str | None
    source: str | None
    # When it was raised: the hours looked back over, the count in them, and the usual count.
    hours: int
    observed: int
    expected: float
    raised_at: datetime
    # When it was last seen going on.
    seen_at: datetime
    ended_at: datetime | None = None
    id: int = 0
    theme: int | None = None
    watch: int | None = None

    @property
    def since(self) -> datetime:
        """The start of the hours in which it was first seen."""
        return self.raised_at - timedelta(hours=self.hours)


class Delivery(NamedTuple):
    alert: int
    destination: str
    is_end: bool
    attempts: int


def take_turn(connection: Connection, check: str = "alerts") -> bool:
    """False while another process makes the same check. The turn lasts for the transaction.

    Bursts are not checked while an edit to topics is half counted, which would look like one.
    """
    if check == "alerts" and are_being_recounted(connection):
        return False
    statement = text("SELECT pg_try_advisory_xact_lock(hashtext(:name))")
    return bool(connection.scalar(statement, {"name": f"earful {check}"}))


def _read(connection: Connection, where: str, **parameters: object) -> list[Incident]:
    statement = f"SELECT * FROM earful.alerts WHERE {where} ORDER BY ended_at DESC, id DESC"
    rows = connection.execute(text(statement), parameters)
    return msgspec.convert([row._asdict() for row in rows], list[Incident])


def incidents(connection: Connection, ended_since: datetime) -> list[Incident]:
    """Those that go on, and then those that ended lately, the latest first."""
    return _read(connection, "ended_at IS NULL OR ended_at >= :since", since=ended_since)


def incident(connection: Connection, id: int) -> Incident:
    return _read(connection, "id = :id", id=id)[0]


def _queue(
    connection: Connection, id: int, is_end: bool, destinations: Sequence[str], now: datetime
) -> None:
    statement = """
        INSERT INTO earful.deliveries (alert, destination, is_end, due_at)
        SELECT :id, unnest(CAST(:destinations AS text[])), :is_end, :now
    """
    parameters = {"id": id, "is_end": is_end, "destinations": list(destinations), "now": now}
    connection.execute(text(statement), parameters)


def begin(connection: Connection, found: Incident, destinations: Sequence[str]) -> int:
    statement = """
        INSERT INTO earful.alerts (kind, topic, source, hours, observed, expected, raised_at,
            seen_at, theme, watch)
        VALUES (:kind, :topic, :source, :hours, :observed, :expected, :raised_at, :seen_at, :theme,
            :watch)
        RETURNING id
    """
    id = int(connection.execute(text(statement), msgspec.structs.asdict(found)).scalar_one())
    _queue(connection, id, False, destinations, found.raised_at)
    return id


def add_comments(connection: Connection, id: int, keys: Collection[Key], own: bool = True) -> None:
    statement = """
        INSERT INTO earful.alert_comments AS known (alert, own, source, comment_id)
        SELECT :id, :own, * FROM unnest(CAST(:sources AS text[]), CAST(:ids AS text[]))
        ON CONFLICT (alert, source, comment_id) DO UPDATE SET own = true
        WHERE excluded.own AND NOT known.own
    """
    columns = {"sources": [key[0] for key in keys], "ids": [key[1] for key in keys]}
    connection.execute(text(statement), {"id": id, "own": own} | columns)


def comments_of(
    connection: Connection, id: int, own_only: bool = True, most: int | None = None
) -> list[Key]:
    """In the order in which they were added. Some may have been erased since."""
    statement = """
        SELECT source, comment_id FROM earful.alert_comments
        WHERE alert = :id AND (own OR NOT :own_only) ORDER BY place LIMIT :most
    """
    rows = connection.execute(text(statement), {"id": id, "own_only": own_only, "most": most})
    return [(source, comment_id) for source, comment_id in rows]


def count_comments(connection: Connection, id: int, chosen: Filter | None = None) -> int:
    """The incident's own comments that are still stored, and that the filter chooses."""
    statement = """
        SELECT count(*) FROM earful.alert_comments AS its
        JOIN earful.comments ON (comments.source, id) = (its.source, comment_id)
        WHERE alert = :id AND own AND {where}
    """
    composed = compose(statement, where=(chosen or Filter()).where())
    return int(connection.execute(composed, {"id": id}).scalar_one())


def forget_comments(connection: Connection, ended_before: datetime) -> None:
    statement = """
        DELETE FROM earful.alert_comments
        WHERE alert IN (SELECT id FROM earful.alerts WHERE ended_at < :before)
    """
    connection.execute(text(statement), {"before": ended_before})


def still_going(connection: Connection, id: int, now: datetime) -> None:
    statement = "UPDATE earful.alerts SET seen_at = :now WHERE id = :id"
    connection.execute(text(statement), {"id": id, "now": now})


def end(connection: Connection, id: int, now: datetime, destinations: Sequence[str]) -> None:
    statement = "UPDATE earful.alerts SET ended_at = :now WHERE id = :id RETURNING id"
    if connection.scalar(text(statement), {"id": id, "now": now}):
        _queue(connection, id, True, destinations, now)


def take_delivery(
    connection: Connection, destinations: Sequence[str], now: datetime
) -> Delivery | None:
    """Holds one that is due until the transaction ends. An end waits for its beginning."""
    statement = """
        SELECT alert, destination, is_end, attempts FROM earful.deliveries AS due
        WHERE due_at <= :now AND destination = ANY(:destinations) AND NOT EXISTS (
            SELECT FROM earful.deliveries
            WHERE (alert, destination) = (due.alert, due.destination) AND is_end < due.is_end
        ) ORDER BY due_at, alert LIMIT 1 FOR UPDATE SKIP LOCKED
    """
    row = connection.execute(text(statement), {"destinations": list(destinations), "now": now})
    return next((Delivery(*found) for found in row), None)


def settle(connection: Connection, delivery: Delivery, again_at: datetime | None) -> None:
    """Forgets the delivery, or puts it off."""
    change = (
        "UPDATE earful.deliveries SET attempts = attempts + 1, due_at = :again_at"
        if again_at
        else "DELETE FROM earful.deliveries"
    )
    statement = f"{change} WHERE (alert, destination, is_end) = (:alert, :destination, :is_end)"
    connection.execute(text(statement), delivery._asdict() | {"again_at": again_at})


def count_undelivered(connection: Connection, since: datetime) -> int:
    """The alerts and briefs that a service has refused, and that were due again since then."""
    statement = """
        SELECT (SELECT count(*) FROM earful.deliveries WHERE attempts > 0 AND due_at > :since)
            + (SELECT count(*) FROM earful.briefs WHERE attempts > 0 AND due_at > :since)
    """
    return int(connection.execute(text(statement), {"since": since}).scalar_one())


def awaits_theme(connection: Connection) -> bool:
    """Whether a problem without a theme has raised an alert since themes were last found."""
    statement = """
        SELECT true FROM earful.alerts, earful.theme_state
        WHERE kind = 'problem' AND theme IS NULL AND ended_at IS NULL AND raised_at > found_at
    """
    return bool(connection.scalar(text(statement)))
