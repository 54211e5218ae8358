"""Themes in the database: finding them, editing them, and what erasure and retention do to them."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from msgspec.structs import replace

from earful.errors import EarfulError, Stopped
from earful.learning import themes as job
from earful.learning.themes import recount, update_themes
from earful.storage.learning.labels import label_comment
from earful.storage.learning.rescoring import backlog, stale_comments, store_readings
from earful.storage.queries.filters import Filter
from earful.storage.state import use_time_zone
from earful.storage.themes import edits, recounting
from earful.storage.themes.catalog import Catalog, find_theme, list_themes, theme_status
from earful.storage.themes.counts import ranked_themes
from earful.storage.write.erasure import blank_old_text, erase
from earful.storage.write.store import ScoredText, store
from earful.types import Comment, Deletion, Label
from tests.support.database import put, read_marks, rows
from tests.support.themes import (
    assert_points_under_nearest_theme,
    assert_theme_totals_equal_recount,
    vector_of,
)

START = datetime(2026, 3, 1, tzinfo=UTC)
CROWD = {"-crash": 30, "-login_code": 12, "-login_link": 9, "~darkmode": 8, "+fast": 15, "+nice": 6}


def crowd(sizes=CROWD, source="shop", start=START):
    """Comment "crash3" says "-crash3"."""
    return [
        Comment(source, f"{word[1:]}{n}", f"{word}{n}", start + timedelta(hours=7 * n))
        for word, size in sizes.items()
        for n in range(size)
    ]


def ask(engine, function, *arguments, **keywords):
    with engine.begin() as connection:
        return function(connection, *arguments, **keywords)


def check(engine):
    assert_theme_totals_equal_recount(engine)
    assert_points_under_nearest_theme(engine)


def edit(engine, function, *arguments):
    done = ask(engine, function, *arguments)
    recount(engine)
    check(engine)
    return done


def theme_of(engine, comment):
    statement = "SELECT theme_id FROM reporting.points WHERE comment_id = :id ORDER BY start_char"
    return rows(engine, statement, id=comment)[0][0]


def sizes(engine):
    return dict(rows(engine, "SELECT theme, sum(comments) FROM reporting.themes_daily GROUP BY 1"))


def everything(engine):
    points = rows(engine, "SELECT * FROM reporting.points ORDER BY 1, 2, start_char")
    return points, sizes(engine), ask(engine, list_themes, True)


@pytest.fixture
def found(engine):
    """The ids of the themes of crashes and of logins."""
    both = Comment("shop", "both", "-crash90 -crash91 -login_code90", START)
    put(engine, *crowd(), both, Comment("shop", "odd", "-parking -vague -leaving", START))
    assert update_themes(engine)
    return theme_of(engine, "crash0"), theme_of(engine, "login_code0")


def test_themes_are_found_and_keep_their_identity_as_comments_arrive(engine, found):
    ranking = ask(engine, ranked_themes, Filter())
    assert [(row.id, row.comments) for row in ranking.problems] == [(found[0], 31), (found[1], 22)]
    assert [row.comments for row in ranking.requests + ranking.praise] == [8, 15, 6]
    assert not update_themes(engine)

    put(engine, Comment("web", "late", "-crash77", START), *crowd({"-parking": 2}, "web"))
    assert (theme_of(engine, "late"), theme_of(engine, "odd")) == (found[0], None)
    assert not update_themes(engine)

    put(engine, *crowd({"-parking": 25}, "web"))
    assert update_themes(engine)
    assert (theme_of(engine, "crash0"), theme_of(engine, "login_link0")) == found
    assert theme_of(engine, "odd") == theme_of(engine, "parking0") is not None
    check(engine)


def test_a_recount_writes_only_the_rows_that_change(engine, found):
    places = "SELECT comment_id, xmin::text FROM earful.comment_themes"
    before = set(rows(engine, places))
    ask(engine, edits.merge, [found[1]], found[0])
    assert recount(engine) == len(before - set(rows(engine, places))) == 22


def test_every_edit_outlasts_finding_again_and_is_undone_in_full(engine, found):
    crash, login = found
    steps = [
        (edits.rename, crash, "App crashes"),
        (edits.move, "shop", "crash1", 1),
        (edits.move, "shop", "crash2", 3, login),
        (edits.add, "Parking", "problem", [vector_of("parking5")]),
        (edits.merge, ["PARKING"], "app crashes"),
        (edits.hide, theme_of(engine, "fast0")),
        (edits.split, login),
    ]
    states = []
    for step in steps:
        states.append(everything(engine))
        edit(engine, *step)
        assert everything(engine) != states[-1]
    edited = everything(engine)
    assert theme_of(engine, "odd") == crash
    assert theme_of(engine, "crash1") is theme_of(engine, "fast0") is None
    assert len({theme_of(engine, "login_code0"), theme_of(engine, "login_link0"), login, None}) == 4

    assert update_themes(engine, force=True)
    assert everything(engine) == edited
    assert len(ask(engine, edits.history)) == len(steps)
    for state in reversed(states):
        edit(engine, edits.undo)
        assert everything(engine) == state


def test_a_comment_counts_once_for_merged_themes(engine, found):
    edit(engine, edits.rename, found[0], "Broken")
    edit(engine, edits.merge, [found[1]], "Broken")
    assert sizes(engine)["Broken"] == 31 + 22 - 1
    assert ask(engine, find_theme, found[1]).id == found[0]


def test_edits_that_make_no_sense_are_refused_and_change_nothing(engine, found):
    crash, login = found
    fast = theme_of(engine, "fast0")
    first = edit(engine, edits.rename, crash, "Straße")
    edit(engine, edits.rename, crash, "Crashes")
    added = edit(engine, edits.add, "Parking", "problem", [vector_of("parking")])
    edit(engine, edits.move, "shop", "crash1", 1, "Parking")
    renamed = edit(engine, edits.rename, crash, "Freezes")
    edit(engine, edits.rename, login, "crashes")
    before = everything(engine)
    for message, *step in [
        ("already", edits.rename, login, "  FREEZES "),
        ("already", edits.add, "parking", "praise", [vector_of("fast")]),
        ("1 to 100", edits.rename, login, "\u200b "),
        ("filter", edits.rename, login, "No Theme"),
        ("filter", edits.rename, login, "12"),
        ("No theme is named", edits.hide, "nothing\0"),
        ("not hidden", edits.hide, login, False),
        ("cannot be merged", edits.merge, [fast], crash),
        ("at least one", edits.merge, [crash], crash),
        ("too few", edits.split, "Parking", 10),
        ("no point", edits.move, "shop", "crash2", 99),
        ("is a problem", edits.move, "shop", "crash2", 1, fast),
        ("there already", edits.move, "shop", "crash2", 1, crash),
        ("Undo edit", edits.undo, added.id),
        ("Two themes", edits.undo, renamed.id),
        ("no edit", edits.undo, 999),
    ]:
        if message == "too few":
            step[1] = edit(engine, edits.add, "Noise", "problem", [vector_of("noise")]).themes[0]
            before = everything(engine)
        with pytest.raises(EarfulError, match=message):
            ask(engine, *step)
    edit(engine, edits.undo, first.id)
    assert everything(engine) == before


def test_a_preview_tells_what_adding_would_catch(engine, found):
    example = ask(engine, edits.point_vector, "shop", "login_link0", 1)
    preview = ask(engine, edits.preview, "problem", [example])
    edit(engine, edits.add, "Links", "problem", [example], [("shop", "login_link0")])
    assert preview.comments == sizes(engine)["Links"] == 9
    assert preview.taken_from == [(ask(engine, find_theme, found[1]).name, 9)]
    assert all(point.quote.startswith("login_link") for point in preview.quotes)
    assert rows(engine, "SELECT id FROM earful.themes WHERE description IS NOT NULL") == []


def rescore(engine, version, change=lambda point: point):
    def read(comment):
        (scored,) = read_marks([(comment.source, comment.text)])
        return ScoredText(scored.aspects, version, [change(point) for point in scored.points])

    batch = ask(engine, stale_comments, Filter(), version, None, 1000)
    return ask(engine, store_readings, batch, {(c.source, c.text): read(c) for c in batch})


def test_a_move_outlasts_rescoring_and_labels_but_not_a_new_text(engine, found):
    edit(engine, edits.move, "shop", "crash1", 1, found[1])
    ask(engine, label_comment, "shop", "crash1", Label("-crash1", []))
    assert theme_of(engine, "crash1") == found[1]
    rescore(engine, "wider", lambda point: replace(point, start=point.start - 1))
    assert rows(engine, "SELECT quote, theme_id FROM reporting.points WHERE quote = '-crash1'") == [
        ("-crash1", found[1])
    ]
    put(engine, Comment("shop", "crash1", "-crash1 again", START, revised_at=START))
    assert theme_of(engine, "crash1") == found[0]
    assert ask(engine, edits.history) == []
    check(engine)


def test_comments_stored_without_points_gain_them_by_rescoring_with_the_same_model(engine):
    def without_points(items):
        return [ScoredText(scored.aspects, "marks") for scored in read_marks(items)]

    store(engine, crowd(), without_points)
    store(engine, [Comment("shop", "de", "sehr gut")], lambda _: [ScoredText(None, "marks")])
    ask(engine, label_comment, "shop", "de", Label("sehr gut", []))
    assert ask(engine, theme_status).without_points == len(crowd())
    assert rescore(engine, "marks") == len(crowd())
    assert ask(engine, backlog, Filter(), "marks") == (0, 0)
    assert ask(engine, theme_status).without_points == 0
    assert update_themes(engine)
    check(engine)


def test_erasure_reaches_a_name_at_once_and_centres_with_the_next_update(engine, found):
    login = found[1]
    origin = "SELECT comment_id FROM earful.theme_origins WHERE theme = :id AND gave = 'name'"
    ((named_by,),) = rows(engine, origin, id=login)
    before = ask(engine, Catalog).themes[login]
    ask(engine, erase, "shop", named_by, None)
    assert ask(engine, find_theme, login).name == f"Theme {login}"
    stored = str(rows(engine, "SELECT found_name, name, name_key FROM earful.themes")).lower()
    assert before.name.lower() not in stored

    assert not update_themes(engine)
    after = ask(engine, Catalog).themes[login]
    assert after.found_name not in (None, before.name)
    assert after.centres not in (None, before.centres)
    check(engine)

    edit(engine, edits.rename, login, "Mine")
    ask(engine, erase, "shop", None, None)
    update_themes(engine)
    assert rows(engine, "SELECT name, found_name, centres FROM earful.themes") == [
        ("Mine", None, None)
    ]
    assert rows(engine, "SELECT problem_mean, praise_mean FROM earful.theme_state") == [(None,) * 2]
    assert rows(engine, "SELECT * FROM earful.points") == []


def test_nothing_is_saved_from_a_comment_erased_during_the_search(engine, monkeypatch):
    put(engine, *crowd())
    find, erased = job.arrays.find, []

    def find_and_erase(vectors, quotes, *rest):
        result = find(vectors, quotes, *rest)
        if not erased:
            erased.append(quotes[result.themes.themes[0].named_by])
            put(engine, Deletion("shop", True, erased[0]))
        return result

    monkeypatch.setattr(job.arrays, "find", find_and_erase)
    assert update_themes(engine)
    names = [theme.name.lower() for theme in ask(engine, list_themes)]
    assert len(names) == 5 and erased[0] not in names


def test_after_retention_a_point_keeps_its_theme_and_follows_edits(engine, found):
    crash, login = found
    moved = edit(engine, edits.move, "shop", "crash1", 1)
    blank_old_text(engine, 1)
    assert rows(engine, "SELECT DISTINCT quote FROM reporting.points") == [(None,)]
    edit(engine, edits.undo, moved.id)
    assert update_themes(engine, force=True)
    edit(engine, edits.rename, crash, "Broken")
    edit(engine, edits.merge, [login], crash)
    assert sizes(engine)["Broken"] == 52
    edit(engine, edits.undo)
    assert (theme_of(engine, "crash1"), theme_of(engine, "login_code0")) == found
    assert [row.comments for row in ask(engine, ranked_themes, Filter()).requests] == [8]

    put(engine, Comment("shop", "crash2", "-crash2 again", START, revised_at=START))
    ask(engine, use_time_zone, "Asia/Kolkata")
    check(engine)


def test_a_theme_found_after_retention_is_no_rise_against_what_could_not_be_counted(engine, found):
    blank_old_text(engine, 1)
    later = START + timedelta(100)
    put(engine, *crowd({"-parking": 25, "-crash": 20}, "web", later))
    assert update_themes(engine)
    ranking = ask(engine, ranked_themes, Filter(since=later), Filter(since=START, until=later))
    assert [(row.comments, row.before) for row in ranking.problems] == [(25, None), (20, 31)]
    middle = later + timedelta(3)
    ranking = ask(engine, ranked_themes, Filter(since=middle), Filter(since=later, until=middle))
    assert [row.before for row in ranking.problems] == [11, 11]


def test_a_recount_that_was_cut_short_is_finished_by_the_next_update(engine, found, monkeypatch):
    monkeypatch.setattr(recounting, "FETCH", 10)
    monkeypatch.setattr(recounting, "BATCH", 10)
    ask(engine, edits.merge, [found[1]], found[0])
    stop, batches = threading.Event(), []
    with pytest.raises(Stopped):
        recount(engine, stop, lambda n: stop.set() if len(batches) == 4 else batches.append(n))
    period = Filter(since=START + timedelta(2))
    ranking = ask(engine, ranked_themes, period, Filter(until=period.since))
    assert ranking.recounting and ranking.problems[0].change is None
    update_themes(engine)
    assert not ask(engine, theme_status).recounting
    check(engine)


def test_an_edit_waits_for_a_writer_that_has_used_the_old_themes(engine, found):
    waiting = "SELECT FROM pg_locks WHERE NOT granted"
    with ThreadPoolExecutor(1) as pool:
        merging = []

        def merge_before_the_commit(_):
            merging.append(pool.submit(edit, engine, edits.merge, [found[1]], found[0]))
            while not merging[0].done() and not rows(engine, waiting):
                time.sleep(0.01)

        late = Comment("web", "late", "-login_code1", START)
        store(engine, [late], read_marks, merge_before_the_commit)
        merging[0].result()
    check(engine)


def test_a_comment_that_changes_during_a_recount_is_not_missed(engine, found):
    amended = Comment("shop", "login_code1", "-login_code1", START - timedelta(9), revised_at=START)
    edited = Comment("shop", "login_code2", "+fast -login_link2", START, revised_at=START)
    ask(engine, edits.merge, [found[1]], found[0])
    deleted = Deletion("shop", True, "login_code3")
    recount(engine, progress=lambda _: put(engine, amended, edited, deleted))
    check(engine)


def test_no_point_keeps_a_stale_theme_when_writers_race_with_edits(engine, found, monkeypatch):
    monkeypatch.setattr(recounting, "FETCH", 15)
    monkeypatch.setattr(recounting, "BATCH", 15)
    done = threading.Event()

    def write(seed):
        random = Random(seed)
        while not done.is_set():
            id, word = random.randrange(40), random.choice(["crash", "login_code", "parking"])
            # Most keep their text, and only move in time.
            words = f"-{word}{id}" if random.random() < 0.3 else f"-login_link{id} -crash{id}"
            moment = START + timedelta(hours=random.randrange(200))
            now = datetime.now(UTC)
            put(engine, Comment(random.choice("ab"), str(id), words, moment, revised_at=now))

    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, seed) for seed in range(2)]
        try:
            for _ in range(2):
                ask(engine, edits.merge, [found[1]], found[0])
                racing = pool.submit(recount, engine)
                ask(engine, edits.undo)
                ask(engine, edits.add, "Parking", "problem", [vector_of("parking")])
                recount(engine)
                racing.result()
                check(engine)
                edit(engine, edits.undo)
        finally:
            done.set()
        for writer in writers:
            writer.result()
    check(engine)
