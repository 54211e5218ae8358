"""A person outranks the model, whatever the order; and labels go where their comments go."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earful.errors import EarfulError
from earful.storage import alerts
from earful.storage.learning.labels import (
    Saved,
    StaleComment,
    count_labels,
    label_comment,
    read_labels,
    save_labels,
    take_back,
)
from earful.storage.state import forget_everything
from earful.storage.write.erasure import blank_old_text, erase
from earful.storage.write.locks import lock_sources
from earful.storage.write.plan import stored_versions
from earful.storage.write.store import ScoredText, replace_readings, store
from earful.types import Aspect, Comment, Deletion, Label
from tests.support.database import assert_totals_equal_recount, put, rows, snapshot

NOW = datetime.now(UTC)
TEXT = "+screen and strap"


def comment(text=TEXT, id="1", revision=0, age=0, **fields):
    return Comment("s", id, text, NOW - timedelta(age), NOW + timedelta(revision), **fields)


def label(text=TEXT, term="strap", polarity="negative"):
    start = text.index(term)
    return Label(text, [Aspect(start, start + len(term), term, polarity)])


def within(engine, function, *arguments):
    with engine.begin() as connection:
        return function(connection, *arguments)


def aspects(engine):
    assert_totals_equal_recount(engine)
    return rows(engine, "SELECT comment_id, term, corrected FROM reporting.aspects ORDER BY 1, 2")


def trained_on(engine):
    return sorted(item.text for item in within(engine, read_labels).get("s", []))


def test_a_label_replaces_the_aspects_and_taking_it_back_restores_them(engine):
    put(engine, comment(), comment(id="twin"))
    before = snapshot(engine)
    within(engine, label_comment, "s", "1", label(polarity="neutral"))
    within(engine, label_comment, "s", "1", label())
    put(engine, comment(), comment(revision=1))
    assert aspects(engine) == [("1", "strap", True), ("twin", "screen", False)]
    assert rows(engine, "SELECT id FROM earful.comments WHERE labelled") == [("1",)]
    assert within(engine, read_labels) == {"s": [label()]}
    within(engine, take_back, "s", "1", TEXT)
    assert snapshot(engine) == before
    assert trained_on(engine) == rows(engine, "SELECT id FROM earful.comments WHERE labelled") == []


def test_taking_back_a_correction_uncovers_the_imported_label(engine):
    put(engine, comment())
    save_labels(engine, "s", [label()])
    within(engine, label_comment, "s", "1", label(term="and"))
    within(engine, take_back, "s", "1", TEXT)
    assert aspects(engine) == [("1", "strap", True)]
    within(engine, take_back, "s", "1", TEXT)
    assert aspects(engine) == [("1", "screen", False)]


def test_a_label_outlives_rescoring_and_gives_way_to_the_latest_model(engine):
    store(engine, [comment()], lambda _: [ScoredText(None, "old")])
    save_labels(engine, "s", [label()])
    assert rows(engine, "SELECT scored FROM reporting.comments") == [(True,)]
    with engine.begin() as connection:
        lock_sources(connection, {"s"})
        versions = list(stored_versions(connection, [("s", "1")]).values())
        reading = ScoredText(label(term="and").aspects, "new")
        replace_readings(connection, versions, {("s", "1"): reading})
    assert aspects(engine) == [("1", "strap", True)]
    within(engine, take_back, "s", "1", TEXT)
    assert aspects(engine) == [("1", "and", False)]
    assert rows(engine, "SELECT model_version FROM reporting.aspects") == [("new",)]


def test_a_topic_that_labels_confirm_keeps_its_alert_and_one_they_remove_goes(engine):
    put(engine, comment(text := "-screen -strap"))
    for topic in ("screen", "strap"):
        within(engine, alerts.begin, alerts.Incident("new", topic, None, 1, 9, 0, NOW, NOW), ())
    save_labels(engine, "s", [label(text)])
    for table in ("alerts", "votes"):
        assert rows(engine, f"SELECT topic FROM earful.{table}") == [("strap",)]


def test_an_edit_sheds_the_label_and_a_stale_save_is_refused(engine):
    put(engine, comment())
    within(engine, label_comment, "s", "1", label())
    put(engine, comment("-battery and strap", revision=1))
    for id in ("1", "unknown"):
        with pytest.raises(StaleComment):
            within(engine, label_comment, "s", id, label())
    assert aspects(engine) == [("1", "battery", False)]
    assert trained_on(engine) == [TEXT]


def test_importing_again_changes_nothing_and_spares_later_corrections(engine):
    put(engine, comment(), comment(id="twin"))
    labels = [label(), Label("never imported", [])]
    assert save_labels(engine, "s", labels) == Saved(2, 0, 0, 0, 0, 2)
    [(then,)] = rows(engine, "SELECT clock_timestamp()")
    within(engine, label_comment, "s", "1", label(term="and"))
    assert save_labels(engine, "s", labels) == Saved(0, 0, 1, 0, 0, 0, outranked=1)
    assert aspects(engine) == [("1", "and", True), ("twin", "strap", True)]
    assert label(term="and") in within(engine, read_labels)["s"]
    assert [within(engine, count_labels, since) for since in (None, then)] == [2, 1]
    assert save_labels(engine, "s", [Label(TEXT, [])], replace=True) == Saved(0, 1, 0, 0, 0, 2)
    assert aspects(engine) == []


STEPS = [
    comment("+first strap", author="ann"),
    comment("+second strap", revision=1),
    comment("+other strap", id="2"),
    comment("+other strap", id="3"),
    comment("+plain strap", id="4"),
    label("+first strap"),
    label("+second strap"),
    label("+other strap"),
]
DELETIONS = [None, Deletion("s", True, "1"), Deletion("s", True, author="ann")]


@settings(max_examples=30)
@given(st.sampled_from(DELETIONS), st.randoms(use_true_random=False))
def test_labels_comments_and_deletions_may_come_in_any_order(engine, deletion, random):
    within(engine, forget_everything)
    steps = STEPS + random.choices(STEPS, k=2) + [deletion] * bool(deletion)
    random.shuffle(steps)
    while steps:
        size = random.randint(1, 3)
        batch, steps = steps[:size], steps[size:]
        put(engine, *(step for step in batch if not isinstance(step, Label)))
        save_labels(engine, "s", [step for step in batch if isinstance(step, Label)])
    expected = [("1", "strap", True), ("2", "strap", True), ("3", "strap", True)]
    assert aspects(engine) == [*expected[bool(deletion) :], ("4", "plain", False)]
    gone = {"+first strap", "+second strap"} if deletion else set()
    assert trained_on(engine) == sorted({step.text for step in STEPS[5:]} - gone)


@pytest.mark.parametrize("whom", [("1", None), (None, "ann"), (None, None)])
def test_erasing_removes_the_labels_of_every_version_for_good(engine, whom):
    put(engine, comment(author="ann"))
    within(engine, label_comment, "s", "1", label())
    put(engine, comment("new strap", revision=1))
    within(engine, label_comment, "s", "1", label("new strap"))
    save_labels(engine, "elsewhere", [label()])
    within(engine, erase, "s", *whom)
    if any(whom):
        assert save_labels(engine, "s", [label(), label("new strap")]).erased == 2
    else:
        with pytest.raises(EarfulError, match="was erased"):
            save_labels(engine, "s", [label()])
    assert rows(engine, "SELECT source FROM earful.labels") == [("elsewhere",)]
    for table in ("overruled", "other_texts"):
        assert rows(engine, f"SELECT * FROM earful.{table}") == []


def test_a_label_is_erased_by_its_files_id_but_not_by_a_twins(engine):
    put(engine, comment(), comment(id="twin"))
    save_labels(engine, "s", [label(), label("lone strap")], {"lone strap": "9"})
    put(engine, Deletion("s", True, "1"), Deletion("s", True, "9"), Deletion("s", True, "8"))
    assert save_labels(engine, "s", [label("late strap")], {"late strap": "8"}).erased == 1
    assert (trained_on(engine), aspects(engine)) == ([TEXT], [("twin", "strap", True)])
    put(engine, Deletion("s", True, "twin"))
    assert trained_on(engine) == []


def test_retention_takes_labels_text_and_leaves_their_counts(engine):
    put(engine, comment(age=40), comment("young strap", "2"))
    within(engine, label_comment, "s", "1", label())
    put(engine, comment("edited strap", age=40, revision=1))
    labels = [label(f"{word} strap") for word in ("edited", "young", "lone")]
    save_labels(engine, "s", labels)
    blank_old_text(engine, 30)
    assert save_labels(engine, "s", [*labels, label()]) == Saved(0, 0, 4, 0, 2, 0)
    assert trained_on(engine) == ["lone strap", "young strap"]
    with pytest.raises(StaleComment, match="Retention"):
        within(engine, label_comment, "s", "1", labels[0])
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE earful.labels SET labelled_at = '2001-01-01'")
    blank_old_text(engine, 30)
    assert rows(engine, "SELECT text FROM earful.labels WHERE text <> ''") == [("young strap",)]
    assert aspects(engine) == [("1", "strap", True), ("2", "strap", True)]
