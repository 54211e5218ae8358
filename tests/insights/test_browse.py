from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from earful.storage.queries import comments as browse
from earful.storage.queries.counts import snapshot
from earful.storage.queries.filters import Filter
from earful.storage.topics.editing import changing_rules
from earful.types import Comment
from tests.support.database import put

AT = datetime(2026, 3, 1, tzinfo=UTC)


def every_page(engine, chosen, **options):
    found, after = [], None
    with snapshot(engine) as connection:
        while True:
            page = browse.find_comments(connection, chosen, after=after, limit=3, **options)
            found += [comment.id for comment in page.comments]
            if not (after := page.next):
                return found


@pytest.mark.parametrize("looked_at", [2, 7, 1000])
def test_pages_give_each_comment_once_though_many_share_a_time(engine, looked_at):
    texts = ["-screen +display", "+display rare", "-price", "nothing", "-screen -screen"]
    put(
        engine, *(Comment("s", f"{n:02}", texts[n % 5], AT + timedelta(n // 12)) for n in range(30))
    )
    with engine.begin() as connection, changing_rules(connection) as rules:
        rules.merge(["display"], "screen")

    def ids(*kinds):
        return [f"{n:02}" for n in reversed(range(30)) if n % 5 in kinds]

    pages = partial(every_page, engine, most=looked_at)
    assert pages(Filter()) == ids(0, 1, 2, 3, 4)
    assert pages(Filter(), polarity="negative") == ids(0, 2, 4)
    assert pages(Filter(search="RARE")) == ids(1)
    assert pages(Filter(topic="screen")) == ids(0, 1, 4)
    assert pages(Filter(topic="display"), polarity="positive") == ids(0, 1)
    assert pages(Filter(topic="screen", search="rare")) == ids(1)


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("école ПЛОХО", ["0"]),
        ("100%", ["1"]),
        (".*", []),
        ("[a\\", ["1"]),
        ("😍", ["2"]),
        ('"very good"', ["2"]),
        ("very good", ["3", "2"]),
        ("don’t like", ["4"]),
        ("“sound quality”", ["4"]),
        ('"sound', ["5", "4"]),
        ("ad", ["5"]),
        ("cole", []),
        ("read*", ["4"]),
        ("café", ["5"]),
        ("电池", ["5"]),
        ("' OR true --\0", []),
    ],
)
def test_a_search_is_plain_words_in_any_case(engine, search, found):
    texts = ["плохо, ÉCOLE", "100% [a\\]", "Very good 😍", "good, very"]
    texts += ["I don't like reading: sound\u00a0quality", "An ad, no sound. Cafe\u0301 这电池好"]
    put(engine, *(Comment("s", str(n), text, AT) for n, text in enumerate(texts)))
    assert every_page(engine, Filter(search=search)) == found
