"""What every process that shares a database must agree on."""

import logging
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, text
from sqlalchemy.exc import ProgrammingError

from earful.storage.write.locks import lock_all_sources

log = logging.getLogger(__name__)

# The comment on each database role that `earful database login` made.
LOGIN_MARK = "Reads the reporting views of earful."


class State(NamedTuple):
    zone: ZoneInfo
    author_key: bytes

    def when(self, moment: datetime | None) -> str:
        return f"{moment.astimezone(self.zone):%Y-%m-%d %H:%M}" if moment else "never"


def read_state(connection: Connection) -> State:
    zone, key = connection.execute(text("SELECT time_zone, author_key FROM earful.state")).one()
    return State(ZoneInfo(zone), bytes(key))


def use_time_zone(connection: Connection, zone: str) -> None:
    """Makes hours and days go by `zone`, recounting them if they went by another."""
    if read_state(connection).zone.key == zone:
        return
    lock_all_sources(connection)
    if read_state(connection).zone.key == zone:  # another process changed it meanwhile
        return
    # This fails if the server does not know the zone.
    connection.execute(text("SELECT now() AT TIME ZONE :zone"), {"zone": zone})
    connection.execute(text("UPDATE earful.state SET time_zone = :zone"), {"zone": zone})
    if connection.scalar(text("SELECT EXISTS (SELECT FROM earful.aspects)")):
        log.info(
            "Recounting hours and days in %s. Dates that a file gave without a zone were "
            "read in the old one: import that file again to move them.",
            zone,
        )
    connection.execute(text("SELECT earful.recount()"))
    _move_logins(connection, zone)


def _move_logins(connection: Connection, zone: str) -> None:
    """Keeps `current_date` in a BI tool's queries in step with the days of the views."""
    statements = text("""
        SELECT format('ALTER ROLE %I IN DATABASE %I SET TimeZone = %L', rolname, datname, :zone)
        FROM pg_db_role_setting JOIN pg_roles ON pg_roles.oid = setrole
        JOIN pg_database ON pg_database.oid = setdatabase
        WHERE datname = current_database() AND shobj_description(setrole, 'pg_authid') = :mark
    """)
    for statement in connection.scalars(statements, {"zone": zone, "mark": LOGIN_MARK}).all():
        try:
            with connection.begin_nested():
                connection.exec_driver_sql(statement.replace("%", "%%"))
        except ProgrammingError:
            log.warning("A login keeps its old time zone. Have an administrator run: %s", statement)


def forget_everything(connection: Connection) -> None:
    """Empties every table but the settings and the schema's version, for a new demo."""
    tables = connection.scalar(
        text("""
            SELECT string_agg(format('earful.%I', tablename), ', ') FROM pg_tables
            WHERE schemaname = 'earful' AND tablename NOT IN ('state', 'alembic_version')
        """)
    )
    connection.execute(text(f"TRUNCATE {tables}"))
