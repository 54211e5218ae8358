"""Brings a database to the schema that this earful expects."""

from pathlib import Path

from sqlalchemy import Connection, text

from earful.errors import EarfulError

FOLDER = Path(__file__).parents[1] / "migrations"
LOCK = 0x65617266756C  # "earful"


def _revision(connection: Connection) -> str | None:
    if not connection.scalar(text("SELECT to_regclass('earful.alembic_version')")):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM earful.alembic_version"))
    return revision


def migrate(connection: Connection) -> None:
    # A file's name starts with its revision, so the usual start need not import Alembic.
    known = sorted(path.name.partition("_")[0] for path in FOLDER.glob("versions/[0-9]*.py"))
    current = _revision(connection)
    if current == known[-1]:
        return
    if current is not None and current not in known:
        raise EarfulError(
            f"The database has schema {current}, from a newer earful than this one, "
            f"which knows up to {known[-1]}. Upgrade earful."
        )
    from alembic import command, config

    # Whoever gets the lock second finds nothing left to do.
    connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": LOCK})
    connection.execute(text("CREATE SCHEMA IF NOT EXISTS earful"))
    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(settings, "head")
