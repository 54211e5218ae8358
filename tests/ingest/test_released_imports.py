"""What release 0.1 imported is neither doubled, nor revived, nor parted from its labels."""

import json
import shutil
from collections import defaultdict
from pathlib import Path

import msgspec
import pytest
from alembic import command, config
from sqlalchemy import create_engine, text

from earful.config import Settings
from earful.storage.admin.migrate import FOLDER
from earful.storage.database import open_database
from earful.storage.learning.labels import label_comment
from earful.types import Aspect, Comment, Deletion, Label
from tests.support.database import put, rows

SAMPLES = Path(__file__).with_name("samples")
# Made by that release's own code, with record_released_imports.py.
RELEASED = defaultdict(list)
for line in Path(__file__).with_name("released_imports.jsonl").read_text().splitlines():
    RELEASED[json.loads(line)["source"]].append(json.loads(line))
AUTHOR_KEY = b"a key for tests"
# Where today's reading finds more comments in a sample than the release stored.
MORE_NOW = {"a survey": 2, "stray quotes": 4, "one answer of two": 4, "one answer over another": 4}
# Rows that the release rejected, or stored only as a part of another.
NEVER_STORED = {
    "a survey": ["The timer broke after a week."],
    "stray quotes": ["Slow delivery", 'Too small at 15"'],
}
OF_REVISIONS = ("an old export", "a new export", "an old export after a new one")
CASES = [case for case in RELEASED if case not in OF_REVISIONS]
USES = ("again", "overlap", "erased", "labelled")


@pytest.fixture(scope="module")
def upgraded(server):
    """A database that recorded each case under schema 0006, once for each use of it below."""
    with server.connect() as connection:
        connection.exec_driver_sql("CREATE DATABASE released")
    url = f"postgresql+psycopg2://earful@/released?host={server.url.query['host']}"
    imports = [
        one | {"source": f"{use}: {case}"}
        for case, ones in RELEASED.items()
        for use in USES
        for one in ones
    ]
    old = create_engine(url)
    with old.begin() as connection:
        connection.exec_driver_sql("CREATE SCHEMA earful")
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(FOLDER))
        command.upgrade(settings, "0006")
        connection.execute(text("UPDATE earful.state SET author_key = :key"), {"key": AUTHOR_KEY})
        insert = """
            INSERT INTO earful.imports VALUES (:source, :sha256, :first_at, :identity, :reading)
        """
        connection.execute(text(insert), imports)
    old.dispose()
    with open_database(Settings(database_url=url)) as engine:
        comments = [c | {"source": one["source"]} for one in imports for c in one["comments"]]
        put(engine, *msgspec.convert(comments, list[Comment]))
        yield engine


def stored(engine, source):
    return dict(rows(engine, "SELECT id, text FROM earful.comments WHERE source = :s", s=source))


def sample(case):
    return SAMPLES / RELEASED[case][-1]["sample"]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("use", ["again", "overlap"])
def test_nothing_doubles(upgraded, import_into, tmp_path, case, use):
    source, path = f"{use}: {case}", Path(shutil.copy(sample(case), tmp_path))
    if use == "overlap":  # other bytes, so that it is not known as the same file
        path.write_bytes(path.read_bytes() + (b"\n\0" if "links" in case else b"\n"))
    before = stored(upgraded, source)
    tally = import_into(upgraded, path, source)
    after = stored(upgraded, source)
    assert before.keys() <= after.keys()
    assert len(after) == tally.read == MORE_NOW.get(case, len(before))
    assert tally.new == len(after) - len(before)
    if use == "again":
        assert import_into(upgraded, path, source).known == len(after)


@pytest.mark.parametrize("case", CASES)
def test_nothing_erased_comes_back(upgraded, import_into, case):
    source = f"erased: {case}"
    put(upgraded, *(Deletion(source, True, id) for id in stored(upgraded, source)))
    tally = import_into(upgraded, sample(case), source)
    others = NEVER_STORED.get(case, [])
    assert sorted(stored(upgraded, source).values()) == others
    assert tally.erased == tally.read - len(others)


@pytest.mark.parametrize("case", CASES)
def test_labels_stay_in_force(upgraded, import_into, case):
    source = f"labelled: {case}"
    before = stored(upgraded, source)
    with upgraded.begin() as connection:
        for id, words in before.items():
            label_comment(
                connection, source, id, Label(words, [Aspect(0, 3, words[:3], "neutral")])
            )
    import_into(upgraded, sample(case), source)
    corrected = "SELECT comment_id FROM reporting.aspects WHERE source = :s AND corrected"
    assert sorted(id for (id,) in rows(upgraded, corrected, s=source)) == sorted(before)
    assert before.items() <= stored(upgraded, source).items()


def test_the_comments_gain_what_is_now_read(upgraded, import_into):
    def gained(case, columns):
        import_into(upgraded, sample(case), source := f"again: {case}")
        statement = f"SELECT {columns} FROM earful.comments WHERE source = :s ORDER BY text"
        return rows(upgraded, statement, s=source)

    assert gained("new ids, dates and authors", "CAST(created_at AS date)::text")[0] == (
        "2025-04-11",
    )
    assert gained("a misread encoding", "left(text, 7)")[0] == ("Батарея",)
    assert gained("titles, entities and authors", "text, subject")[2] == (
        "Sturdy\nThe lid is sturdy & easy to clean.",
        "Kettle",
    )
    row_keys = gained("one answer over another", "coalesce(tags->>'earful:row', id), left(text, 8)")
    assert [key for key, _ in row_keys] == ["2/liked", "2/liked", "1/liked", "1/liked"]


def test_an_author_erased_under_the_release_stays_barred(upgraded, import_into, write):
    source = "overlap: an old export"
    import_into(upgraded, write("name,text\nuser_a,Good\n"), source)
    ((authors,),) = rows(upgraded, "SELECT authors FROM earful.comments WHERE text = 'Good'")
    put(upgraded, Deletion(source, True, author=authors[0]))
    tally = import_into(upgraded, write("name,user_id,text\nuser_a,7,Bad\nuser_b,8,Fine\n"), source)
    assert (tally.new, tally.erased) == (1, 1)


def test_a_new_twin_is_not_taken_for_a_row_that_was_stored_without_its_date(
    upgraded, import_into, write
):
    case = "new dates and authors"
    twin = {"text": "The timer broke after a week.", "steamid": "p9", "tstamp_created": 1.9e9}
    later = write(f"{json.dumps(twin)}\n{sample(case).read_text()}", "later.jsonl")
    assert import_into(upgraded, later, f"overlap: {case}").new == 1
    assert len(stored(upgraded, f"overlap: {case}")) == 3


@pytest.mark.parametrize(
    ("case", "imported"),
    [
        ("an old export", ["newer.csv"]),
        ("a new export", ["older.csv"]),
        ("an old export after a new one", ["older.csv", "newer.csv"]),
    ],
)
def test_a_stated_update_beats_the_time_of_an_import(upgraded, import_into, case, imported):
    for name in imported:
        import_into(upgraded, SAMPLES / name, f"again: {case}")
    assert stored(upgraded, f"again: {case}") == {"1": "Awful screen"}
