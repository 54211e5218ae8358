"""The locks that give each source one writer at a time.

Every row that a batch touches belongs to one of its sources, and locks are always taken in the
same order, so writers cannot deadlock.
"""

from sqlalchemy import Connection, text

from earful.storage.write.plan import execute

# A writer that freezes inside its transaction holds up the others for no longer than this.
FROZEN_SECONDS = 30
# Sources share this many locks, so that a batch with many sources cannot use up the server's.
SLOTS = 64

_LOCK = f"""
    SET LOCAL idle_in_transaction_session_timeout = '{FROZEN_SECONDS}s';
    SELECT pg_advisory_xact_lock(hashtext('earful source'), slot) FROM ({{}} ORDER BY slot) AS slots
"""


def lock_sources(connection: Connection, sources: set[str]) -> None:
    """Call it once in a transaction, with every source that the transaction will write to."""
    slots = f"""
        SELECT DISTINCT hashtext(name) & {SLOTS - 1} AS slot
        FROM json_array_elements_text(:rows) AS name
    """
    execute(connection, _LOCK.format(slots), sources)


def lock_all_sources(connection: Connection) -> None:
    """Waits for every writer, and keeps them out until the transaction ends."""
    connection.execute(text(_LOCK.format(f"SELECT generate_series(0, {SLOTS - 1}) AS slot")))
