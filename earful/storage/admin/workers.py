"""Which workers are alive."""

from datetime import datetime

from msgspec import Struct
from sqlalchemy import Connection, text

BEAT_SECONDS = 5
GONE_SECONDS = 30


class WorkerState(Struct):
    name: str
    model_version: str
    device: str
    records: int
    started_at: datetime
    # Why it is not consuming, or does not score with the live model.
    problem: str | None


def beat(
    connection: Connection,
    name: str,
    model_version: str,
    device: str,
    records: int,
    problem: str | None,
) -> None:
    statement = """
        DELETE FROM earful.workers WHERE seen_at < now() - interval '1 day';
        INSERT INTO earful.workers (name, model_version, device, records, problem)
        VALUES (:name, :model_version, :device, :records, :problem)
        ON CONFLICT (name) DO UPDATE SET model_version = excluded.model_version,
            device = excluded.device, records = excluded.records, problem = excluded.problem,
            seen_at = now()
    """
    values = {"name": name, "model_version": model_version, "device": device, "records": records}
    connection.execute(text(statement), values | {"problem": problem})


def sign_off(connection: Connection, name: str) -> None:
    connection.execute(text("DELETE FROM earful.workers WHERE name = :name"), {"name": name})


def live_workers(connection: Connection) -> list[WorkerState]:
    statement = f"""
        SELECT name, model_version, device, records, started_at, problem FROM earful.workers
        WHERE seen_at > now() - interval '{GONE_SECONDS} seconds' ORDER BY name
    """
    return [WorkerState(*row) for row in connection.execute(text(statement))]
