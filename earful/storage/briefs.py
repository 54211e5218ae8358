"""Which weekly briefs have been sent, so that each goes out once however many schedulers run."""

from collections.abc import Sequence
from datetime import date, datetime

from sqlalchemy import Connection, text


def queue_brief(
    connection: Connection, week: date, destinations: Sequence[str], now: datetime
) -> None:
    """Makes the week's brief due, for the destinations that have not had it."""
    statement = """
        INSERT INTO earful.briefs (week, destination, due_at)
        SELECT :week, destination, :now FROM unnest(CAST(:destinations AS text[])) AS destination
        ORDER BY destination ON CONFLICT DO NOTHING
    """
    connection.execute(text(statement), {"week": week, "destinations": [*destinations], "now": now})


def take_brief(connection: Connection, week: date, destination: str, now: datetime) -> int | None:
    """If the brief is due, holds it until the transaction ends, and gives the attempts so far."""
    statement = """
        SELECT attempts FROM earful.briefs WHERE (week, destination) = (:week, :destination)
        AND due_at <= :now FOR UPDATE SKIP LOCKED
    """
    values = {"week": week, "destination": destination, "now": now}
    attempts: int | None = connection.scalar(text(statement), values)
    return attempts


def settle_brief(
    connection: Connection, week: date, destination: str, again_at: datetime | None
) -> None:
    statement = """
        UPDATE earful.briefs SET attempts = attempts + 1, due_at = :again_at
        WHERE (week, destination) = (:week, :destination)
    """
    values = {"week": week, "destination": destination, "again_at": again_at}
    connection.execute(text(statement), values)
