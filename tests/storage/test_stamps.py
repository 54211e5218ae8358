"""Edits that state no `revised_at` go by when earful first saw each version."""

from datetime import UTC, datetime
from functools import reduce
from random import Random

from earful.storage.write.versions import MOST_STAMPS, StampedComment, merge, version_of
from earful.types import Comment
from tests.support.database import put, rows

NOW = datetime(2026, 3, 1, tzinfo=UTC)


def sent(at, text, **fields):
    return StampedComment("s", "1", text, stamp=(at, 0, 0), **fields)


def stored(engine):
    [row] = rows(engine, "SELECT text, rating FROM reporting.comments")
    return row


def test_the_later_text_wins_and_an_old_one_sent_again_undoes_nothing(engine):
    for at in range(1, 9):
        put(engine, sent(at, f"text {at}"))
        assert stored(engine) == (f"text {at}", None)
    put(engine, sent(20, "text 1", rating=3))
    assert stored(engine) == ("text 8", None)
    put(engine, sent(21, "new"), sent(22, "text 2"))
    assert stored(engine) == ("new", None)
    for at, rating in ((23, 5), (24, 1), (25, 5)):
        put(engine, sent(at, "new", rating=rating))
    assert stored(engine) == ("new", 1)


def test_a_stated_revision_beats_any_stamp_and_a_stamp_beats_none(engine):
    put(engine, Comment("s", "1", "unstamped"))
    put(engine, sent(1, "stamped"))
    put(engine, sent(2, "unstamped"))
    assert stored(engine)[0] == "stamped"
    put(engine, Comment("s", "1", "stated", revised_at=datetime(1950, 1, 1, tzinfo=UTC)))
    put(engine, sent(3, "later"))
    assert stored(engine)[0] == "stated"


def test_any_order_and_any_replay_of_the_messages_gives_one_result():
    random = Random(0)
    for _ in range(200):
        versions = [version_of(sent(at, f"text {at}"), NOW) for at in range(5)]
        arriving = versions + random.choices(versions, k=4)
        random.shuffle(arriving)
        assert reduce(merge, arriving) == merge(*versions)
        assert merge(*versions).text == "text 4"


def test_endless_changes_to_tags_do_not_make_it_forget_an_old_text():
    later = [sent(at, "edit", tags={"likes": at}) for at in range(2, 2 * MOST_STAMPS)]
    arriving = [sent(1, "first"), *later, sent(999, "first")]
    held = reduce(merge, (version_of(comment, NOW) for comment in arriving))
    assert (held.text, held.tags, len(held.stamps)) == ("edit", later[-1].tags, MOST_STAMPS)
