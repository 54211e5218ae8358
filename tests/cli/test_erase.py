import json
from datetime import UTC, datetime, timedelta

import pytest

from earful.authors import hash_author, keyed_hash
from earful.broker.messages import Message, decode
from earful.errors import EarfulError
from earful.storage.state import read_state
from earful.storage.write import erasure
from earful.storage.write.rejects import set_aside
from earful.types import Comment, Reject
from tests.support.database import assert_totals_equal_recount, put, rows, snapshot


def deliver(engine, *messages):
    """As a worker does. A record is in the source `s` unless it says otherwise."""
    payloads = [m if isinstance(m, str) else json.dumps({"source": "s"} | m) for m in messages]
    with engine.begin() as connection:
        state = read_state(connection)
        items = [item for p in payloads for item in decode(Message("test", p.encode()), state)]
        set_aside(connection, [item for item in items if isinstance(item, Reject)])
    put(engine, *(item for item in items if not isinstance(item, Reject)))


def write(engine, *authors, **fields):
    """A comment by each, whose id is its place."""
    deliver(engine, *({"id": n, "text": "Hi", "author": a} | fields for n, a in enumerate(authors)))


def ids(engine):
    return "".join(id for (id,) in rows(engine, "SELECT id FROM reporting.comments ORDER BY 1"))


@pytest.fixture
def erase(inline):
    return lambda *which: inline("erase", "--source", "s", *which, "--yes").output


@pytest.fixture
def comments(engine):
    with engine.begin() as connection:
        key = read_state(connection).author_key
        named = [("s", "1", "ann"), ("s", "2", "ann"), ("s", "3", "bo"), ("other", "1", "ann")]
        fields = [{"source": s, "id": id, "author": hash_author(who, key)} for s, id, who in named]
        set_aside(
            connection, [Reject(f"{f['source']}{f['id']}", "", json.dumps(f)) for f in fields]
        )
    comments = [Comment(**f, text="+screen") for f in fields]
    put(engine, *comments)
    return comments


@pytest.mark.parametrize(
    ("which", "left"),
    [
        (["--id", "1"], ["other1", "s2", "s3"]),
        (["--author", "ann"], ["other1", "s3"]),
        ([], ["other1"]),
    ],
)
def test_erased_everywhere_and_no_replay_brings_it_back(erase, engine, comments, which, left):
    assert f"Erased {4 - len(left)} comment" in erase(*which)
    assert "Nothing matched" in erase(*which)
    put(engine, *comments)
    for names in ("source || id FROM reporting.comments", "origin FROM earful.rejects"):
        assert [name for (name,) in rows(engine, f"SELECT {names} ORDER BY 1")] == left
    assert rows(engine, "SELECT sum(mentions) FROM reporting.daily") == [(len(left),)]
    assert_totals_equal_recount(engine)


def test_erased_text_is_in_no_reject_in_whichever_order_they_come(erase, engine):
    bad = [
        {"id": "1", "text": "Secret", "author": "Zoë", "created_at": "soon"},
        {"id": "2", "text": "Secret" * 200_000, "author": "Zoe\u0308"},
        {"id": "3", "text": "Secret", "author": "Zoë", "source": None},
        '{"source": "s", "author": "Zo\\u00eb", "text": "Secret, and cut sh',
        {"id": 4, "text": "Secret", "rating": 1e308},
        {"id": "https://m.example/ann/7", "text": "Secret", "rating": 1e308},
        {"id": "5", "text": "Secret", "rating": 1e308, "author": "leaves"},
        {"id": "6", "text": "Secret", "rating": 1e308, "source": "closed"},
        {"id": 4, "text": "Kept", "author": "Zoë", "rating": 1e308, "source": "other"},
    ]
    deliver(engine, *bad)
    assert "0 comments and 0 labels, and 4 rejects" in erase("--author", "Zoë")
    erase("--source", "closed")
    erase("--id", "https://m.example/ann/7")
    deliver(engine, {"id": "4", "deleted": True}, {"author": "leaves", "deleted": True})
    for _ in range(2):
        [(payload,)] = rows(engine, "SELECT payload FROM earful.rejects")
        assert "Kept" in payload
        deliver(engine, *bad)


def test_every_spelling_of_a_name_goes_and_hashes_of_the_release_still_match(erase, engine):
    forms = ["Café Fan", "Cafe\u0301 Fan", "Café\u00a0Fan"]
    with engine.connect() as connection:
        key = read_state(connection).author_key
    odd = "Odd\u2003\u200bname"
    write(engine, *forms, *(keyed_hash(form, key) for form in [*forms, odd]), "Cafe Fan")
    said = erase("--author", forms[1])
    assert "Erased 6 comments" in said and "--author 'Cafe Fan'" in said
    deliver(engine, {"author": odd, "deleted": True})
    deliver(engine, {"author": keyed_hash(" barred ", key), "deleted": True})
    deliver(engine, {"id": "8", "text": "Hi", "author": " barred "})
    assert ids(engine) == "7"


@pytest.mark.parametrize("written", ["{1} ({0})", "{0} ({1})", '"{0}" <{1}>'])
def test_either_half_of_a_name_with_an_address_will_do_unless_it_is_shared(erase, engine, written):
    people = [("Ann", "a@x.example"), ("Bo", "none@x.example"), ("Cy", "none@x.example")]
    names = [written.format(*person) for person in [*people, ("Di", "d@x.example"), people[0]]]
    write(engine, *names)
    with pytest.raises(EarfulError, match=r"fits 2 authors.*--author-of 1"):
        erase("--author", "none@x.example")
    assert "Erased 2 comments" in erase("--author", "Ann")
    erase("--author", "d@x.example")
    erase("--author-of", "1")
    deliver(engine, *({"id": f"new{n}", "text": "Hi", "author": a} for n, a in enumerate(names)))
    assert ids(engine) == "2new2"


def test_a_name_that_matches_nobody_is_an_error_and_similar_ones_are_only_offered(earful, engine):
    write(engine, "User_a", "@user_a")
    process = earful.start("erase", "--source", "s", "--author", "user_a", "--yes")
    out, err = process.communicate()
    assert process.returncode == 1 and out.startswith("Nothing matched, so nothing was erased")
    assert "--author User_a, --author @user_a" in err and "--author LINK" in err
    assert ids(engine) == "01"


@pytest.mark.parametrize(
    ("stored", "link"),
    [
        ("https://forum.example/t/7", "https://forum.example/t/7/"),
        ("https://x.com/i/status/902", "https://twitter.com/ann/status/902?s=20"),
        ("https://bsky.app/profile/did:plc:a/post/3mb1", "https://bsky.app/profile/a.b/post/3mb1"),
    ],
)
def test_an_author_is_named_by_a_link_to_a_comment(erase, engine, stored, link):
    write(engine, "ann", "bo", "cy", url="https://shop.example/kettle")
    deliver(engine, {"id": "3", "text": "Hi", "author": "ann", "url": stored})
    deliver(engine, {"id": "4", "text": "Hi", "url": "https://forum.example/t/8"})
    for other, words in [
        ("https://shop.example/kettle", "fits 3 authors"),
        ("https://forum.example/t/8", "has no author"),
        ("https://other.example/t/7", "Nothing matched"),
    ]:
        with pytest.raises(EarfulError, match=words):
            erase("--author", other)
    assert "Erased 2 comments" in erase("--author", link)
    assert ids(engine) == "124"


def test_an_import_into_an_erased_source_is_refused(erase, earful):
    erase()
    assert "was erased" in earful.error(
        "import", earful.write("a.txt", "Great app"), "--source", "s"
    )


@pytest.mark.parametrize("which", [["--id", "1"], ["--id", "", "--yes"], ["--author", "", "--yes"]])
def test_nothing_is_erased_unasked(inline, engine, comments, which):
    with pytest.raises(EarfulError):
        inline("erase", "--source", "s", *which)
    assert len(snapshot(engine)["comments"]) == 4


def test_retention_blanks_old_text_for_good_and_keeps_the_counts(engine, monkeypatch):
    monkeypatch.setattr(erasure, "BLANKED_AT_ONCE", 2)
    now = datetime.now(UTC)
    comments = [Comment("s", str(n), "+screen", now - timedelta(40 if n else 20)) for n in range(6)]
    put(engine, *comments)
    before = snapshot(engine)
    assert erasure.blank_old_text(engine, 30) == 5
    assert snapshot(engine)["daily"] == before["daily"]

    put(engine, *comments, Comment("s", "1", "-screen, edited", revised_at=now))
    assert rows(engine, "SELECT id FROM reporting.comments WHERE text <> ''") == [("0",)]
    assert_totals_equal_recount(engine)


def test_an_import_applies_retention(earful, engine):
    earful.variables["EARFUL_KEEP_TEXT_DAYS"] = "30"
    earful("import", earful.write("a.csv", "date,text\n2020-01-01,Great camera"), "--source", "s")
    assert rows(engine, "SELECT text FROM reporting.comments") == [("",)]
    assert earful.json("report")[0]["topic"] == "camera"
