"""Learning curves: `earful retrain` on two sets that the bundled model has never seen.

TEST_DATA=data python -m benchmarks.learning [dev|test] [LABELS...]

Up to 2,000 of a set's training texts are imported as comments, and a random sample of them get
their labels. A fifth of those is held out for the gate, as always.
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from random import Random

import earful
from earful.model.labels import read_labels
from earful.model.metrics import score_predictions
from tests.support.cli import Earful
from tests.support.machine import DATA

SETS = ("twitter17", "oats_coursera")
COMMENTS = 2000


def f1s(model: Path | None, name: str, split: str) -> Iterator[float]:
    """On the set itself, and on the general set."""
    analyzer = earful.load(model, "cpu")
    for folder, source in (DATA / "extra" / name, name), (DATA / "general", None):
        labels = read_labels(folder / f"{split}.jsonl")
        found = analyzer.analyze([label.text for label in labels], source=source)
        yield score_predictions(labels, found).f1


def point(name: str, size: int, split: str, before: list[float]) -> list[str]:
    lines = (DATA / "extra" / name / "train.jsonl").read_text(encoding="utf-8").splitlines()
    Random(1).shuffle(lines)
    rows = list(map(json.loads, lines[:COMMENTS]))
    comments = [{"id": row["id"], "text": row["text"]} for row in rows]
    with tempfile.TemporaryDirectory() as folder, closing(Earful(Path(folder))) as user:
        user("import", user.write("comments.jsonl", comments), "--source", name)
        user("labels", "import", user.write("labels.jsonl", rows[:size]), "--source", name)
        start = time.perf_counter()
        run = user.json("retrain", "--candidate", "candidate")
        seconds = time.perf_counter() - start
        own, general = f1s(Path(folder, "candidate"), name, split)
    changes = f"{own:.1f} ({own - before[0]:+.1f})", f"{general - before[1]:+.1f}"
    return [name, f"{len(rows[:size]):,}", *changes, run["verdict"], f"{seconds:.0f} s"]


def main(split: str = "test", *sizes: str) -> None:
    print("| set | labels | its F1 | general F1 | gate | retraining |\n|---|---|---|---|---|---|")
    for name in SETS:
        before = list(f1s(None, name, split))
        print(f"| {name} | 0 | {before[0]:.1f} | | | |")
        for size in map(int, sizes or (100, 500, 2000)):
            print("|", " | ".join(point(name, size, split, before)), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
