from sqlalchemy import create_engine

from earful.storage.admin.migrate import FOLDER
from tests.support.schema import FILE, describe


def test_the_migrations_add_up_to_the_written_schema(engine, new_database):
    # Both go through the server, since each version of PostgreSQL words definitions its own way.
    empty = create_engine(new_database().replace("://", "+psycopg2://"))
    with empty.connect() as written, engine.connect() as migrated:
        written.connection.cursor().execute(FILE.read_text())
        assert describe(written, remarks=False) == describe(migrated, remarks=False), (
            "Run: python -m tests.support.schema"
        )
    empty.dispose()


def test_migrations_are_numbered_without_gaps_or_repeats():
    numbers = sorted(int(path.name[:4]) for path in FOLDER.glob("versions/[0-9]*.py"))
    assert numbers == list(range(1, len(numbers) + 1))
