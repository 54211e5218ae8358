from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earful.model.labels import fingerprint, read_labels
from earful.model.training.augment import hardest, remix
from earful.model.training.datasets import read_datasets
from earful.model.training.recipe import Recipe, TrainingSet
from earful.types import Aspect, Label
from tests.support.tiny import label, write_labels

FORMAT_1 = str(Path(__file__).with_name("format-1"))
around = st.text("ab '😍.\n", max_size=8)


@given(around, around)
def test_a_remix_of_one_text_changes_its_target_and_keeps_its_characters(before, after):
    one = Label(f"{before}x{after}", [Aspect(len(before), len(before) + 1, "x", "positive")])
    texts = remix([one], {"yy"}, 100, Random(0))
    assert f"{before}yy{after}" in texts
    assert one.text not in texts
    assert set("".join(texts)) <= set(one.text + "y")


def test_a_word_gives_way_only_to_one_seen_between_the_same_neighbours(tmp_path):
    lines = [label("strap", "great"), label("price", "awful"), {"text": "we left", "aspects": []}]
    labels = read_labels(Path(write_labels(tmp_path / "train.jsonl", lines)))
    assert set(remix(labels, set(), 500, Random(0))) == {
        "the strap is awful .",
        "the price is great .",
    }
    assert remix(labels[2:], {"strap"}, 500, Random(0)) == []


def test_remixes_take_targets_from_their_own_domain_and_are_never_evaluation_texts(tmp_path):
    def written(term, **keys):
        return TrainingSet(write_labels(tmp_path / f"{term}.jsonl", [label(term, "great")]), **keys)

    sets = [written("price"), written("screen"), written("soup", domain="food")]
    sets.append(written("strap", teacher=FORMAT_1, remixed=200))
    (tmp_path / "prints.txt").write_text(fingerprint("the screen is great"))
    recipe = Recipe("unused", sets, exclude=[str(tmp_path / "prints.txt")])
    (soft_label,) = read_datasets(recipe, tmp_path)[-1].labels
    assert soft_label.text == "the price is great ."
    assert soft_label.starts


def test_the_hardest_text_is_the_one_with_the_least_confident_aspects(analyzer):
    plain, mixed = "The battery is terrible.", "The seat cover thing is okay, I guess."
    assert hardest(analyzer, ["Hello there", plain, mixed], "general", 1 / 3) == [mixed]


@pytest.mark.parametrize(
    ("keys", "encoder", "cause"),
    [
        ({"remixed": 5}, None, "need a `teacher`"),
        ({"hardest": 0.5}, None, "need a `teacher`"),
        ({"hardest": 0.5, "teacher": FORMAT_1}, "bert", "needs an earful model"),
    ],
)
def test_a_recipe_that_cannot_choose_texts_says_why(keys, encoder, cause):
    with pytest.raises(ValueError, match=cause):
        Recipe("unused", [TrainingSet("unused", **keys)], encoder=encoder)
