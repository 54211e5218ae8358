from itertools import product

from earful.insights.review import review_queue
from earful.storage.learning.labels import save_labels
from earful.storage.queries.counts import snapshot
from earful.storage.write.store import ScoredText, store
from earful.types import Aspect, Comment, Label
from tests.support.database import put

WORDS = ["".join(letters) for letters in product("abcdefgh", repeat=4)]


def offered(engine, source, limit):
    with snapshot(engine) as connection:
        offers = review_queue(connection, source, limit).offers
    return [(offer.reason, offer.comment.text) for offer in offers]


def test_the_least_sure_come_first_among_likely_misses_and_random_ones(engine):
    sure = {f"strap {WORDS[n]} {WORDS[n + 100]}": 0.3 + n / 100 for n in range(40)}
    misses = ["my strap snapped", "a strap fell off"]
    texts = [*sure, *misses, *WORDS[200:240]]

    def read(items):
        for _, text in items:
            found = [Aspect(0, 5, "strap", "negative", sure[text])] if text in sure else []
            yield ScoredText(found, "m")

    store(engine, [Comment("s", str(n), text) for n, text in enumerate(texts)], read)
    reasons, found = zip(*offered(engine, "s", 4), strict=True)
    assert reasons == ("unsure", "random", "unsure", "nothing_found")
    # The random one may be any, so it is set aside.
    assert [found[0], found[2]] == [text for text in sure if text != found[1]][:2]
    assert found[3] in misses


def test_nothing_is_offered_twice_or_once_it_is_labelled(engine):
    post = "the new +update keeps crashing whenever I open my saved photos"
    known = "our +driver was late again and nobody called to say why"
    texts = [post, f"RT @ann: {post.upper()} https://t.example/1", f"{post} today 123"]
    texts += [known, f"{known} !!", f"so {known}", "lovely weather", "", "😍"]
    put(engine, *(Comment("s", str(n), text) for n, text in enumerate(texts)))
    put(engine, Comment("other", "1", "from elsewhere"))
    store(engine, [Comment("s", "de", "sehr gut")], lambda _: [ScoredText(None, "m")])
    save_labels(engine, "s", [Label(known, [])])
    found = {text for _, text in offered(engine, "s", 50)}
    assert len(found & set(texts[:3])) == 1
    assert found - set(texts[:3]) == {"lovely weather"}
    assert len(offered(engine, None, 50)) == 3


def test_a_large_source_is_sampled_until_enough_is_found(engine, monkeypatch):
    monkeypatch.setattr("earful.storage.learning.review.READ_WHOLE", 10)
    monkeypatch.setattr("earful.insights.review.DRAWN", 30)
    put(engine, *(Comment("s", word, "" if n % 20 else word) for n, word in enumerate(WORDS[:900])))
    assert len(offered(engine, None, 8)) == 8
