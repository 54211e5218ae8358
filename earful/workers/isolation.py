"""Stores a batch so that a record which raises an exception costs only itself."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError, OperationalError
from sqlalchemy.exc import TimeoutError as NoFreeConnection

from earful.errors import Outage, Stopped
from earful.storage.database import is_transient
from earful.storage.write.rejects import set_aside
from earful.storage.write.store import ScoredText, Scorer, SourceText, store
from earful.types import Aspect, Comment, Record, Reject

# Scored and written, then rolled back, to show that the model and the database work.
CANARY = Comment("earful canary", "1", "The screen is great, but the app keeps crashing.")
PAST_A_LIMIT = "54"  # the SQLSTATE class for a value that is too large or too deep


def is_outage(error: Exception) -> bool:
    """Whether it is the database's state or a request to stop, whatever the records hold."""
    if isinstance(error, DBAPIError):
        past_a_limit = (getattr(error.orig, "pgcode", None) or "").startswith(PAST_A_LIMIT)
        return is_transient(error) or (isinstance(error, OperationalError) and not past_a_limit)
    return isinstance(error, (NoFreeConnection, Outage, Stopped))


def store_all_but_bad(
    engine: Engine, records: Sequence[Record], score: Scorer
) -> list[tuple[int, Exception]]:
    """Halves a batch until each failure is one record's. Returns their indexes and errors.

    If a harmless record fails too, the fault is not in the records, and the error is raised.
    """

    def attempt(low: int, high: int) -> list[tuple[int, Exception]]:
        try:
            store(engine, records[low:high], score)
        except Exception as error:
            if is_outage(error):
                raise
            if high - low <= 1:
                if not pipeline_works(engine, score):
                    raise
                return [(low, error)]
        else:
            return []
        middle = (low + high) // 2
        return attempt(low, middle) + attempt(middle, high)

    return attempt(0, len(records)) if records else []


def set_aside_each(engine: Engine, rejects: Sequence[Reject]) -> None:
    """Keeps the origin and the reason of a reject whose payload cannot be kept."""
    try:
        with engine.begin() as connection:
            set_aside(connection, rejects)
    except Exception as error:
        if is_outage(error) or (len(rejects) == 1 and not rejects[0].payload):
            raise
        for reject in rejects:
            set_aside_each(engine, [reject if len(rejects) > 1 else replace(reject, payload="")])


class _RollBack(Exception):
    pass


def pipeline_works(engine: Engine, score: Scorer) -> bool:
    def with_an_aspect(items: list[SourceText]) -> Iterable[ScoredText]:
        aspects = [Aspect(4, 10, "screen", "positive")]
        return [scored._replace(aspects=aspects) for scored in score(items)]

    def roll_back(_: Connection) -> None:
        raise _RollBack

    try:
        with suppress(_RollBack):
            store(engine, [CANARY], with_an_aspect, roll_back)
    except Exception as error:
        if is_outage(error):
            raise
        return False
    return True
