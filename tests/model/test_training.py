import json
import shutil
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import earful
from earful import EarfulError
from earful.ingest.sample import SAMPLE
from earful.model.folder import BUNDLED, CARD, CONFIG, GRAPH, WEIGHTS, read_config
from earful.model.labels import fingerprint, read_texts
from earful.model.metrics import score_predictions
from earful.model.tokens import Tokens, read_tokenizer
from earful.model.training import loop
from earful.model.training.datasets import read_datasets
from earful.model.training.recipe import Recipe, Split, TrainingSet, read_recipe
from earful.model.training.run import train
from earful.types import POLARITIES, Label
from tests.support.machine import ROOT
from tests.support.tiny import FILLER, label, some_labels, write_encoder, write_labels

FORMAT_1 = Path(__file__).with_name("format-1")


@pytest.fixture
def recipe(tmp_path):
    return Recipe(
        output=str(tmp_path / "model"),
        train=[TrainingSet(write_labels(tmp_path / "train.jsonl", some_labels(400)))],
        encoder=write_encoder(tmp_path / "encoder"),
        epochs=12,
        learning_rate=5e-3,
        head_learning_rate=5e-3,
        int8=False,
        device="cpu",
    )


def found(model, text, domain="general"):
    return [(a.term, a.polarity) for a in earful.load(model, "cpu").analyze([text], domain)[0]]


def test_the_command_trains_a_model_that_loads(embedded, recipe):
    write_labels(embedded.folder / "dev.jsonl", [label("strap", "great", FILLER)])
    embedded.write(
        "recipe.toml",
        """output = "mine"
        encoder = "encoder"
        epochs = 12
        learning_rate = 5e-3
        head_learning_rate = 5e-3
        dev = [{path = "dev.jsonl"}]
        train = [{path = "train.jsonl", credit = "Made up", licence = "CC0"}]""",
    )
    assert "100.00" in embedded("train", "recipe.toml")
    assert "[-battery life]" in embedded(
        "analyze", "--model", "mine", "--text", "the battery life is awful ."
    )
    assert "| Made up | CC0 |" in (embedded.folder / "mine" / CARD).read_text()
    assert str(ROOT).encode() not in (embedded.folder / "mine" / GRAPH).read_bytes()


def test_a_stopped_run_resumes_to_the_same_weights(recipe, tmp_path, monkeypatch):
    recipe = replace(recipe, epochs=1)
    train(replace(recipe, output=str(tmp_path / "unbroken")))
    steps, joint_loss = [], loop.joint_loss

    def stop_once(*arguments):
        steps.append(1)
        if len(steps) == 6:
            raise KeyboardInterrupt
        return joint_loss(*arguments)

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "joint_loss", stop_once)
    with pytest.raises(KeyboardInterrupt):
        train(recipe)
    with pytest.raises(EarfulError, match="another recipe"):
        train(replace(recipe, seed=2))
    train(recipe)
    assert len(steps) == 13 + 1
    assert (tmp_path / "model" / WEIGHTS).read_bytes() == (
        tmp_path / "unbroken" / WEIGHTS
    ).read_bytes()


def test_a_label_past_the_window_is_trained_on(recipe, tmp_path):
    far = [label("camera", "awful", FILLER * (40 + at % 5)) for at in range(150)]
    train(
        replace(recipe, train=[TrainingSet(write_labels(tmp_path / "far.jsonl", far))], window=32)
    )
    assert found(recipe.output, far[0]["text"]) == [("camera", "negative")]


def test_the_domain_decides_between_conventions(recipe, tmp_path):
    silent = [item | {"aspects": []} for item in some_labels(400)]
    other = TrainingSet(write_labels(tmp_path / "silent.jsonl", silent), "silent")
    train(replace(recipe, train=[*recipe.train, other]))
    results = earful.load(recipe.output).analyze(
        ["the strap is great ."] * 2, ["general", "silent"]
    )
    assert list(map(len, results)) == [1, 0]


def test_evaluation_texts_are_left_out_and_a_teacher_labels_the_rest(recipe, tmp_path):
    texts = [
        {"text": text}
        for text in ("The SCREEN is great!", "the price is great", "the strap is awful")
    ]
    (tmp_path / "prints.txt").write_text(fingerprint("the screen is great"))
    recipe = replace(
        recipe,
        train=[TrainingSet(write_labels(tmp_path / "texts.jsonl", texts), teacher=str(FORMAT_1))],
        dev=[Split(write_labels(tmp_path / "dev.jsonl", [label("price", "great")]))],
        exclude=[str(tmp_path / "prints.txt")],
    )
    (kept,) = read_datasets(recipe, tmp_path)[0].labels
    likeliest = max(kept.starts, key=lambda opening: opening.chance)
    assert kept.text[likeliest.start : likeliest.end] == "strap"
    assert 0.5 < likeliest.polarity[POLARITIES.index("negative")] <= 1
    assert max(kept.ends, key=lambda closing: closing[1])[0] == likeliest.end


def test_the_int8_weights_give_the_same_results_on_torch(analyzer, tmp_path):
    shutil.copytree(BUNDLED, tmp_path / "copy", ignore=shutil.ignore_patterns(GRAPH))
    texts = read_texts(SAMPLE)[:200]
    labels = list(map(Label, texts, analyzer.analyze(texts)))
    assert score_predictions(labels, earful.load(tmp_path / "copy", "cpu").analyze(texts)).f1 > 96


def test_training_on_from_the_bundled_weights_learns_a_missed_term(analyzer, tmp_path):
    random = Random(1)

    def marked(frame):
        text = frame.format("went sideways")
        start = text.index("sideways")
        aspect = {"start": start, "end": start + 8, "term": "sideways", "polarity": "negative"}
        return {"text": text, "aspects": [aspect]}

    who = ["It", "My order", "Everything", "The trip", "Our booking", "That call"]
    when = ["again", "on Monday", "after lunch", "last week", "at the gate", "twice", "today"]
    labels = [marked(f"{random.choice(who)} {{}} {random.choice(when)}") for _ in range(200)]
    unseen = "This morning things went sideways for us"
    assert "sideways" not in [aspect.term for aspect in analyzer.analyze([unseen])[0]]

    data = TrainingSet(write_labels(tmp_path / "mine.jsonl", labels), "mine")
    train(Recipe(str(tmp_path / "model"), [data], epochs=3, batch_size=16))
    assert found(tmp_path / "model", unseen, "mine") == [("sideways", "negative")]
    assert (tmp_path / "model" / GRAPH).exists()


@given(
    st.lists(st.sampled_from(["word", "unbelievableness", ".", "\n"]), max_size=200),
    st.integers(8, 40),
)
def test_windows_answer_for_every_token_once(words, size):
    config = replace(read_config(FORMAT_1), window=size)
    tokens = Tokens(["", " ".join(words)], np.zeros(2, int), read_tokenizer(FORMAT_1), config)
    owned = [
        at for span in zip(tokens.own_low, tokens.own_high, strict=True) for at in range(*span)
    ]
    assert owned == list(range(len(tokens.ids)))
    assert all((tokens.low <= tokens.own_low) & (tokens.own_high <= tokens.high))
    assert all(tokens.high - tokens.low <= size)


def test_a_model_saved_in_format_1_loads_on_both_runtimes(tmp_path):
    shutil.copytree(FORMAT_1, tmp_path / "torch", ignore=shutil.ignore_patterns(GRAPH))
    for folder in (FORMAT_1, tmp_path / "torch"):
        assert found(folder, "the battery life is awful .") == [("battery life", "negative")]


def test_a_newer_or_damaged_model_is_refused(tmp_path):
    folder = Path(shutil.copytree(FORMAT_1, tmp_path / "copy"))
    (folder / GRAPH).write_bytes(b"cut short")
    with pytest.raises(EarfulError, match="damaged"):
        earful.load(folder, "cpu")
    (folder / CONFIG).write_text(json.dumps({"format": 99}))
    with pytest.raises(EarfulError, match="Upgrade earful"):
        earful.load(folder)


def test_the_committed_recipes_are_valid_and_a_misspelt_key_is_named(tmp_path):
    assert all(read_recipe(path).exclude for path in ROOT.glob("recipes/*.toml"))
    (tmp_path / "r.toml").write_text('output = "x"\nepocs = 1')
    with pytest.raises(EarfulError, match="epocs"):
        read_recipe(tmp_path / "r.toml")
