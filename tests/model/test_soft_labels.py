from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from safetensors.numpy import load_file

import earful
from earful.model.folder import WEIGHTS, read_config
from earful.model.training.adapt import SourceLabels, adaptation
from earful.model.training.datasets import read_datasets
from earful.model.training.examples import Examples
from earful.model.training.recipe import Recipe, TrainingSet
from earful.model.training.run import train
from earful.model.training.soft_labels import from_label, from_teacher, varied
from earful.model.training.start import starting_point
from earful.types import Aspect, Label
from tests.support.tiny import label, some_labels, write_encoder, write_labels

FORMAT_1 = Path(__file__).with_name("format-1")


def marked(before, term, after):
    aspect = Aspect(len(before), len(before) + len(term), term, "positive")
    return Label(before + term + after, [aspect])


words = st.text("ab 😍.", max_size=6)


@given(st.lists(st.builds(marked, words, st.text("xy.", min_size=1), words)), st.floats(0, 1))
def test_varied_texts_keep_every_span_on_its_words(labels, share):
    soft_labels = varied([from_label(one) for one in labels], share, Random(0))
    terms = [
        soft_label.text[o.start : o.end] for soft_label in soft_labels for o in soft_label.starts
    ]
    assert sorted(terms) == sorted(one.aspects[0].term for one in labels)
    for soft_label in soft_labels:
        assert [o.end for o in soft_label.starts] == [end for end, _ in soft_label.ends]


def test_a_warmer_teacher_is_less_sure():
    teacher = earful.load(FORMAT_1, "cpu")

    def surest(temperature):
        (soft_label,) = from_teacher(teacher, ["the strap is awful ."], "general", temperature)
        return max(opening.chance for opening in soft_label.starts)

    assert 1 == surest(0) >= surest(1) > surest(3) > 0.5


def test_a_line_is_sometimes_read_under_the_narrower_domain_that_it_states(tmp_path):
    labels = [label("strap", "great") | {"domain": "watch"}, label("battery life", "awful")]
    data = TrainingSet(write_labels(tmp_path / "train.jsonl", labels), repeat=50)
    recipe = Recipe("unused", [data], start=str(FORMAT_1), narrower={"watch": "watches"})
    _, tokenizer, config = starting_point(recipe)
    examples = Examples(recipe, read_datasets(recipe, tmp_path), tokenizer, config)
    inputs, _ = examples.batch(np.concatenate(examples.schedule()))
    seen = {
        (length, config.domains[row])
        for length, row in zip(inputs.mask.sum(1), inputs.domain, strict=True)
    }
    assert seen == {(7, "general"), (7, "watches"), (8, "general")}


def test_a_model_grows_by_its_encoders_further_layers_and_can_keep_its_start(tmp_path):
    data = [TrainingSet(write_labels(tmp_path / "train.jsonl", some_labels(32)))]
    common = {"encoder": write_encoder(tmp_path / "encoder", layers=2), "int8": False, "epochs": 2}
    short, tall = tmp_path / "short", tmp_path / "tall"
    train(Recipe(str(short), data, layers=[0], **common))
    train(Recipe(str(tall), data, start=str(short), averaged=1.0, **common))
    assert read_config(tall).encoder["num_hidden_layers"] == 2
    before, after = load_file(short / WEIGHTS), load_file(tall / WEIGHTS)
    assert len(after) > len(before)
    assert all(after[name] == pytest.approx(weights) for name, weights in before.items())
    network, _, _ = starting_point(Recipe("unused", data, start=str(short), **common))
    assert len({id(part.config) for part in network.modules() if hasattr(part, "config")}) == 1
    assert len(earful.load(tall, "cpu").analyze(["the strap is great ."])) == 1


def test_adapting_guards_built_in_domains_only_and_starts_a_source_from_its_own(tmp_path):
    labels = [marked("the ", "strap", " is great .")]
    sources = {"general": SourceLabels("general", labels)}
    recipe = adaptation(FORMAT_1, sources, ["we arrived ."], tmp_path / "model", tmp_path)
    assert {(data.source, bool(data.teacher)) for data in recipe.train} == {
        ("general", False),
        (None, True),
    }
    network, _, config = starting_point(recipe)
    own, built_in = config.row("general", "general"), config.row("general")
    assert own != built_in == config.row("general", "another source")
    assert network.domains.weight[own].equal(network.domains.weight[built_in])


def test_each_domain_has_its_own_calibration_or_else_the_general_one():
    analyzer = earful.load(device="cpu")
    analyzer.config.calibration = {"general": (0.0, 0.0), "rest14": (0.0, np.log(3))}
    found = analyzer.analyze(["Great food"] * 3, ["rest14", "general", "rest15"])
    assert [aspect.confidence for (aspect,) in found] == [0.75, 0.5, 0.5]


def test_silu_starts_close_to_the_gelu_that_it_replaces():
    recipe = Recipe("unused", [TrainingSet("unused")], start=str(FORMAT_1))
    ids = torch.arange(5, 12)[None]
    starts = [starting_point(replace(recipe, silu=silu)) for silu in (False, True)]
    gelu, silu = (network.encode(ids, ids > 0, torch.tensor([0])) for network, _, _ in starts)
    assert starts[1][2].encoder["hidden_act"] == "silu"
    assert 0 < (gelu - silu).abs().max() < 0.1
