import json
from datetime import UTC, datetime, timedelta

import pytest

from earful.storage.state import read_state
from earful.storage.write import erasure
from earful.storage.write.rejects import set_aside
from earful.types import Comment, Reject, hash_author
from tests.support.database import assert_totals_equal_recount, put, rows, snapshot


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
def test_erased_everywhere_and_no_replay_brings_it_back(earful, engine, comments, which, left):
    assert f"Erased {4 - len(left)} comment" in earful("erase", "--source", "s", *which, "--yes")
    put(engine, *comments)
    for names in ("source || id FROM reporting.comments", "origin FROM earful.rejects"):
        assert [name for (name,) in rows(engine, f"SELECT {names} ORDER BY 1")] == left
    assert rows(engine, "SELECT sum(mentions) FROM reporting.daily") == [(len(left),)]
    assert_totals_equal_recount(engine)


def test_an_import_into_an_erased_source_is_refused(earful):
    earful("erase", "--source", "s", "--yes")
    assert "was erased" in earful.error(
        "import", earful.write("a.txt", "Great app"), "--source", "s"
    )


@pytest.mark.parametrize("which", [["--id", "1"], ["--id", "", "--yes"], ["--author", "", "--yes"]])
def test_nothing_is_erased_unasked(earful, engine, comments, which):
    earful.error("erase", "--source", "s", *which)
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
