"""Each comment counts once, and the order of arrival never matters."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from earful.storage.state import forget_everything, use_time_zone
from earful.storage.themes import edits
from earful.storage.themes.recounting import recount
from earful.types import Comment, Deletion
from tests.support.database import assert_totals_equal_recount, put, rows, snapshot
from tests.support.themes import vector_of

# The night on which New York's clocks go back.
START = datetime(2026, 11, 1, 3, tzinfo=UTC)
sources = st.sampled_from(["a", "b"])
ids = st.sampled_from(["1", "2", "3"])
authors = st.sampled_from(["ann", "bo", "cy"])
moments = st.integers(0, 8).map(lambda step: START + timedelta(minutes=40 * step))
words = st.sampled_from(["+screen", "-screen", "-Batteries", "~battery", "so", "-vague"])
comments = st.builds(
    Comment,
    source=sources,
    id=ids,
    text=st.lists(words, max_size=3).map(" ".join),
    created_at=st.none() | moments,
    revised_at=st.none() | moments,
    author=st.none() | authors,
    subject=st.sampled_from([None, "x", "y"]),
    rating=st.sampled_from([None, 2.5]),
    tags=st.sampled_from([None, {"n": 1.5}]),
).filter(lambda comment: comment.created_at or comment.revised_at)
deletions = st.builds(Deletion, sources, st.just(True), id=ids) | st.builds(
    Deletion, sources, st.just(True), author=authors
)


def restart(engine, zone):
    with engine.begin() as connection:
        forget_everything(connection)
        use_time_zone(connection, zone)


def add_themes(engine):
    """One for each of three words, of which the last two are merged."""
    with engine.begin() as connection:
        for word in ("batteries", "screen", "battery"):
            edits.add(connection, word, "problem", [vector_of(word)])
        edits.merge(connection, ["screen"], "battery")


def survivors(records):
    versions = [record for record in records if isinstance(record, Comment)]
    deleted = [record for record in records if isinstance(record, Deletion)]
    dead = {
        (c.source, c.id)
        for c in versions
        for d in deleted
        if d.source == c.source and (d.id == c.id or (d.author and d.author == c.author))
    }
    return {(c.source, c.id) for c in versions} - dead


@given(
    st.lists(comments, min_size=4, max_size=14),
    st.lists(deletions, max_size=3),
    st.sampled_from(["UTC", "America/New_York", "Asia/Kolkata"]),
    st.randoms(use_true_random=False),
)
def test_any_order_and_repetition_gives_one_result(engine, versions, deleted, zone, random):
    records = versions + deleted
    restart(engine, zone)
    add_themes(engine)
    put(engine, *records)
    expected = snapshot(engine)

    restart(engine, zone)
    arriving = records + random.choices(records, k=6)
    random.shuffle(arriving)
    steps = []
    while arriving:
        size = random.randint(1, 3)
        steps.append(partial(put, engine, *arriving[:size]))
        arriving = arriving[size:]
    # The themes come at any moment, and the recount at any later one.
    added = random.randint(0, len(steps))
    steps.insert(random.randint(added, len(steps)), partial(recount, engine))
    steps.insert(added, partial(add_themes, engine))
    for step in steps:
        step()
        assert_totals_equal_recount(engine)
    assert snapshot(engine) == expected

    stored = rows(engine, "SELECT source, id, text FROM reporting.comments")
    assert {row[:2] for row in stored} == survivors(records)
    for source, id, text in stored:
        own = [c for c in versions if (c.source, c.id) == (source, id)]
        latest = max((c.revised_at for c in own if c.revised_at), default=None)
        assert text in {c.text for c in own if c.revised_at == latest}


def test_writers_side_by_side_give_the_result_of_one(engine):
    random = Random(1)
    records = [
        Comment(
            random.choice("abc"),
            str(random.randrange(60)),
            f"{random.choice('+-~')}topic{random.randrange(5)} {number}",
            created_at=START + timedelta(hours=random.randrange(3)),
            revised_at=START + timedelta(seconds=random.randrange(50)),
        )
        for number in range(600)
    ] + [Deletion("a", True, str(number)) for number in range(20)]
    put(engine, *records)
    expected = snapshot(engine)
    restart(engine, "UTC")

    def write(seed):
        mine = Random(seed).sample(records, len(records))
        for low in range(0, len(mine), 25):
            put(engine, *mine[low : low + 25])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert snapshot(engine) == expected
    assert_totals_equal_recount(engine)
