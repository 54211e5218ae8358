import json
import urllib.request
from random import Random

from earful.broker.inbox import Inbox
from earful.broker.messages import Message
from earful.config import Settings
from earful.storage.database import open_database
from earful.types import Comment
from earful.workers.score import Worker
from tests.support.database import assert_totals_equal_recount, rows, snapshot
from tests.support.machine import wait_for

REVIEWS = """\
Review ID,Date,Reviewer,Stars,Review
1,2026-03-01 09:00,reviewer-one,2,The screen is gorgeous but the battery is awful
2,2026-03-02 09:00,reviewer-two,1,The batteries are terrible.
3,2026-03-02 10:00,reviewer-three,1,"Der Akku ist schrecklich, aber der Bildschirm gefällt mir."
"""
# So that an import cannot finish before it is killed, however slow the test is.
HOLD_BACK_THE_LAST = """
    CREATE FUNCTION hold_back() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        PERFORM pg_advisory_xact_lock(0) WHERE (SELECT count(*) FROM earful.comments) = {count};
        RETURN NULL;
    END $$;
    CREATE TRIGGER hold_back AFTER INSERT ON earful.comments EXECUTE FUNCTION hold_back()
"""


def counts(earful, *filters):
    return {
        row["topic"]: (row["positive"], row["negative"]) for row in earful.json("report", *filters)
    }


def test_from_a_file_to_a_report_and_again_changes_nothing(earful, engine):
    earful.write("reviews.csv", REVIEWS)
    summary = earful("import", "reviews.csv", "--source", "shop")
    assert "3 new" in summary
    assert "1 stored but not scored" in summary
    assert earful.json("report") == [
        {"topic": "battery", "positive": 0, "negative": 2, "neutral": 0, "mentions": 2, "net": -1},
        {"topic": "screen", "positive": 1, "negative": 0, "neutral": 0, "mentions": 1, "net": 1},
    ]
    assert rows(engine, "SELECT id FROM reporting.comments WHERE NOT scored") == [("3",)]

    written = "SELECT xmin::text, * FROM earful.comments ORDER BY id"
    before = rows(engine, written)
    assert "3 already known" in earful("import", "reviews.csv", "--source", "shop")
    assert rows(engine, written) == before
    assert "reviewer" not in repr(before)


def test_a_newer_export_updates_and_the_older_one_again_does_not(earful):
    earful.write("old.csv", "id,text\n1,The battery is awful\n")
    earful.write("new.csv", "id,text\n1,The battery is great\n")
    earful("import", "old.csv", "--source", "s")
    assert "1 changed" in earful("import", "new.csv", "--source", "s")
    earful("import", "old.csv", "--source", "s")
    assert counts(earful) == {"battery": (1, 0)}


def test_the_same_file_read_another_way_updates_and_never_doubles(earful, engine):
    earful.write(
        "a.csv", "id,model,text\n" + "".join(f"{n},Mini,Great camera\n" for n in range(20))
    )
    earful("import", "a.csv", "--source", "s")
    assert "20 changed" in earful("import", "a.csv", "--source", "s", "--subject-column", "model")
    assert rows(engine, "SELECT subject, mentions FROM reporting.daily") == [("Mini", 20)]
    assert " 0 new" in earful("import", "a.csv", "--source", "s", "--id-column", "none")


def test_two_texts_under_one_id_are_reported(earful):
    earful.write("a.csv", "id,text\n1,Great camera\n1,Awful camera\n")
    assert "1 repeated an id with another text" in earful("import", "a.csv", "--source", "s")


def test_deletions_by_id_and_by_author(earful, engine):
    comments = [{"id": n, "author": name, "text": "Great camera"} for n, name in enumerate("aabc")]
    deletions = [{"author": "a", "deleted": True}, {"id": 2, "deleted": True}]
    earful("import", earful.write("comments.jsonl", comments), "--source", "s")
    refusal = earful.error("import", earful.write("deletions.jsonl", deletions), "--source", "s")
    assert refusal.endswith("earful import deletions.jsonl --source s --erase-authors")
    earful("import", earful.write("deletions.jsonl", deletions), "--source", "s", "--erase-authors")
    assert rows(engine, "SELECT id FROM reporting.comments") == [("3",)]
    assert counts(earful) == {"camera": (1, 0)}


def test_odd_characters_are_stored_with_true_offsets(earful, engine):
    texts = [
        "bad\0 battery",
        "\ud83d great screen",
        "👨‍👩‍👧😍 love the camera",
        "",
    ]
    earful("import", earful.write("odd.jsonl", [{"text": text} for text in texts]), "--source", "s")
    assert rows(engine, "SELECT count(*) FROM reporting.comments") == [(4,)]
    found = rows(
        engine,
        """SELECT term, substr(text, start_char + 1, end_char - start_char)
        FROM reporting.aspects JOIN reporting.comments ON id = comment_id ORDER BY term""",
    )
    assert found == [("battery",) * 2, ("camera",) * 2, ("screen",) * 2]


def test_a_bad_row_is_set_aside_once_with_its_reason(earful, engine):
    lines = [{"text": "Great camera"}, {"text": "x" * 100_001, "author": "someone"}]
    earful.write("mixed.jsonl", lines)
    for _ in range(2):
        summary = earful("import", "mixed.jsonl", "--source", "s")
        assert "line 2: `text` is longer than 100,000 characters" in summary
    assert counts(earful) == {"camera": (1, 0)}
    assert rows(engine, "SELECT payload ~ 'someone' FROM earful.rejects") == [(False,)]


def test_a_bad_message_does_not_stop_its_batch(engine, analyzer):
    good = {"source": "s", "id": "1", "text": "Great camera", "author": "someone"}
    payloads = [b"\xff{", b"[" * 100_000, json.dumps([{"id": "2"}, [good], good]).encode()]
    Worker(engine, Settings(), analyzer).process([Message("test", p) for p in payloads])
    assert rows(engine, "SELECT id, authors[1] ~ '^hash:' FROM earful.comments") == [("1", True)]
    assert rows(engine, "SELECT payload ~ 'someone' FROM earful.rejects") == [(False,)] * 4


def test_kill_9_then_the_same_import_gives_the_clean_result(embedded, earful, engine):
    random = Random(1)
    things, verdicts = ["screen", "battery", "strap", "price"], ["great", "awful", "fine"]
    lines = [
        f"2026-03-{random.randint(1, 28):02},The {random.choice(things)} is "
        + random.choice(verdicts)
        + "!" * random.randrange(30)
        for _ in range(5000)
    ]
    arguments = (
        "import",
        earful.write("many.csv", "\n".join(["date,text", *lines])),
        "--source",
        "s",
    )
    earful(*arguments)

    with open_database(Settings(home=embedded.variables["EARFUL_HOME"])) as crashed:

        def stored():
            return rows(crashed, "SELECT count(*) FROM earful.comments")[0][0]

        with crashed.begin() as connection:
            connection.exec_driver_sql(HOLD_BACK_THE_LAST.format(count=len(lines)))
        for least in (1, 1500):
            with crashed.begin() as holder:
                holder.exec_driver_sql("SELECT pg_advisory_xact_lock(0)")
                importing = embedded.start(*arguments)
                wait_for(lambda: stored() >= least)  # noqa: B023
                importing.kill()
                importing.wait()
            assert stored() < len(lines)
        embedded(*arguments)
        assert stored() == len(lines)
        assert snapshot(crashed) == snapshot(engine)
        assert_totals_equal_recount(crashed)


def test_import_and_report_work_beside_run(embedded):
    running = embedded.start("run", "--port", 0)
    url = running.stdout.readline().split()[1]
    embedded("import", embedded.write("reviews.csv", REVIEWS), "--source", "shop")
    assert counts(embedded) == {"battery": (0, 2), "screen": (1, 0)}
    with open_database(Settings(home=embedded.variables["EARFUL_HOME"])) as engine:
        Inbox(engine).publish([Comment("feed", "1", "Great camera")], "live")
    wait_for(lambda: counts(embedded, "--source", "feed"))
    with urllib.request.urlopen(url) as response:
        assert response.status == 200
    running.terminate()
    assert running.wait() == 0


def test_a_source_is_read_in_the_domain_that_it_names(earful):
    earful.write("earful.toml", '[sources.s]\ndomain = "lapotp14"')
    problem = earful.error("import", earful.write("reviews.csv", REVIEWS), "--source", "s")
    assert "lapotp14" in problem
    assert "laptop14" in problem
