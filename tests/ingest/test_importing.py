"""A file's way into the database: the tally, importing again, and removing an import."""

import json
from pathlib import Path

import pytest

from earful.broker.inbox import Inbox
from earful.errors import EarfulError
from earful.ingest import chunks
from earful.storage.admin.workers import beat
from earful.storage.learning.labels import label_comment, save_labels
from earful.storage.write.imports import list_imports, remove_import
from earful.tasks import sending
from earful.types import Aspect, Comment, Deletion, Label
from tests.support.database import assert_totals_equal_recount, put, rows

SAMPLES = Path(__file__).with_name("samples")


@pytest.fixture
def run(engine, import_into, write):
    def run(content, **options):
        path = content if isinstance(content, Path) else write(content)
        return import_into(engine, path, **options)

    return run


def texts(engine):
    return [text for (text,) in rows(engine, "SELECT text FROM reporting.comments ORDER BY text")]


def test_the_tally_sees_the_chunk_before(run, engine, monkeypatch):
    monkeypatch.setattr(chunks, "MOST_ITEMS", 2)
    lines = [{"id": id, "text": "+screen"} for id in "abbcdeef"]
    lines[5] = {"id": "e", "deleted": True}
    seen = []
    tally = run("\n".join(map(json.dumps, lines)), progress=lambda *step: seen.append(step))
    assert (tally.new, tally.known, tally.deletions, tally.erased) == (5, 1, 1, 1)
    assert len(texts(engine)) == 5
    assert seen[:4] == [(done, 8, "importing") for done in (2, 4, 6, 8)]


def test_a_worker_that_died_is_not_waited_for(run, engine, monkeypatch):
    monkeypatch.setattr(sending, "PATIENCE_SECONDS", 0)
    with engine.begin() as connection:
        beat(connection, "gone", "marks", "cpu", 0, None)
    assert run("text\n+screen\n").new == len(texts(engine)) == 1


def test_the_latest_update_wins_in_any_order(run, engine):
    run(SAMPLES / "newer.csv")
    assert run(SAMPLES / "older.csv").known == 1
    assert texts(engine) == ["Awful screen"]
    # Of two edits on one day, that in the later export is the later.
    for edit in ("Fair screen", "Poor screen", "Fine screen"):
        run(f"id,text,created_at,updated_at\n1,{edit},2026-01-01,2026-06-01\n")
        assert texts(engine) == [edit]


def test_a_row_erases_its_author_only_when_that_is_confirmed(run, engine):
    run("author,text\nuser_a,Great screen\n")
    with pytest.raises(EarfulError, match=r"row 5 .* --erase-authors"):
        run(SAMPLES / "deleted_row.csv")
    assert texts(engine) == ["Great screen"]
    run(SAMPLES / "deleted_row.csv", erase_authors=True)
    assert texts(engine) == ["Good price"]
    assert "1 left out: they or their authors were erased." in run("author,text\nuser_a,Hi").lines()


def test_one_answer_after_another_keeps_both(run, engine):
    for column in ("liked", "disliked", "liked"):
        run(SAMPLES / "booking_with_ids.csv", text_columns=(column,))
    by_row = "SELECT coalesce(tags->>'earful:row', id), count(*) FROM earful.comments GROUP BY 1"
    assert sorted(rows(engine, by_row)) == [("1", 2), ("2", 2)]


def test_a_deletion_reaches_all_of_a_rows_answers_and_its_earlier_id(run, engine):
    run(SAMPLES / "booking_with_ids.csv")
    run('{"id": 1, "deleted": true}')
    assert rows(engine, "SELECT DISTINCT left(id, 2) FROM earful.comments") == [("2/",)]
    run("product,text\nKettle,Good\n", columns={"subject": "none"})
    run("product,text,deleted\nKettle,Good,true\n")
    assert "Good" not in texts(engine)


SURVEY = "id,author,pros,cons,Why?\n17,ann,Light,Loud,It is the one that I had\n170,bo,Fast,Dear,\n"


@pytest.mark.parametrize("how", ["id", "author-of", "file", "message", "beforehand"])
def test_erasing_a_row_reaches_its_answers_and_those_imported_later(run, engine, inline, how):
    if how != "beforehand":
        run(SURVEY.replace("Loud", "x" * 100_001), text_columns=("pros", "cons"))
    if how == "file":
        run("id,pros,cons,deleted\n17,Light,,true\n", text_columns=("pros", "cons"))
    elif how == "message":
        put(engine, Deletion("s", True, "17"))
    else:
        inline("erase", "--source", "s", "--id" if how == "beforehand" else f"--{how}", 17, "--yes")
    assert "Light" not in texts(engine) and not rows(engine, "SELECT FROM earful.rejects")
    assert run(SURVEY, text_columns=("pros", "cons", "Why?")).erased == 3
    assert texts(engine) == ["Dear", "Fast"]


def test_erasing_an_id_spares_other_ids_that_begin_with_it(run, engine, inline):
    run("id,text\n17,Post\n17/2,Reply\n")
    run(SURVEY.replace("17,", "18,"), text_columns=("pros", "cons"))
    for id in ("17", "18/pros"):
        inline("erase", "--source", "s", "--id", id, "--yes")
    assert texts(engine) == ["Dear", "Fast", "Loud", "Reply"]


def ratings_counted(engine):
    assert_totals_equal_recount(engine)
    return rows(engine, "SELECT sum(rated), sum(rating_sum) FROM earful.volume")[0]


def test_a_rows_rating_counts_once_while_any_of_its_answers_is_left(run, engine, monkeypatch):
    monkeypatch.setattr(chunks, "MOST_ITEMS", 1)  # so that a row's answers are stored apart
    survey, columns = "id,rating,pros,why,cons\n17,4,Light,Habit,Loud\n", ("pros", "why", "cons")
    run(survey, text_columns=columns)
    for erased in ("17/pros", "17/cons"):
        put(engine, Deletion("s", True, erased))
        assert ratings_counted(engine) == (1, 4)
        for export in (survey, survey := survey + "\n"):  # the same file, and a later one
            run(export, text_columns=columns)
            assert ratings_counted(engine) == (1, 4)
    assert texts(engine) == ["Habit"]


def test_a_rows_rating_outlasts_the_import_that_added_its_first_answer(run, engine):
    survey = "id,rating,pros,cons\n17,4,Light,Loud\n"
    run(survey.replace("Light", ""), text_columns=("pros", "cons"))
    for _ in range(2):
        run(survey, text_columns=("pros", "cons"))
        assert ratings_counted(engine) == (1, 4)
        with engine.connect() as connection:
            latest = list_imports(connection)[0].id
        remove_import(engine, latest)
        assert (texts(engine), ratings_counted(engine)) == (["Loud"], (1, 4))


def test_rows_with_a_placeholder_for_an_id_are_all_kept(run, engine):
    content = "id,text\nNULL,Good\nNULL,Bad\n"
    run("id,text\n1,Fine\n")
    with engine.begin() as connection:  # the release stored one of them, under the id NULL
        connection.exec_driver_sql(
            "UPDATE earful.imports SET layout = layout::jsonb || '{\"verbatim\": true}'"
        )
    put(engine, Comment("s", "NULL", "Bad"))
    assert [run(content).new for _ in range(2)] == [1, 0]
    assert texts(engine) == ["Bad", "Fine", "Good"]


def test_exports_that_are_read_differently_share_their_ids(run, engine):
    header = "Timestamp,What did you like?,What should we improve?\n"
    first = "2026-01-05 10:00,The staff were very kind,\n"
    second = "2026-01-06 10:00,The room was very clean,The bed was too hard\n"
    run(header + first)
    assert run(header + first + second).new == 2
    assert run(header.replace("should", "could") + first + second).new == 0
    assert run(header + first + second, columns={"created_at": "none"}).new == 0


def test_a_product_id_that_was_taken_for_the_comments_can_be_dropped(run, engine):
    run(content := "id,text\nB1,Good\nB1,Bad\n")
    assert run(content, columns={"id": "none"}).new == 1
    assert texts(engine) == ["Bad", "Good"]


def test_a_label_on_the_bare_cell_applies_to_a_titled_row(run, engine):
    save_labels(engine, "s", [Label("fish &amp; chips", [Aspect(0, 4, "fish", "positive")])])
    run("title,text\nYum,fish &amp; chips\nMeh,tea &amp; cake\n")
    assert texts(engine) == ["Meh\ntea & cake", "fish &amp; chips"]
    assert rows(engine, "SELECT term FROM reporting.aspects WHERE corrected") == [("fish",)]


def test_a_reject_that_fails_again_on_a_retry_is_kept(run, engine, inline):
    def alter(change):
        with engine.begin() as connection:
            connection.exec_driver_sql(f"ALTER TABLE earful.comments {change}")

    alter("ADD CONSTRAINT refusing CHECK (id <> 'bad')")
    run("id,text\nbad,Good\n")
    inline("rejects", "retry")
    assert len(rows(engine, "SELECT FROM earful.rejects")) == 1
    alter("DROP CONSTRAINT refusing")
    inline("rejects", "retry")
    assert (texts(engine), rows(engine, "SELECT FROM earful.rejects")) == (["Good"], [])


def test_removing_an_import_takes_only_what_it_added(run, engine):
    run("id,text\n1,+screen\n")
    wrong = run(content := "id,text\n1,+screen\n2,-battery\n3,-price\n").import_id
    with engine.begin() as connection:
        label_comment(connection, "s", "2", Label("-battery", []))
        assert [(known.id, known.added) for known in list_imports(connection)] == [
            (wrong, 2),
            (1, 1),
        ]
    assert remove_import(engine, wrong) == 2
    assert texts(engine) == ["+screen"]
    assert_totals_equal_recount(engine)
    with pytest.raises(EarfulError, match="no import"):
        remove_import(engine, wrong)
    assert run(content).new == 2
    assert sorted(rows(engine, "SELECT term FROM reporting.aspects")) == [("price",), ("screen",)]


@pytest.mark.parametrize(("length", "taken"), [(10, 100), (100_000, 2)])
def test_a_batch_is_cut_by_size_and_not_by_count(engine, length, taken):
    inbox, batch = Inbox(engine), []
    for id in range(taken + 2):
        inbox.publish([Comment("s", f"{id:03}", "x" * length)], "live")
    inbox.deliver(batch.extend, taken * (length + 37) - 1)
    assert (len(batch), inbox.backlog()) == (taken, 2)
