"""Rejects that erasure can find, feeds' next tries, and limits on what records hold."""

from alembic import op
from sqlalchemy import Connection, text

from earful.authors import plain_name
from earful.storage.write.rejects import erasure_keys

revision = "0007"
down_revision = "0006"

COLUMNS = """
ALTER TABLE earful.rejects
    ADD sources text[] COLLATE "C" NOT NULL DEFAULT '{}',
    ADD keys text[] COLLATE "C" NOT NULL DEFAULT '{}';
CREATE INDEX rejects_by_key ON earful.rejects USING gin (keys);
ALTER TABLE earful.feeds ADD next_try_at timestamptz;
"""

# Values past the new limits broke whatever read them. They are kept as text, in reserved tags.
LIMITS = """
UPDATE earful.comments SET tags = jsonb_build_object('earful:tags', tags::text)
WHERE tags @? 'strict $.**{32} ? (@.type() == "object" || @.type() == "array")'
OR tags @? 'strict $.** ? (@.type() == "number" && @.abs() >= 1e309)';
UPDATE earful.comments
SET rating = NULL, tags = coalesce(tags, '{}') || jsonb_build_object('earful:rating', rating::text)
WHERE abs(rating) > 1e6;
UPDATE earful.comments SET rating = 0 WHERE rating <> 0 AND abs(rating) < 1e-9;
"""

ERASED_REJECTS = """
DELETE FROM earful.rejects WHERE id IN (
    SELECT id FROM earful.rejects, unnest(keys) AS named, earful.tombstones
    WHERE named = kind || ' ' || key AND (sources = '{}' OR source = ANY(sources))
)
"""

# Not those of feeds: a collector goes by the name in the settings.
TABLES_BY_SOURCE = """
    comments aspects tombstones imports hourly daily mentions volume alerts watched labels overruled
    other_texts erased_texts
""".split()


def _tidy_source_names(connection: Connection) -> None:
    """Records for "shop " now go to "shop", so what is stored under the first must follow."""
    tables = ("volume", "tombstones", "labels", "imports", "daily", "watched")
    names = " UNION ".join(f'SELECT source COLLATE "C" FROM earful.{table}' for table in tables)
    known = set(connection.scalars(text(names)))
    for old in sorted(known):
        if (new := plain_name(old)) in (old, ""):
            continue
        names_of = {"old": old, "new": new}
        if new in known:
            # Two sources that exist stay two, but those who were erased must stay out.
            statement = """
                INSERT INTO earful.tombstones SELECT :new, kind, key FROM earful.tombstones
                WHERE source = :old AND kind <> 'source' AND NOT EXISTS (
                    SELECT FROM earful.comments WHERE (source, id) = (:new, key)
                )
                ON CONFLICT DO NOTHING
            """
            connection.execute(text(statement), names_of)
            continue
        known.add(new)
        for table in TABLES_BY_SOURCE:
            # The totals are renamed like the rest, so the triggers must not move them too.
            statement = f"""
                ALTER TABLE earful.{table} DISABLE TRIGGER USER;
                UPDATE earful.{table} SET source = :new WHERE source = :old;
                ALTER TABLE earful.{table} ENABLE TRIGGER USER
            """
            connection.execute(text(statement), names_of)


def _index_rejects(connection: Connection) -> None:
    rejects = text("SELECT id, payload FROM earful.rejects").execution_options(yield_per=200)
    update = text("UPDATE earful.rejects SET sources = :sources, keys = :keys WHERE id = :id")
    for id, payload in connection.execute(rejects):
        connection.execute(update, {"id": id, **erasure_keys(payload)})
    connection.exec_driver_sql(ERASED_REJECTS)


def upgrade() -> None:
    connection = op.get_bind()
    connection.exec_driver_sql(COLUMNS + LIMITS)
    _tidy_source_names(connection)
    _index_rejects(connection)
