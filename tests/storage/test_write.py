from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earful.config import Settings
from earful.errors import BadRecord
from earful.storage.database import open_database
from earful.storage.topics.folding import fold
from earful.storage.write.store import store
from earful.types import MAX_ID, MAX_SOURCE, MAX_SUBJECT, Comment, Deletion, parse_record
from tests.support.database import assert_totals_equal_recount, put, read_marks, rows, snapshot


def march(day, hour=12):
    return datetime(2026, 3, day, hour, tzinfo=UTC)


def daily(engine):
    return rows(engine, "SELECT topic, day, positive, negative FROM reporting.daily ORDER BY 1, 2")


def test_an_edit_replaces_the_counts_and_keeps_the_day(engine):
    put(engine, Comment("s", "1", "+screen -battery", march(1)))
    put(engine, Comment("s", "1", "+Batteries", revised_at=march(5)))
    assert daily(engine) == [("battery", date(2026, 3, 1), 1, 0)]


def test_a_deleted_comment_leaves_no_text_and_never_returns(engine):
    put(engine, Comment("s", "1", "+screen", march(1)), Comment("other", "1", "hello", march(1)))
    put(engine, Deletion("s", True, "1"))
    put(engine, Comment("s", "1", "+screen again", march(1), revised_at=march(9)))
    assert rows(engine, "SELECT source FROM earful.comments") == [("other",)]
    assert rows(engine, "SELECT * FROM earful.aspects") == daily(engine) == []


def test_only_a_new_text_is_scored(engine):
    put(engine, Comment("s", "1", "+screen", march(1)))
    asked = []

    def score(items):
        asked.extend(items)
        return read_marks(items)

    moved = Comment("s", "1", "+screen", march(2), revised_at=march(3), subject="Loop")
    store(engine, [moved, Comment("s", "2", "-strap", march(1))], score)
    assert asked == [("s", "-strap")]
    assert daily(engine) == [("screen", date(2026, 3, 2), 1, 0), ("strap", date(2026, 3, 1), 0, 1)]


def test_a_new_time_zone_recounts_the_days_and_then_stays(engine, database_url):
    put(engine, Comment("s", "1", "+screen", march(1, 20)))
    for settings in ({"time_zone": "Asia/Kolkata"}, {}):
        with open_database(Settings(database_url=database_url, **settings)):
            assert daily(engine) == [("screen", date(2026, 3, 2), 1, 0)]
    assert rows(engine, "SELECT hour FROM reporting.hourly") == [(march(1, 19).replace(minute=30),)]
    assert_totals_equal_recount(engine)


def test_the_longest_keys_fit_their_indexes(engine):
    def wide(length):  # four bytes each, and too varied to compress
        return "".join(chr(0x20000 + at * 7919 % 40_000) for at in range(length))

    fields = {"source": wide(MAX_SOURCE), "id": wide(MAX_ID), "subject": wide(MAX_SUBJECT)}
    put(engine, parse_record(fields | {"text": "+" + wide(3000)}, UTC))
    assert len(snapshot(engine)["daily"]) == 1


any_text = st.text(st.characters(exclude_categories=()) | st.sampled_from("\0\ud800\\%:'\""))
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | any_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(any_text, inner, max_size=3),
    max_leaves=5,
)
optional = dict.fromkeys(("url", "author", "language", "subject"), any_text)
optional |= {"rating": st.floats(), "tags": st.dictionaries(any_text, any_json, max_size=3)}
optional |= {"created_at": st.datetimes(datetime.fromisoformat("1899-01-01"))}


@given(st.fixed_dictionaries(dict.fromkeys(["source", "id", "text"], any_text), optional=optional))
def test_whatever_parses_can_be_stored(engine, fields):
    try:
        comment = parse_record(fields, UTC)
    except BadRecord:
        return
    put(engine, comment)
    again = put(engine, comment)
    assert not again.new + again.edited + again.amended
    assert len(comment.text) == len(fields["text"])


def test_every_column_of_the_views_is_documented(engine):
    columns = rows(
        engine,
        """SELECT table_name, column_name,
            col_description(format('reporting.%I', table_name)::regclass, ordinal_position)
        FROM information_schema.columns WHERE table_schema = 'reporting'""",
    )
    assert {view for view, _, _ in columns} >= {"comments", "aspects", "hourly", "daily"}
    assert [column for column in columns if not column[2]] == []


@pytest.mark.parametrize(
    ("term", "topic"),
    [
        ("Batteries", "battery"),
        ("Flight  Attendants", "flight attendant"),
        ("CAFÉ", "café"),
        ("cafe\u0301", "café"),
        ("movies", "movie"),
        ("children", "child"),
        ("iPads", "ipad"),
        ("TVs", "tv"),
        *((word, word.lower()) for word in ("GPS", "macOS", "news", "status", "syncing", "US")),
    ],
)
def test_topics_fold_case_and_plural_and_nothing_else(term, topic):
    assert fold(term) == topic
