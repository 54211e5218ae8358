"""What a record may hold, and what becomes of one that breaks the limits."""

import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from alembic import command, config
from hypothesis import given
from sqlalchemy import create_engine, text

from earful.authors import hash_author, identities, keyed_hash
from earful.broker.messages import Message, decode, encode
from earful.storage.admin.migrate import FOLDER, migrate
from earful.storage.state import State
from earful.storage.write.rejects import set_aside
from earful.types import Comment, Reject
from tests.support.database import assert_totals_equal_recount, put, rows
from tests.support.odd_json import bodies

STATE = State(ZoneInfo("Europe/Paris"), b"key")
GOOD = '{"source": "shop", "id": "good", "text": "Fine"}'


def read(payload):
    return list(decode(Message("test", payload.encode()), STATE))


def one(**fields):
    [item] = read(json.dumps({"source": "shop", "id": "1", "text": "Fine"} | fields))
    return item


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


@pytest.mark.parametrize(
    ("field", "reason"),
    [
        *((f'"tags": {{"a": -{"9" * n}}}', "`tags` holds a number") for n in (310, 4300, 99_999)),
        *((f'"tags": {nested(n)}', "`tags` is nested") for n in (33, 960, 999, 99_999)),
        (f'"author": {"[" * 980 + "]" * 980}', "`author` is nested"),
        (f'"created_at": {"9" * 5000}', "`created_at` holds a number"),
        ('"rating": 1e308', "`rating` is not between"),
        ('"rating": "-1e308"', "`rating` is not between"),
        ('"created_at": "2027-02-30"', "created_at"),
    ],
    ids=lambda value: f"{value[:12]}{len(value)}",
)
def test_a_record_past_a_limit_costs_only_itself(field, reason):
    bad = f'{{"source": "shop", "id": "1", "text": "[\\"{{", {field}}}'
    first, reject, last = read(f"[{GOOD}, {bad}, {GOOD}]")
    assert first.id == last.id == "good" and reason in reject.reason
    assert json.loads(reject.payload)["text"] == '["{'
    if "author" not in field:
        assert [type(again) for again in read(reject.payload)] == [Reject]


def test_the_largest_values_allowed_are_stored_twice_over(engine):
    tags = {"deep": json.loads(nested(31)), "large": -(10**308), "small": 5e-324}
    comment = one(tags=tags, rating=5e-324)
    for _ in range(2):
        put(engine, comment)
    assert rows(engine, "SELECT tags, rating FROM reporting.comments") == [(tags, 0)]


def test_any_message_is_stored_or_set_aside(engine):
    @given(bodies)
    def check(body):
        items = list(decode(Message("test", body), STATE))
        with engine.begin() as connection:
            set_aside(connection, [item for item in items if isinstance(item, Reject)])
        records = [item for item in items if not isinstance(item, Reject)]
        sent = [Message("test", payload) for payload in encode(records, STATE)]
        assert sum(len(list(decode(message, STATE))) for message in sent) == len(records)
        put(engine, *records)
        assert not put(engine, *records).new
        rows(engine, "SELECT avg(rating), variance(rating) FROM reporting.comments")

    check()


def test_names_and_dates_as_people_write_them():
    for source in ("shop ", "\u00a0shop", "\ufeffshop\u200b\n"):
        assert one(source=source).source == "shop"
    assert isinstance(one(source=" "), Reject)
    assert (one(subject=" Loop ").subject, one(subject=" ").subject) == ("Loop", None)
    midnight_in_paris = datetime(2027, 1, 3, 23, tzinfo=UTC)
    for written in ("2027-01-04", "2027-01-04 00:00", "2027-01-03T23:00Z"):
        comment = one(created_at=written, revised_at=written)
        assert comment.created_at == comment.revised_at == midnight_in_paris


def test_names_that_look_the_same_are_one_author_and_keep_their_old_hashes():
    forms = ["Café Fan", "Cafe\u0301 Fan", "Café\u00a0Fan", " Café  Fan\u200e"]
    for form in forms:
        hashed = one(author=form).author
        assert hashed == hash_author(hashed, b"key")
        assert identities(hashed)[0] == "hash:da9e59643379f7c9d441379df982909e"
        assert identities(hashed)[-1] == keyed_hash(form, b"key")
    assert one(author="café fan").author != one(author=forms[0]).author


@pytest.mark.parametrize(("written", "name"), [('"Zo\\u00eb"', "Zoë"), ("42", "42"), ('"An', "An")])
def test_a_broken_message_is_kept_with_its_author_hashed(written, name):
    [reject] = read(f'{{"text": "Cut short", "author": {written}')
    assert reject.payload.endswith(f'"author": "{hash_author(name, b"key")}"')


RELEASED_ROWS = """
    INSERT INTO earful.comments
        (source, id, text, created_at, dated, earliest, digest, rating, tags, scored, model_version)
    SELECT source, id, 'screen', now(), true, now(), 'f', rating, tags::jsonb, true, 'm'
    FROM (VALUES
        ('shop ', 'rating', 1e308, '{"a": 1}'), ('shop ', 'number', 4, :number),
        ('shop ', 'deep', 4, :deep), ('shop ', 'fine', 4, :fine), ('app', '1', 4, NULL)
    ) AS given (source, id, rating, tags);
    INSERT INTO earful.aspects (source, comment_id, start_char, end_char, created_at, topic, term,
        polarity, confidence, corrected, model_version)
    SELECT source, id, 0, 6, created_at, text, text, 'positive', 1, false, 'm' FROM earful.comments;
    INSERT INTO earful.tombstones VALUES ('shop ', 'comment', 'at://gone'),
        (' app', 'author', 'hash:1');
    INSERT INTO earful.rejects (digest, origin, reason, payload) VALUES
        ('1', 'erased', '', '{"source": "shop ", "id": "at://gone"}'),
        ('2', 'kept', '', '{"source": "app", "id": "at://gone"}')
"""


def test_what_the_release_stored_past_the_limits_is_still_read(database_url):
    engine = create_engine(database_url.replace("postgresql:", "postgresql+psycopg2:"))
    tags = {"number": f'{{"a": -{"9" * 4300}}}', "deep": nested(980), "fine": nested(32)}
    with engine.begin() as connection:
        connection.execute(text("CREATE SCHEMA earful"))
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(FOLDER))
        command.upgrade(settings, "0006")
        connection.execute(text(RELEASED_ROWS), tags)
    with engine.begin() as connection:
        migrate(connection)
    stored = "SELECT id, rating, tags FROM reporting.comments WHERE source = 'shop' ORDER BY id"
    assert rows(engine, stored) == [
        ("deep", 4, {"earful:tags": tags["deep"].replace(":", ": ")}),
        ("fine", 4, json.loads(tags["fine"])),
        ("number", 4, {"earful:tags": tags["number"]}),
        ("rating", None, {"a": 1, "earful:rating": "1e+308"}),
    ]
    assert rows(engine, "SELECT origin FROM earful.rejects") == [("kept",)]
    again = [Comment("shop", id, "+screen") for id in ("deep", "number", "at://gone")]
    assert not put(engine, *again, Comment("app", "2", "Barred", author="hash:1")).new
    assert_totals_equal_recount(engine)
    engine.dispose()
