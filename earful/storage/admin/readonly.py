"""Runs a user's own query, which may read anything and change nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

from sqlalchemy import Engine, text
from sqlalchemy.exc import DBAPIError

from earful.errors import EarfulError
from earful.storage.database import first_line
from earful.types import storable

# A cursor opened this way takes a single statement, so none can first end the transaction.
OPEN = """
    SET TRANSACTION READ ONLY;
    SET LOCAL search_path = reporting, public;
    SELECT set_config('earful.query', :query, true), set_config('TimeZone', time_zone, true)
    FROM earful.state;
    DO $$ DECLARE answer refcursor := 'answer';
    BEGIN OPEN answer NO SCROLL FOR EXECUTE current_setting('earful.query'); END $$
"""
FETCH = text("FETCH 5000 FROM answer")
NOT_ONE_QUERY = "42P11"


@contextmanager
def run_query(engine: Engine, query: str) -> Iterator[tuple[list[str], Iterator[Sequence[Any]]]]:
    """The column names, and the rows as they arrive."""
    try:
        with engine.connect() as connection:
            connection.execute(text(OPEN), {"query": storable(query)})
            first = connection.execute(FETCH)
            more = iter(lambda: connection.execute(FETCH).all(), [])
            yield list(first.keys()), chain(first.all(), chain.from_iterable(more))
    except DBAPIError as error:
        if getattr(error.orig, "pgcode", None) == NOT_ONE_QUERY:
            raise EarfulError("Queries are read-only: give a single SELECT.") from None
        raise EarfulError(f"The query failed: {first_line(error)}") from None
