"""Retraining's runs, its schedule, and the lock that allows one run at a time."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, Literal

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, Engine, func, select, text
from sqlalchemy.exc import DBAPIError

from earful.storage.feeds.leases import lock_session

LOCK_CLASS = 0x72756E73  # "runs"
# A scheduler reports each minute.
GONE_SECONDS = 180
INTERRUPTED = "It was stopped before its verdict. The live model was not touched."

Verdict = Literal["running", "promoted", "refused", "too few labels", "failed", "interrupted"]

_LOCKED = f"""EXISTS (
    SELECT FROM pg_locks JOIN pg_database ON pg_database.oid = database
    WHERE locktype = 'advisory' AND classid = {LOCK_CLASS} AND objsubid = 2
    AND granted AND datname = current_database()
)"""


class SourceData(Struct):
    source: str
    domain: str
    training: int
    held_out: int


class Data(Struct):
    sources: list[SourceData]
    # Unlabelled comments on which the candidate was trained to agree with its base model.
    anchors: int


class Run(Struct):
    number: int
    scheduled: bool
    machine: str
    started_at: datetime
    finished_at: datetime | None
    verdict: Verdict
    reason: str
    live: str | None
    base: str | None
    candidate: str | None
    data: Data | None
    scores: list[dict[str, Any]]


class Schedule(Struct):
    running: bool
    next_at: datetime | None
    least_new_labels: int
    problem: str | None


@contextmanager
def run_lock(engine: Engine) -> Iterator[Connection | None]:
    """The session that holds the lock, or None while another run does.

    A run writes through this session alone, so one that has lost the lock cannot promote.
    """
    with lock_session(engine) as session:
        with session.begin():
            taken = session.scalar(select(func.pg_try_advisory_lock(LOCK_CLASS, 0)))
            if taken:
                statement = """
                    UPDATE earful.runs SET verdict = 'interrupted', reason = :reason
                    WHERE verdict = 'running'
                """
                session.execute(text(statement), {"reason": INTERRUPTED})
        try:
            yield session if taken else None
        finally:
            # The server would free it only a moment after the session closes.
            if taken and not session.invalidated:
                with suppress(DBAPIError):
                    session.execute(select(func.pg_advisory_unlock(LOCK_CLASS, 0)))


def start_run(
    connection: Connection, scheduled: bool, machine: str, live: str, base: str, data: Data
) -> int:
    statement = text("""
        INSERT INTO earful.runs (started_at, scheduled, machine, live, base, data)
        VALUES (now(), :scheduled, :machine, :live, :base, :data) RETURNING number
    """)
    values = {"scheduled": scheduled, "machine": machine, "live": live, "base": base}
    return int(connection.execute(statement, values | {"data": _json(data)}).scalar_one())


def finish_run(
    connection: Connection,
    number: int,
    verdict: Verdict,
    reason: str,
    candidate: str | None = None,
    scores: object = (),
) -> None:
    statement = text("""
        UPDATE earful.runs SET finished_at = clock_timestamp(), verdict = :verdict,
            reason = :reason, candidate = :candidate, scores = :scores WHERE number = :number
    """)
    values = {"number": number, "verdict": verdict, "reason": reason, "candidate": candidate}
    connection.execute(statement, values | {"scores": _json(scores)})


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def read_runs(connection: Connection, most: int) -> list[Run]:
    """Newest first. A run that was killed could not say so itself, but it left the lock free."""
    statement = text(f"""
        SELECT *, {_LOCKED} AS locked FROM earful.runs ORDER BY number DESC LIMIT :most
    """)
    runs = []
    for row in connection.execute(statement, {"most": most}):
        runs.append(run := msgspec.convert(row._asdict(), Run))
        if run.verdict == "running" and not row.locked:
            run.verdict, run.reason = "interrupted", INTERRUPTED
    return runs


def last_judged_at(connection: Connection) -> datetime | None:
    """When the last run that reached the gate read its labels."""
    statement = "SELECT max(started_at) FROM earful.runs WHERE verdict IN ('promoted', 'refused')"
    moment: datetime | None = connection.scalar(text(statement))
    return moment


def report_schedule(
    connection: Connection, next_at: datetime | None, least_new_labels: int, problem: str | None
) -> None:
    statement = text("""
        INSERT INTO earful.schedule (next_at, least_new_labels, problem)
        VALUES (:next_at, :least, :problem)
        ON CONFLICT (only_row) DO UPDATE SET seen_at = now(), next_at = excluded.next_at,
            least_new_labels = excluded.least_new_labels, problem = excluded.problem
    """)
    values = {"next_at": next_at, "least": least_new_labels, "problem": problem}
    connection.execute(statement, values)


def sign_off_schedule(connection: Connection) -> None:
    """Notes that this scheduler stopped. Any other overwrites that within a minute."""
    connection.execute(text("UPDATE earful.schedule SET seen_at = '-infinity'"))


def read_schedule(connection: Connection) -> Schedule | None:
    """None if no scheduler has ever run."""
    statement = f"""
        SELECT seen_at > now() - interval '{GONE_SECONDS} seconds', next_at, least_new_labels,
            problem FROM earful.schedule
    """
    row = connection.execute(text(statement)).first()
    return Schedule(*row) if row else None


def schedule_clock(connection: Connection) -> tuple[datetime, datetime]:
    """How far the schedule has been carried out, and the time by the database's clock."""
    statement = "SELECT coalesce((SELECT done_until FROM earful.schedule), now()), now()"
    done_until, now = connection.execute(text(statement)).one()
    return done_until, now


def mark_done(connection: Connection) -> None:
    connection.execute(text("UPDATE earful.schedule SET done_until = now()"))


def sample_texts(connection: Connection, count: int, longest: int) -> list[str]:
    """Stored texts, from each source in turn. The same ones for as long as nothing changes."""
    statement = text("""
        WITH sources AS (SELECT DISTINCT source FROM earful.comments)
        SELECT text FROM sources CROSS JOIN LATERAL (
            SELECT digest, text FROM earful.comments
            WHERE source = sources.source AND scored AND octet_length(text) BETWEEN 1 AND :longest
            ORDER BY digest LIMIT :count
        ) AS sample
        ORDER BY row_number() OVER (PARTITION BY source ORDER BY digest), source LIMIT :count
    """)
    return list(connection.scalars(statement, {"count": count, "longest": longest}))
