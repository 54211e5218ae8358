"""Reads many bytes from the database. As an ordinary result, each would travel as two digits."""

import struct
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import psycopg2
from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

# COPY sends a row at a time: the first after a header, and then an end mark.
HEADER = 19


def binary_pairs(
    connection: Connection, statement: str, parameters: dict[str, Any]
) -> Iterator[tuple[memoryview, memoryview]]:
    """The rows of a query with two columns that are never null, each as its bytes."""
    copy = str(text(f"COPY ({statement}) TO STDOUT (FORMAT binary)").compile(connection))
    rows: list[bytes] = []
    cursor: Any = connection.connection.cursor()
    try:
        cursor.copy_expert(cursor.mogrify(copy, parameters), SimpleNamespace(write=rows.append))
    except psycopg2.Error as error:
        if cursor.connection.closed:
            connection.invalidate()
        raise DBAPIError.instance(None, None, error, psycopg2.Error) from None
    for at, sent in enumerate(rows[:-1]):
        row = memoryview(sent)[0 if at else HEADER :]
        _, length = struct.unpack_from("!hi", row)
        yield row[6 : 6 + length], row[10 + length :]
