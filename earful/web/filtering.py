"""The query parameters that choose which comments a request is about."""

from collections.abc import Iterator
from contextlib import contextmanager
from inspect import Parameter, Signature
from typing import Annotated, Any

from fastapi import Depends, Query
from sqlalchemy import Connection, Engine

from earful.storage.queries.counts import snapshot
from earful.storage.queries.filter_options import OPTIONS, read_filter
from earful.storage.queries.filters import Filter
from earful.storage.state import read_state
from earful.types import storable


def _typed(**typed: Any) -> dict[str, Any]:
    return typed


_typed.__signature__ = Signature(  # type: ignore[attr-defined]
    [
        Parameter(
            name,
            Parameter.KEYWORD_ONLY,
            default=Query(None, description=option.help),
            annotation=list[str] | None if option.repeats else str | None,
        )
        for name, option in OPTIONS.items()
    ]
)

# A route's argument of this type holds the keywords for `read_filter`.
Typed = Annotated[dict[str, Any], Depends(_typed)]


@contextmanager
def asking(engine: Engine, typed: Typed) -> Iterator[tuple[Connection, Filter]]:
    """A consistent view of the database, and the filter of the request."""
    with snapshot(engine) as connection:
        yield connection, read_filter(read_state(connection).zone, **storable(typed))
