"""Inputs that broke other tools, on the bundled model. It was trained on none of them."""

import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earful import EarfulError
from earful.ingest.sample import SAMPLE
from earful.model.decoding import Spans, _without_overlaps
from earful.model.folder import BUNDLED
from earful.model.labels import read_labels, read_texts
from earful.model.language import may_be_english
from earful.model.metrics import score_predictions
from earful.types import Aspect, Label
from tests.support.machine import public_data

GOOD, BAD = "positive", "negative"


def spans(aspects):
    return [(aspect.start, aspect.end, aspect.polarity) for aspect in aspects]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We arrived on Tuesday. " * 200 + "The battery is awful.", [("battery", BAD)]),
        ("The screen is gorgeous but the battery is awful", [("screen", GOOD), ("battery", BAD)]),
        (
            "The first pizza was delicious, but the second pizza was burnt.",
            [("pizza", GOOD), ("pizza", BAD)],
        ),
        ("👨‍👩‍👧😍 love the camera", [("camera", GOOD)]),
        ("love the camera😍", [("camera", GOOD)]),
        ("The keyboard [SEP] is great $T$ \\ {0} %s", [("keyboard", GOOD)]),
        ("See you all tomorrow at nine.", []),
        ("The customer service was terrible.", [("customer service", BAD)]),
        ("@acme ur new update is trash smh https://t.example/x", [("update", BAD)]),
        ("Der Akku ist schrecklich, aber der Bildschirm gefällt mir sehr gut.", []),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "",
)
def test_case(analyzer, text, expected):
    (aspects,) = analyzer.analyze([text])
    assert [(text[a.start : a.end], a.polarity) for a in aspects] == expected


def test_empty_and_unknown_characters_keep_rows_aligned(analyzer):
    results = analyzer.analyze(["", "   ", "\u200b", "\ue000\uf8ff", "Great camera", ""])
    assert list(map(len, results)) == [0, 0, 0, 0, 1, 0]
    assert analyzer.analyze([]) == []


pieces = [
    "great",
    "awful",
    "screen",
    "wi-fi",
    "é",
    "İ",
    "ß",
    "ﬁ",
    "😍",
    "\0",
    "\ud800",
    " ",
    "\n",
    "@a",
    ".",
]


@given(st.lists(st.sampled_from(pieces) | st.text(max_size=4), max_size=150).map(" ".join))
def test_spans_point_into_the_text_and_never_overlap(analyzer, text):
    end = 0
    for aspect in analyzer.analyze([text])[0]:
        assert end <= aspect.start < aspect.end
        assert text[aspect.start : aspect.end] == aspect.term
        assert 0 <= aspect.confidence <= 1
        end = aspect.end


@given(st.dictionaries(st.integers(0, 20), st.integers(0, 6)), st.randoms())
def test_a_span_gives_way_only_to_a_better_one_that_overlaps_it(reaches, random):
    first = np.array(list(reaches), int)
    last = first + np.array(list(reaches.values()), int)
    score = np.array(random.sample(range(99), len(first)))
    expected = []
    for at in np.argsort(-score):
        if all(last[at] < first[other] or first[at] > last[other] for other in expected):
            expected.append(at)
    kept = _without_overlaps(Spans(first, first, last, first, score))
    assert kept.tolist() == sorted(expected, key=first.item)


def test_the_result_does_not_depend_on_the_batch(analyzer):
    texts = read_texts(SAMPLE)[:300]
    domains = [("general", "laptop14", "rest14")[at % 3] for at in range(len(texts))]
    together = analyzer.analyze(texts, domains)
    alone = [
        analyzer.analyze([text], domain)[0] for text, domain in zip(texts, domains, strict=True)
    ]
    assert sum(spans(a) != spans(b) for a, b in zip(together, alone, strict=True)) <= 1
    assert list(map(spans, together)) != list(map(spans, analyzer.analyze(texts)))


@pytest.mark.parametrize(
    "text",
    [
        "ok",
        "meh",
        "👍",
        "5/5",
        "Great pad thai",
        "Amazing crème brûlée",
        "wow nice fast delivery",
        "I dig it",
        "Peri peri chicken",
        "@acme haha I",
        "nul \0 and half an emoji \ud83d",
    ],
)
def test_short_english_is_scored(text):
    assert may_be_english(text)


@pytest.mark.parametrize(
    "text",
    [
        "Muy buena aplicación",
        "Плохая батарея",
        "バッテリーが悪い",
        "@acme O aplicativo trava muito https://t.example/x",
    ],
)
def test_other_languages_are_not(analyzer, text):
    assert analyzer.score([text]) == [None]


def test_wrong_calls_are_refused(analyzer):
    with pytest.raises(EarfulError, match=r"'cars'.*general, laptop14, rest14, rest15, rest16"):
        analyzer.analyze(["x"], "cars")
    with pytest.raises(EarfulError, match="2 domains for 1"):
        analyzer.analyze(["x"], ["general"] * 2)
    with pytest.raises(EarfulError, match="100,000"):
        analyzer.analyze(["x" * 100_001])
    with pytest.raises(TypeError, match="list"):
        analyzer.analyze("one text")
    with pytest.raises(TypeError, match="one column"):
        analyzer.analyze(pandas.DataFrame({"text": ["Great food"]}))


def test_only_the_exact_span_counts():
    gold = Label("battery life is good", [Aspect(0, 12, "battery life", GOOD)])
    assert score_predictions([gold], [[Aspect(0, 7, "battery", GOOD)]]).f1 == 0
    assert score_predictions([gold], [gold.aspects * 2]).precision == 50
    assert score_predictions([gold, gold], [gold.aspects, []]).f1 == 66.67


def test_the_bundled_model_is_small_and_holds_no_pickle():
    files = list(BUNDLED.iterdir())
    assert sum(file.stat().st_size for file in files) <= 45_000_000
    assert {file.suffix for file in files} == {".json", ".md", ".onnx", ".safetensors"}


@pytest.mark.parametrize(
    ("folder", "domain", "floor"),
    [
        ("general", "general", 70.5),
        ("benchmarks/laptop14", "laptop14", 70),
        ("benchmarks/rest14", "rest14", 78),
    ],
)
def test_accuracy_floor(analyzer, folder, domain, floor):
    labels = read_labels(public_data(f"{folder}/test.jsonl"))
    predictions = analyzer.analyze([label.text for label in labels], domain)
    assert score_predictions(labels, predictions).f1 >= floor


def test_accuracy_on_products_that_it_never_saw(analyzer):
    scores = []
    for path in public_data("products/test").glob("*.labels.jsonl"):
        labels = read_labels(path)
        predictions = analyzer.analyze([label.text for label in labels])
        scores.append(score_predictions(labels, predictions).f1)
    assert np.mean(scores) >= 73
