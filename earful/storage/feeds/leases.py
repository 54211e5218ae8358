"""The right to run a source, which one collector holds at a time.

It is an advisory lock, so it ends the moment that its holder does. A feed's state is read and
written in the very session that holds the lock, so a collector that lost it cannot move a cursor.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection, Engine, func, select, text
from sqlalchemy.exc import DBAPIError

from earful.storage.database import is_transient
from earful.storage.feeds.health import LOCK_CLASS, start_feed, stop_feed
from earful.storage.write.erasure import refuse_if_erased

# So that the server soon frees the locks of a machine that vanished.
KEEPALIVES = """
    SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3
"""
ENROL = text("""
    INSERT INTO earful.feeds (source, connector) SELECT :source, :connector
    WHERE NOT EXISTS (SELECT FROM earful.feeds WHERE source = :source) ON CONFLICT DO NOTHING
""")
NUMBER = text("SELECT number FROM earful.feeds WHERE source = :source")


def lock_session(engine: Engine) -> Connection:
    """A connection apart from the pool, so that closing it ends the session, and its locks."""
    session = engine.connect()
    session.detach()
    session.exec_driver_sql(KEEPALIVES)
    session.commit()
    return session


class LeaseLost(BaseException):
    """The lease has ended. Not an Exception, so that no connector can catch it and carry on."""


class Leases:
    """All of one collector's leases. They share a session, however many sources there are."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._turn = threading.RLock()
        self._session: Connection | None = None
        self._held: set[Lease] = set()

    def take(self, source: str, connector: str) -> "Lease | None":
        """None while another collector has the source. Refuses one that was erased."""
        with self._turn:
            try:
                with self._transaction() as connection:
                    refuse_if_erased(connection, source)
                    connection.execute(ENROL, {"source": source, "connector": connector})
                    number = connection.execute(NUMBER, {"source": source}).scalar_one()
                    if not connection.scalar(select(func.pg_try_advisory_lock(LOCK_CLASS, number))):
                        return None
                    start_feed(connection, source, connector)
                lease = Lease(self, source, number)
                self._held.add(lease)
                return lease
            finally:
                if not self._held:
                    self._close()

    @contextmanager
    def begin(self, lease: "Lease") -> Iterator[Connection]:
        with self._turn:
            if lease not in self._held:
                raise LeaseLost
            try:
                with self._transaction() as connection:
                    yield connection
            except DBAPIError:
                if lease in self._held:
                    raise
                raise LeaseLost from None

    def release(self, lease: "Lease") -> None:
        with self._turn:
            with suppress(LeaseLost), self.begin(lease) as connection:
                stop_feed(connection, lease.source)
                connection.execute(select(func.pg_advisory_unlock(LOCK_CLASS, lease.number)))
            self._held.discard(lease)
            if not self._held:
                self._close()

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        try:
            if self._session is None:
                self._session = lock_session(self._engine)
            with self._session.begin():
                yield self._session
        except DBAPIError as error:
            if is_transient(error):
                self._close()
            raise

    def _close(self) -> None:
        session, self._session = self._session, None
        self._held.clear()
        if session is not None:
            session.close()


class Lease:
    def __init__(self, leases: Leases, source: str, number: int) -> None:
        self._leases = leases
        self.source = source
        self.number = number

    @contextmanager
    def begin(self) -> Iterator[Connection]:
        """A transaction that commits only if the lease still holds. Raises LeaseLost if not."""
        with self._leases.begin(self) as connection:
            if connection.scalar(NUMBER, {"source": self.source}) != self.number:  # erased
                raise LeaseLost
            yield connection

    def holds(self) -> bool:
        with suppress(LeaseLost), self.begin():
            return True
        return False

    def release(self) -> None:
        self._leases.release(self)
