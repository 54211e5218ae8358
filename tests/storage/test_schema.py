from alembic import command, config
from sqlalchemy import create_engine, text

from earful.storage.admin.migrate import FOLDER, migrate
from earful.storage.write.versions import StampedComment, hash_text
from tests.support.database import put, rows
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


RELEASED_ROWS = """
    INSERT INTO earful.comments
        (source, id, text, created_at, dated, earliest, digest, rating, scored, model_version)
    VALUES ('s', '1', 'edit', now(), true, now(), :digest, 2.5, true, 'm');
    INSERT INTO earful.other_texts VALUES ('s', '1', :first), ('s', '1', left(:digest, 16));
    INSERT INTO earful.aspects
    SELECT 's', '1', place, place + 1, NULL, now(), topic, topic, 'positive', 1, false, 'm'
    FROM unnest(ARRAY['sound', 'sound', 'audio', 'thing']) WITH ORDINALITY AS t (topic, place);
    INSERT INTO earful.topic_rules VALUES ('audio', 'sound', false, 'sound', false),
        ('sound', NULL, false, 'sound', false), ('thing', NULL, true, 'thing', true)
"""


def test_the_first_release_is_counted_again_and_keeps_its_edits(database_url):
    engine = create_engine(database_url.replace("://", "+psycopg2://"))
    with engine.begin() as connection:
        connection.execute(text("CREATE SCHEMA earful"))
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(FOLDER))
        command.upgrade(settings, "0006")
        hashes = {"digest": hash_text("edit") + 16 * "0", "first": hash_text("first")}
        connection.execute(text(RELEASED_ROWS), hashes)
    with engine.begin() as connection:
        migrate(connection)
    assert rows(engine, "SELECT topic, positive FROM reporting.daily") == [("sound", 1)]
    assert rows(engine, "SELECT stars, rated FROM earful.volume") == [(3, 1)]
    assert not put(engine, StampedComment("s", "1", "first", stamp=(1,))).edited
    assert put(engine, StampedComment("s", "1", "another edit", stamp=(2,))).edited
    engine.dispose()
