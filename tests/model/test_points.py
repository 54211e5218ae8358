"""Points, emoji and hashtags: on the bundled model, and in a tiny one that is trained here."""

import shutil
from pathlib import Path

import msgspec
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import earful
from earful.ingest.sample import SAMPLE
from earful.learning.drift import measure_drift
from earful.model.labels import read_labels, read_texts
from earful.model.networks.point_head import GIST_WIDTH
from earful.model.runtimes.cuda import CudaRuntime
from earful.model.training.recipe import Recipe, TrainingSet
from earful.model.training.run import train
from earful.themes import matrix
from earful.themes.space import unit
from earful.types import Analysis
from tests.support.machine import ROOT
from tests.support.tiny import FILLER, label, some_labels, write_encoder, write_labels

FORMAT_1 = Path(__file__).with_name("format-1")


def points(analyzer, text):
    return analyzer.read([text])[0].points


@pytest.mark.parametrize(
    ("text", "kind", "flags"),
    [
        ("I have been on hold for two hours", "complaint", (False, False)),
        ("The staff were friendly and helpful", "praise", (False, False)),
        ("Please add a dark mode", "request", (False, False)),
        ("Great app", "praise", (True, False)),
        ("I am cancelling my subscription", "complaint", (False, True)),
    ],
)
def test_a_point_has_a_kind_and_flags(analyzer, text, kind, flags):
    assert [(p.kind, (p.vague, p.leaving)) for p in points(analyzer, text)] == [(kind, flags)]


def test_a_point_at_the_end_of_a_long_text_is_found(analyzer):
    text = "We arrived on Tuesday. " * 200 + "The app crashes when I open an invoice."
    assert "crashes when I open an invoice" in points(analyzer, text)[-1].quote


def test_points_lie_near_those_that_mean_the_same(analyzer):
    texts = ["been on hold for 2 hrs", "the app crashes on opening", "my refund never came"]
    searches = [
        "long wait for an answer to my call",
        "force closes at launch",
        "money not returned",
    ]
    found = matrix([points(analyzer, text)[0].vector for text in texts])
    assert (unit(matrix(analyzer.embed(searches))) @ unit(found).T).argmax(1).tolist() == [0, 1, 2]


pieces = ["awful wifi", "#worstserviceever", "#İstanbulfood", "#", "👎🏽", "\0", "\n", "and", ". "]


@given(st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=90).map(" ".join))
def test_points_quote_the_text_and_never_overlap(analyzer, text):
    end = 0
    for point in (analyzer.read([text])[0] or Analysis([], [])).points:
        assert end <= point.start < point.end
        assert text[point.start : point.end] == point.quote
        end = point.end


def test_the_words_of_a_hashtag_keep_their_offsets(analyzer):
    text = "é #terribleservice and #NeverAgain #xqzvk"
    tokens = analyzer.tokenize([text], np.zeros(1, int))
    starts, ends = tokens.starts[tokens.can_start], tokens.ends[tokens.can_end]
    words = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    assert words == "é # terrible service and # Never Again # xqzvk".split()


def test_short_verdicts_by_emoji_emoticon_and_hashtag(analyzer):
    labels = read_labels(ROOT / "recipes/reactions-dev.jsonl")
    found = analyzer.analyze([one.text for one in labels])
    verdicts = [
        ({aspect.polarity for aspect in aspects}, one.aspects[0].polarity)
        for one, aspects in zip(labels, found, strict=True)
    ]
    assert sum(ours == {wanted} for ours, wanted in verdicts) >= 85
    assert sum(bool(ours - {wanted, "neutral"}) for ours, wanted in verdicts) <= 3


def test_a_model_without_points_borrows_the_bundled_ones(analyzer):
    text = "the battery life is awful ."
    old = earful.load(FORMAT_1, "cpu")
    assert old.read([text]) == [Analysis(old.analyze([text])[0], points(analyzer, text))]
    assert old.embed([text]) == analyzer.embed([text])


def test_the_gate_notices_points_and_vectors_that_drift(analyzer):
    before = [found for found in analyzer.read(read_texts(SAMPLE)[:300]) if found]

    def changed(change):
        return [Analysis([], change(found.points)) for found in before]

    def reversed_vectors(some):
        return [msgspec.structs.replace(point, vector=point.vector[::-1]) for point in some]

    assert measure_drift(before, before) == (100, 100)
    assert "points have drifted" in measure_drift(before, changed(lambda some: some[1:])).problem
    assert "themes have drifted" in measure_drift(before, changed(reversed_vectors)).problem


def tiny_recipe(folder, data):
    return Recipe(
        str(folder / "model"),
        data,
        encoder=write_encoder(folder / "encoder"),
        gist_encoder=write_encoder(folder / "gists", width=GIST_WIDTH),
        social=True,
        epochs=12,
        learning_rate=5e-3,
        head_learning_rate=5e-3,
        int8=False,
        device="cpu",
    )


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("points")
    labels = some_labels(400)
    for one in labels:
        (aspect,) = one["aspects"]
        kind = "praise" if aspect["polarity"] == "positive" else "complaint"
        span = {"start": aspect["start"], "end": len(one["text"]) - 2}
        one["points"] = [span | {"kind": kind, "gist": aspect["term"]}]
    train(tiny_recipe(folder, [TrainingSet(write_labels(folder / "train.jsonl", labels))]))
    return folder / "model"


def test_a_model_learns_points_and_gives_them_alike_on_the_gpus_path(tiny):
    texts = [FILLER + "the battery life is awful .", "the battery life is great ."]
    texts.append("the strap is great .")
    analyzer = earful.load(tiny, "cpu")
    for runtime in (analyzer._runtime, CudaRuntime(tiny, analyzer.config, torch.device("cpu"))):
        analyzer._runtime = runtime
        first, same, other = (points(analyzer, text)[0] for text in texts)
        assert (first.quote, first.kind) == ("battery life is awful", "complaint")
        near, far = unit(matrix([same.vector, other.vector])) @ unit(matrix([first.vector]))[0]
        assert near > far


def test_training_on_aspects_alone_keeps_the_points_and_their_space(tiny, tmp_path):
    labels = [label("strap", "great", FILLER) | {"aspects": []}] * 200
    data = [TrainingSet(write_labels(tmp_path / "more.jsonl", labels), "mine")]
    start = shutil.copytree(tiny, tmp_path / "start")
    train(Recipe(str(tmp_path / "next"), data, start=str(start), learning_rate=2e-3, int8=False))
    old, new = earful.load(tiny, "cpu"), earful.load(tmp_path / "next", "cpu")
    assert new.config.space == old.config.space
    assert [p.quote for p in points(new, labels[0]["text"])] == ["strap is great"]


ONE_POINT = {
    "text": "awful .",
    "aspects": [],
    "points": [{"start": 0, "end": 5, "kind": "complaint", "gist": "awful"}],
}


def test_a_new_encoder_takes_a_teachers_space_and_learns_its_points(tiny, tmp_path):
    texts = write_labels(tmp_path / "texts.jsonl", some_labels(400))
    labelled = write_labels(tmp_path / "one.jsonl", [ONE_POINT])
    data = [TrainingSet(texts, teacher=str(tiny)), TrainingSet(labelled)]
    recipe = msgspec.structs.replace(tiny_recipe(tmp_path, data), space=str(tiny), epochs=8)
    train(recipe)
    student = earful.load(recipe.output, "cpu")
    assert student.config.space == earful.load(tiny, "cpu").config.space
    assert [p.quote for p in points(student, "the strap is great .")] == ["strap is great"]


def test_a_recipe_that_should_teach_points_needs_some(tmp_path):
    data = [TrainingSet(write_labels(tmp_path / "aspects.jsonl", some_labels(5)))]
    with pytest.raises(earful.EarfulError, match="no training file has `points`"):
        train(tiny_recipe(tmp_path, data))
