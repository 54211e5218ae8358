"""Every number equals a recount from single rows, whatever was written, merged or asked."""

import itertools
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from random import Random
from zoneinfo import ZoneInfo

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from msgspec.structs import astuple

from earful.errors import EarfulError
from earful.insights.overview import overview
from earful.insights.periods import period_before
from earful.storage.learning.labels import label_comment
from earful.storage.queries.comments import find_comments
from earful.storage.queries.counts import snapshot, source_counts, topic_counts
from earful.storage.queries.exports import export_rows
from earful.storage.queries.filter_options import parse_period
from earful.storage.queries.filters import LATEST, Filter, midnight
from earful.storage.queries.volume import volumes
from earful.storage.state import forget_everything, use_time_zone
from earful.storage.topics.editing import changing_rules
from earful.storage.write.erasure import blank_old_text, erase
from earful.storage.write.store import ScoredText, store
from earful.types import ROW_TAG, Comment, Deletion, Label
from tests.support.database import assert_totals_equal_recount, put, rows

# Clocks go back on the 1st: in New York at 2:00, and in Havana at 1:00, to a second midnight.
START = datetime(2026, 10, 29, tzinfo=UTC)
NOW = START + timedelta(8)
ZONES = ["UTC", "America/New_York", "America/Havana", "Asia/Kolkata"]
TOPICS = ["screen", "display", "battery", "price"]

moments = st.integers(0, 7 * 48).map(lambda step: START + timedelta(minutes=30 * step))
sources, subjects = st.sampled_from("ab"), st.sampled_from([None, "x", "y"])
ids, topics = st.sampled_from("123456"), st.sampled_from(TOPICS)
comments = st.builds(
    Comment,
    source=sources,
    id=ids,
    text=st.lists(st.tuples(st.sampled_from("+-~ "), topics).map("".join), max_size=3).map(
        " ".join
    ),
    created_at=moments,
    revised_at=moments,
    subject=subjects,
    rating=st.sampled_from([None, 1.0, 4.5]),
    tags=st.sampled_from([None, {"os": "ios"}, {"os": "web", "v": 2}, {"os": "ios", "v": "2"}]),
)
batches = st.lists(comments, min_size=1, max_size=8) | st.tuples(
    st.builds(Deletion, sources, st.just(True), ids)
)
edits = st.tuples(st.sampled_from(["merge", "merge", "ignore", "split", "rename"]), topics, topics)
filters = st.builds(
    Filter,
    st.none() | sources,
    subjects,
    st.none() | topics,
    st.none() | moments,
    st.none() | moments,
    st.sampled_from([None, None, None, "SCR*"]),
    st.sampled_from([(), (), (("os", "ios"),), (("os", "ios"), ("os", "web"), ("v", "2"))]),
    st.sampled_from([(), (), (1, 2), (5,)]),
).filter(lambda f: not (f.since and f.until and f.since >= f.until))


def edit(engine, verb, topic, other):
    with suppress(EarfulError), engine.begin() as connection, changing_rules(connection) as rules:
        {
            "merge": lambda: rules.merge([topic], other),
            "ignore": lambda: rules.ignore([topic]),
            "split": lambda: rules.split(topic),
            "rename": lambda: rules.rename(topic, f"My {other}"),
        }[verb]()


def is_chosen(chosen, source, subject, at, words, rating, tags):
    held = {(key, str(value)) for key, value in (tags or {}).items()}
    return (
        chosen.source in (None, source)
        and chosen.subject in (None, subject)
        and (chosen.since or at) <= at < (chosen.until or LATEST)
        and (not chosen.search or "screen" in words)
        and (not chosen.ratings or (rating and int(rating + 0.5) in chosen.ratings))
        and {key for key, _ in held & set(chosen.tags)} == {key for key, _ in chosen.tags}
    )


def assert_all_agree(engine, chosen):
    every = "SELECT id, source, subject, created_at, text, rating, tags FROM earful.comments"
    keys = {(row[1], row[0]) for row in rows(engine, every) if is_chosen(chosen, *row[1:])}
    with snapshot(engine) as connection:
        found = overview(connection, chosen, NOW)
        report = topic_counts(connection, chosen)
        exported = list(export_rows(connection, "aspects", chosen)[1])
        listed = find_comments(connection, chosen, limit=100).comments
    aspects = rows(engine, "SELECT topic, polarity, source, comment_id FROM reporting.aspects")
    aspects = list({row for row in aspects if row[2:] in keys})
    complaints = Counter(topic for topic, polarity, *_ in aspects if polarity == "negative")
    assert {row.topic: row.negative for row in found.complaints} == complaints
    aspects = [row for row in aspects if found.topic in (None, row[0])]
    counts = Counter(row[:2] for row in aspects)
    assert counts == Counter(
        {(r.topic, p): getattr(r, p) for r in report for p in ("positive", "negative", "neutral")}
    )
    assert counts == Counter(
        vote[:2] for vote in {(r.topic, r.polarity, r[0], r[1]) for r in exported}
    )
    for parts in ([found.current], found.current.steps, found.sources):
        assert sum(part.mentions for part in parts) == len(aspects)
        assert sum(part.negative for part in parts) == [row[1] for row in aspects].count("negative")

    stored = rows(
        engine,
        """SELECT source, id, rating, NOT EXISTS (
            SELECT FROM earful.aspects a WHERE (a.source, comment_id) = (c.source, c.id)
        ) FROM reporting.comments c""",
    )
    stored = [row for row in stored if row[:2] in keys]
    ratings = [row[2] for row in stored if row[2]]
    assert found.current.comments == sum(s.comments for s in found.current.steps) == len(stored)
    assert found.current.without_aspects == sum(row[3] for row in stored)
    assert found.current.rating == (sum(ratings) / len(ratings) if ratings else None)
    keys = {row[2:] for row in aspects} if chosen.topic else {row[:2] for row in stored}
    assert sorted((comment.source, comment.id) for comment in listed) == sorted(keys)


# Shrinking a failure would take minutes, since every attempt writes to the database.
@settings(max_examples=50, phases=[Phase.generate], report_multiple_bugs=False)
@given(
    st.lists(batches, min_size=2, max_size=5),
    st.lists(edits, max_size=3),
    st.lists(st.sampled_from(ZONES), min_size=2, max_size=2),
    st.lists(filters, min_size=2, max_size=2),
)
def test_every_answer_equals_a_recount(engine, written, edited, zones, asked):
    with engine.begin() as connection:
        forget_everything(connection)
        use_time_zone(connection, zones[0])
    for batch in written:
        put(engine, *batch)
    for change in edited:
        edit(engine, *change)
    for zone in zones:
        with engine.begin() as connection:
            use_time_zone(connection, zone)
        assert_totals_equal_recount(engine)
        for chosen in (Filter(), *asked):
            assert_all_agree(engine, chosen)


@pytest.mark.parametrize("zone", [*ZONES, "Australia/Lord_Howe", "America/Santiago"])
def test_each_day_and_hour_of_the_chart_is_that_of_the_views(engine, zone):
    with engine.begin() as connection:
        use_time_zone(connection, zone)
    changes = [datetime(2026, *day, tzinfo=UTC) for day in ((9, 5), (10, 3), (10, 31))]
    times = [day + timedelta(minutes=50 * n) for day in changes for n in range(80)]
    put(engine, *(Comment("s", str(at), "-screen", at) for at in times))
    for day in ("2026-09-06", "2026-10-04", "2026-11-01"):
        chosen = Filter(None, None, None, *parse_period(day, day, ZoneInfo(zone)))
        with snapshot(engine) as connection:
            hours = overview(connection, chosen, NOW).current.steps
        hourly = "SELECT hour, mentions FROM reporting.hourly WHERE hour >= :a AND hour < :b"
        assert {step.start: step.mentions for step in hours if step.mentions} == dict(
            rows(engine, hourly, a=chosen.since, b=chosen.until)
        )
    with snapshot(engine) as connection:
        days = overview(connection, Filter(), NOW).current.steps
    daily = rows(engine, "SELECT day, mentions FROM reporting.daily")
    assert {step.start: step.mentions for step in days if step.mentions} == {
        midnight(day, ZoneInfo(zone)): mentions for day, mentions in daily
    }


def test_the_day_before_a_long_day_is_one_whole_day():
    zone = ZoneInfo("America/New_York")
    chosen = Filter(None, None, None, *parse_period("2026-11-01", "2026-11-01", zone))
    before = period_before(chosen, zone, NOW)
    assert (before.since, before.until) == parse_period("2026-10-31", "2026-10-31", zone)


def test_writers_that_make_and_drop_the_same_topics_stay_exact(engine):
    def write(source):
        random = Random(source)
        for turn in range(40):
            marks = [f"-topic{random.randrange(6)}" for _ in range(3)]
            at = START + timedelta(seconds=turn)
            put(engine, *(Comment(source, str(n), marks[n], START, at) for n in range(3)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    assert_all_agree(engine, Filter())


def test_a_comment_votes_once_however_often_it_repeats_itself_also_after_a_merge(engine):
    def report():
        with snapshot(engine) as connection:
            return [astuple(row)[:5] for row in topic_counts(connection, Filter())]

    put(
        engine,
        Comment("s", "loud", "+sound " * 900 + "+audio -audio", START),
        Comment("s", "other", "-sound", START),
    )
    assert report() == [("audio", 1, 1, 0, 2), ("sound", 1, 1, 0, 2)]
    edit(engine, "merge", "audio", "sound")
    assert report() == [("sound", 1, 2, 0, 3)]
    put(engine, Comment("s", "later", "-sound -audio", START))
    assert report() == [("sound", 1, 3, 0, 4)]
    assert_totals_equal_recount(engine)


def test_the_rating_of_a_survey_row_counts_once_whichever_answers_are_chosen(engine):
    def answer(id, question, rating, row=None):
        tags = {"question": question} | ({ROW_TAG: row} if row else {})
        return Comment("s", id, "-screen", START, rating=rating, tags=tags)

    later = [answer("1b", "b", 1, row="1"), answer("1c", "c", 1, row="1")]
    put(engine, answer("1", "a", 1), *later, answer("2", "b", 5))
    for questions in ("", "b", "ab", "bc"):
        chosen = Filter(tags=tuple(("question", name) for name in questions))
        with snapshot(engine) as connection:
            found = overview(connection, chosen, NOW)
        assert found.current.rating == 3
        assert [astuple(stars) for stars in found.ratings] == [(1, 1), (5, 1)]


def test_the_time_zone_and_the_rules_change_under_load(engine):
    def write(source):
        for turn in range(8):
            at = START + timedelta(hours=turn)
            put(engine, *(Comment(source, str(n), f"-screen +t{turn}", at, at) for n in range(9)))
            blank_old_text(engine, 1)

    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(write, source) for source in "abc"]
        for turn in itertools.takewhile(lambda _: not writers[-1].done(), itertools.count()):
            with engine.begin() as connection:
                use_time_zone(connection, ZONES[turn % 4])
            edit(engine, "split" if turn % 2 else "merge", "screen", "display")
    assert [writer.exception() for writer in writers] == [None] * 3
    assert_totals_equal_recount(engine)
    assert_all_agree(engine, Filter())


def test_erasure_leaves_no_word_and_retention_no_gap(engine):
    old = datetime(2020, 1, 1, tzinfo=UTC)
    put(engine, Comment("a", "1", "-secret +screen", old), Comment("b", "1", "+screen", old))
    with engine.begin() as connection:
        erase(connection, "a", None, None)
    assert blank_old_text(engine, 30) == 1
    assert rows(engine, "SELECT topic FROM earful.votes") == [("screen",)]
    assert_all_agree(engine, Filter())
    with snapshot(engine) as connection:
        assert [(s.source, s.comments, s.last_comment) for s in source_counts(connection)] == [
            ("b", 1, old)
        ]


def test_a_tag_counts_the_comments_that_have_no_points_too(engine):
    def add(id, day, reading):
        comment = Comment("s", id, id, START + timedelta(day), rating=day, tags={"os": "ios"})
        store(engine, [comment], lambda items: [reading])

    def counted(since=None):
        with snapshot(engine) as connection:
            return volumes(connection, Filter(since=since, tags=(("os", "ios"),))).total

    add("english", 2, ScoredText([], "m", []))
    add("foreign", 3, ScoredText(None, "m"))
    add("labelled", 4, ScoredText(None, "m"))
    with engine.begin() as connection:
        for id in ("english", "labelled"):
            label_comment(connection, "s", id, Label(id, []))
    assert counted() == (3, 1, 3, 9)
    add("from before there were points", 1, ScoredText([], "m"))
    assert counted() == (4, 1, 4, 10)
    assert counted(START + timedelta(2)) == (3, 1, 3, 9)
