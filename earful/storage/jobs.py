"""The lock that lets one scheduler at a time run a periodic job."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Engine, func, select
from sqlalchemy.exc import DBAPIError

from earful.storage.feeds.leases import lock_session


@contextmanager
def job_lock(engine: Engine, name: str) -> Iterator[bool]:
    """False while another process runs the job. A process that dies releases the lock."""
    key = func.hashtext("earful job"), func.hashtext(name)
    with lock_session(engine) as session:
        taken = bool(session.scalar(select(func.pg_try_advisory_lock(*key))))
        session.commit()
        try:
            yield taken
        finally:
            # The server would release it only a moment after the session closes.
            if taken:
                with suppress(DBAPIError):
                    session.execute(select(func.pg_advisory_unlock(*key)))
