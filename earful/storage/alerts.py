"""Alerts, and the messages about them that are still to be sent. Neither holds a comment's text."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, text

Kind = Literal["burst", "new", "silent"]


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


class Delivery(NamedTuple):
    alert: int
    destination: str
    is_end: bool
    attempts: int


def take_turn(connection: Connection) -> bool:
    """False while another process checks the rules. The turn lasts for the transaction."""
    return bool(
        connection.scalar(text("SELECT pg_try_advisory_xact_lock(hashtext('earful alerts'))"))
    )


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


def begin(connection: Connection, found: Incident, destinations: Sequence[str]) -> None:
    statement = """
        INSERT INTO earful.alerts (kind, topic, source, hours, observed, expected, raised_at,
            seen_at)
        VALUES (:kind, :topic, :source, :hours, :observed, :expected, :raised_at, :seen_at)
        RETURNING id
    """
    id = connection.scalar(text(statement), msgspec.structs.asdict(found))
    _queue(connection, id, False, destinations, found.raised_at)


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
