from itertools import pairwise, product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import earful
from earful import EarfulError
from earful.model.folder import GRAPH, Design
from earful.model.research import crf
from earful.model.research.bilstm import BiLSTM
from earful.model.research.tagger import BEGIN, END, INSIDE, KINDS, OUTSIDE, spans_of, tags_of
from earful.model.training.datasets import read_datasets
from earful.model.training.examples import Examples
from earful.model.training.pretrained import read_vectors
from earful.model.training.recipe import Recipe, TrainingSet
from earful.model.training.run import train
from earful.model.training.start import starting_point
from tests.support.tiny import FILLER, THINGS, VERDICTS, some_labels, write_encoder, write_labels

GENERATED = {"domains": "generated", "lstm_layers": 1, "lstm_units": 16}


@pytest.fixture
def recipe(tmp_path):
    """Two domains that disagree: the second marks nothing."""
    labels = some_labels(160)
    silent = [item | {"aspects": []} for item in labels]
    return Recipe(
        output=str(tmp_path / "model"),
        train=[
            TrainingSet(write_labels(tmp_path / "train.jsonl", labels)),
            TrainingSet(write_labels(tmp_path / "silent.jsonl", silent), "silent"),
        ],
        encoder=write_encoder(tmp_path / "encoder"),
        epochs=12,
        batch_size=16,
        learning_rate=5e-3,
        head_learning_rate=1e-2,
        device="cpu",
    )


def write_vectors(path, header=""):
    words = dict.fromkeys(" ".join(["the is", FILLER, *THINGS, *VERDICTS]).split())
    numbers = np.random.default_rng(0).normal(size=(len(words), 24)).round(3)
    lines = (" ".join(map(str, [word, *row])) for word, row in zip(words, numbers, strict=True))
    path.write_text(header + "\n".join(lines))
    return str(path)


def found(recipe, domains):
    texts = ["the battery life is awful .", FILLER + "the strap is great ."]
    results = earful.load(recipe.output, "cpu").analyze(texts, domains)
    return [[(aspect.term, aspect.polarity) for aspect in aspects] for aspects in results]


BOTH = [[("battery life", "negative")], [("strap", "positive")]]


@pytest.mark.parametrize(
    "design",
    [Design(fusion="add"), Design(fusion="cnn"), Design(**GENERATED), Design("crf", **GENERATED)],
)
def test_a_design_learns_what_each_domain_wants_and_loads_again(recipe, design, tmp_path):
    epochs = 30 if design.head == "crf" else recipe.epochs  # with fewer, the seed decides
    train(replace(recipe, design=design, alternate=True, epochs=epochs))
    assert found(recipe, "general") == BOTH
    assert found(recipe, ["silent", "general"]) == [[], BOTH[1]]
    assert not (tmp_path / "model" / GRAPH).exists()


@pytest.mark.parametrize("head", ["cascade", "softmax"])
def test_word_vectors_and_a_bilstm_learn_without_domains(recipe, head, tmp_path):
    design = Design(head, domains="none", lstm_layers=2, lstm_units=16)
    vectors = write_vectors(tmp_path / "vectors.txt")
    sets = [replace(recipe.train[0], repeat=2)]
    train(replace(recipe, train=sets, encoder=None, vectors=vectors, design=design))
    assert found(recipe, "general") == BOTH


def test_vectors_may_have_a_header_and_a_broken_line_is_named(tmp_path):
    path = tmp_path / "vectors.txt"
    write_vectors(path, "14 24\n")
    assert read_vectors(path).tokenizer.encode("Great zebra").tokens == ["great", "[UNK]"]
    path.write_text("a 1 2 3\nb 1 2\n")
    with pytest.raises(EarfulError, match="line 2"):
        read_vectors(path)


def test_domains_take_turns_and_carry_their_weights(recipe, tmp_path):
    recipe = replace(recipe, epochs=1, alternate=True, domain_weights={"silent": 0.5})
    examples = Examples(recipe, read_datasets(recipe, tmp_path), *starting_point(recipe)[1:])
    turns = [
        {*zip(examples.batch(rows)[0].domain, examples.weights[rows], strict=True)}
        for rows in examples.schedule()
    ]
    assert turns == [{(0, 1.0)}, {(1, 0.5)}] * 10


@given(st.integers(0, 10_000), st.lists(st.integers(1, 4), min_size=1, max_size=3))
def test_the_crf_agrees_with_trying_every_sequence(seed, lengths):
    torch.manual_seed(seed)
    emissions = torch.randn(len(lengths), max(lengths), 3).double()
    transitions = torch.randn(len(lengths), 3, 3).double()
    chain = emissions, transitions, torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    best = crf.viterbi(*chain)
    likelihood, marginals = crf.log_likelihood(*chain, best).exp(), crf.marginals(*chain)
    for row, length in enumerate(lengths):
        emitted, moved = emissions[row].tolist(), transitions[row].tolist()
        paths = np.array(list(product(range(3), repeat=length)))
        chances = np.exp(
            [
                sum(emitted[at][tag] for at, tag in enumerate(path))
                + sum(moved[one][other] for one, other in pairwise(path))
                for path in paths
            ]
        )
        chances /= chances.sum()
        assert best[row, :length].tolist() == paths[chances.argmax()].tolist()
        assert likelihood[row].item() == pytest.approx(chances.max())
        expected = np.einsum("p,pct->ct", chances, np.eye(3)[paths])
        assert marginals[row, :length].numpy() == pytest.approx(expected)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 4), st.integers(0, 2)), max_size=5))
def test_spans_survive_being_tags(spans):
    opens, last, polarity = torch.zeros(3, 1, 32, dtype=torch.int64)
    at = 0
    for gap, size, kind in spans:
        at += gap
        opens[0, at], last[0, at], polarity[0, at] = 1, at + size - 1, kind
        at += size
    opens = opens.bool()
    tags = tags_of(opens, last, polarity)
    again, ends = spans_of(tags)
    assert again.equal(opens) and ends[opens].equal(last[opens])
    assert (tags % KINDS)[opens].equal(polarity[opens])


def test_ill_formed_tags_are_no_span():
    begin, inside, end = BEGIN * KINDS, INSIDE * KINDS, END * KINDS
    tags = [[begin, end + 1, OUTSIDE], [begin, inside, OUTSIDE], [inside, end, begin]]
    assert not spans_of(torch.tensor(tags))[0].any()


def test_the_bilstm_is_torchs_own_with_generated_weights_whatever_the_padding():
    torch.manual_seed(0)
    ours, theirs = BiLSTM(5, 4, 1, 8).eval(), torch.nn.LSTM(5, 4, bidirectional=True)
    embedding, inputs = torch.randn(8), torch.randn(1, 6, 5)
    bases = [*ours.onward[0].bases, *ours.back[0].bases]
    for weight, basis in zip(theirs.parameters(), bases, strict=True):
        weight.data = torch.tensordot(embedding, basis, 1)
    read = ours(inputs, torch.arange(6)[None] < 4, embedding)
    assert torch.allclose(read[0, :4], theirs(inputs[0, :4])[0], atol=1e-5)
