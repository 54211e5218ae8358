"""A model's F1, and how it holds on text as it arrives.

TEST_DATA=data python -m benchmarks.accuracy [dev|test] [MODEL]
"""

import sys
from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

import earful
from earful.model.analyzer import Analyzer
from earful.model.labels import read_labels
from earful.model.metrics import judge, score_predictions
from earful.types import POLARITIES, Label
from tests.support.machine import DATA

BINS = 10


def f1(analyzer: Analyzer, labels: list[Label], domain: str = "general") -> float:
    return score_predictions(labels, analyzer.analyze([x.text for x in labels], domain)).f1


def recased(label: Label, change: Callable[[str], str]) -> Label:
    """Letters that would become two stay as they are, so that offsets hold."""
    return replace(label, text="".join(c if len(change(c)) > 1 else change(c) for c in label.text))


def joined(labels: list[Label]) -> Label:
    aspects, shift = [], 0
    for label in labels:
        aspects += [replace(a, start=a.start + shift, end=a.end + shift) for a in label.aspects]
        shift += len(label.text) + 1
    return Label(" ".join(label.text for label in labels), aspects)


def as_it_arrives(labels: list[Label]) -> dict[str, list[Label]]:
    return {
        "in lower case": [recased(label, str.lower) for label in labels],
        "in capitals": [recased(label, str.upper) for label in labels],
        "without the last full stop": [replace(x, text=x.text.removesuffix(".")) for x in labels],
        "joined five at a time": [joined(labels[at : at + 5]) for at in range(0, len(labels), 5)],
    }


def calibration_error(analyzer: Analyzer, labels: list[Label]) -> float:
    predictions = analyzer.analyze([label.text for label in labels])
    confidence = np.array([aspect.confidence for aspects in predictions for aspect in aspects])
    right = np.array([both for _, both in judge(labels, predictions)])
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def polarity_on_gold_spans(analyzer: Analyzer, labels: list[Label], domain: str) -> float:
    """Each span gets a copy of its text, in which no other token may end one."""
    pairs = [(label.text, aspect) for label in labels for aspect in label.aspects]
    rows = np.full(len(pairs), analyzer.config.row(domain))
    tokens = analyzer.tokenize([text for text, _ in pairs], rows)
    spans = [tokens.locate(at, aspect.start, aspect.end) for at, (_, aspect) in enumerate(pairs)]
    first, last = np.array(spans).T
    tokens.can_end = np.isin(np.arange(len(tokens.ids)), last)
    wanted = np.array([POLARITIES.index(aspect.polarity) for _, aspect in pairs])
    right = 0
    for read in analyzer.run(tokens):
        at_start = read.can_start & (read.token == first[read.text, None])
        right += (at_start & (read.outputs.polarity == wanted[read.text, None])).sum()
    return 100 * right / len(pairs)


def main(split: str = "test", model: str | None = None) -> None:
    analyzer = earful.load(model, "cpu")
    general = read_labels(DATA / "general" / f"{split}.jsonl")
    plain = f1(analyzer, general)
    print(f"{split}, model {analyzer.version}\ngeneral: {plain:.2f}")
    for name in "laptop14", "rest14", "rest15", "rest16":
        labels = read_labels(DATA / "benchmarks" / name / f"{split}.jsonl")
        print(f"{name}: {f1(analyzer, labels, name):.2f}")
    files = sorted((DATA / "products" / split).glob("*.labels.jsonl"))
    print(f"products, their mean: {np.mean([f1(analyzer, read_labels(x)) for x in files]):.2f}")
    for name, labels in as_it_arrives(general).items():
        print(f"general, {name}: {f1(analyzer, labels) - plain:+.2f}")
    print(f"general, expected calibration error: {calibration_error(analyzer, general):.3f}")
    mams = read_labels(DATA / "extra" / "mams" / f"{split}.jsonl")
    print(f"mams, polarity on gold spans: {polarity_on_gold_spans(analyzer, mams, 'mams'):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
