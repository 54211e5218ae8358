"""Opens the database, and waits out its outages."""

import logging
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import psycopg2
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError
from sqlalchemy.exc import TimeoutError as NoFreeConnection

from earful.config import Settings
from earful.errors import EarfulError, Outage, Stopped
from earful.storage.admin.migrate import migrate
from earful.storage.embedded.programs import OLDEST
from earful.storage.embedded.server import PORT, USER, EmbeddedServer
from earful.storage.state import use_time_zone

log = logging.getLogger(__name__)

T = TypeVar("T")

# A lost connection, a deadlock, a lack of resources, a shutdown, and a session that timed out.
TRANSIENT = ("08", "40", "53", "57P0", "25P03")
LONGEST_PAUSE = 5.0
CONNECTION = {
    "application_name": "earful",
    "client_encoding": "utf8",
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
}
# What is read back must not depend on the server's or the machine's settings. In Paris, for one,
# a time in 1900 has an offset with seconds, which JSON decoders refuse.
SESSION = """
    SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres';
    SET extra_float_digits = 1; SET default_transaction_isolation = 'read committed'
"""

_down: set[str] = set()
_announcing = threading.Lock()


def first_line(error: BaseException) -> str:
    """What the server said, without the statement, which may hold comments."""
    return (str(getattr(error, "orig", error)).strip() or type(error).__name__).splitlines()[0]


def _own_server(text: str) -> Engine:
    try:
        url = make_url(re.sub(r"^postgres(ql)?(\+\w+)?://", "postgresql+psycopg2://", text))
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.drivername != "postgresql+psycopg2" or "@" in (url.host or ""):
        raise EarfulError(
            "`database_url` must look like postgresql://user:password@host:5432/name, "
            "with any @ in the password written as %40."
        )
    return _engine(url)


def _embedded_server(server: EmbeddedServer) -> Engine:
    query = {"host": str(server.sockets)}
    engine = _engine(URL.create("postgresql+psycopg2", USER, None, None, PORT, "postgres", query))

    @event.listens_for(engine, "do_connect")
    def start_if_needed(*_: Any) -> None:
        server.ensure_running()

    return engine


def _engine(url: URL) -> Engine:
    url = url.set(query=CONNECTION | dict(url.query))
    engine = create_engine(url, pool_pre_ping=True, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def pin_settings(driver: Any, _: Any) -> None:
        with driver, driver.cursor() as cursor:
            cursor.execute(SESSION)

    return engine


def _refuse_shared_sessions(engine: Engine) -> None:
    """Behind a pool that swaps sessions between transactions, a session's lock guards nothing."""

    def session_of(connection: Connection) -> int:
        with connection.begin():
            return int(connection.exec_driver_sql("SELECT pg_backend_pid()").scalar_one())

    with engine.connect() as one:
        driver: Any = one.connection.driver_connection
        if session_of(one) == driver.get_backend_pid():  # no pool is in between
            return
        with engine.connect() as other:
            first, second = ({session_of(each) for _ in range(3)} for each in (one, other))
    if len(first) > 1 or len(second) > 1 or first == second:
        raise EarfulError(
            "`database_url` leads to a pool in transaction mode, where earful's locks do not "
            "hold. Connect to PostgreSQL itself, or use the pool's session mode."
        )


def _prepare(connection: Connection, settings: Settings) -> None:
    version = connection.dialect.server_version_info
    if version and int(version[0]) < OLDEST:
        raise EarfulError(f"earful needs PostgreSQL {OLDEST} or newer, and this is {version[0]}.")
    encoding = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
    if encoding != "UTF8":
        raise EarfulError(f"earful needs a database in UTF8, and this one is in {encoding}.")
    migrate(connection)
    if settings.time_zone:
        use_time_zone(connection, settings.time_zone)


@contextmanager
def open_database(settings: Settings) -> Iterator[Engine]:
    """The database, migrated and ready: `database_url`, or else the embedded one."""
    with ExitStack() as stack:
        if settings.database_url:
            engine = _own_server(settings.database_url)
        else:
            engine = _embedded_server(stack.enter_context(EmbeddedServer(Path(settings.home))))
        stack.callback(engine.dispose)
        try:
            if settings.database_url:
                _refuse_shared_sessions(engine)
            with engine.begin() as connection:
                _prepare(connection, settings)
            yield engine
        except DBAPIError as error:
            raise EarfulError(f"Cannot use the database: {first_line(error)}") from None


def is_transient(error: DBAPIError) -> bool:
    if code := getattr(error.orig, "pgcode", None):
        return bool(code.startswith(TRANSIENT))
    lost = isinstance(error, OperationalError) or isinstance(error.orig, psycopg2.InterfaceError)
    return lost or error.connection_invalidated


def _announce(service: str, problem: str | None) -> None:
    """One line when an outage begins and one when it ends, however many threads wait."""
    with _announcing:
        if problem and service not in _down:
            _down.add(service)
            log.warning("Waiting for %s: %s", service, problem)
        elif not problem and service in _down:
            _down.remove(service)
            log.info("Back in touch with %s.", service)


def retry(work: Callable[[], T], stop: threading.Event | None = None) -> T:
    """Repeats `work` until the database or broker is back. Doing it twice must be harmless."""
    stop = stop or threading.Event()
    pause, awaited = 0.0, set[str]()
    while True:
        try:
            result = work()
        except (DBAPIError, NoFreeConnection, Outage) as error:
            if isinstance(error, DBAPIError) and not is_transient(error):
                raise
            service = "the broker" if isinstance(error, Outage) else "the database"
            awaited.add(service)
            _announce(service, first_line(error))
            pause = min(2 * pause + 0.1, LONGEST_PAUSE)
            if stop.wait(pause):
                raise Stopped from None
        else:
            for service in awaited:
                _announce(service, None)
            return result
