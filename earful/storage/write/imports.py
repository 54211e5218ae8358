"""The files that were imported, which gives their rows a time of revision."""

from datetime import datetime

from sqlalchemy import Connection, text

from earful.errors import EarfulError
from earful.types import storable


def revision_of_file(
    connection: Connection, source: str, sha256: str, identity: str, reading: str
) -> datetime:
    """When this very file was first imported under `source`: now, if it never was.

    Read another way, it is a moment later, so that it outranks itself but no newer export.
    """
    statement = """
        INSERT INTO earful.imports AS known (source, sha256, identity, reading)
        VALUES (:source, :sha256, :identity, :reading)
        ON CONFLICT (source, sha256) DO UPDATE SET reading = excluded.reading,
            first_at = known.first_at
                + (known.reading <> excluded.reading)::int * interval '1 microsecond'
        RETURNING first_at, identity
    """
    values = {"source": source, "sha256": sha256, "identity": identity, "reading": reading}
    known = connection.execute(text(statement), storable(values)).one()
    if known.identity != storable(identity):
        raise EarfulError(
            f"This file is in {source!r} already, with ids from {known.identity}. With ids from "
            f"{identity}, it would count twice. Use another --source, and `earful erase` the first."
        )
    moment: datetime = known.first_at
    return moment
