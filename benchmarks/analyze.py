"""`analyze` beside plain bert-base, in one run, on shuffled test texts.

TEST_DATA=data python -m benchmarks.analyze
"""

import statistics
import time
from collections.abc import Callable
from random import Random

import torch
from transformers import AutoModel, AutoTokenizer

import earful
from earful.model.labels import read_texts
from tests.support.machine import DATA

SETS = ("general", "benchmarks/laptop14", "benchmarks/rest14")
YARDSTICK = "google-bert/bert-base-uncased"
ROUNDS = 3


def rate(run: Callable[[list[str]], object], texts: list[str], per_call: int) -> float:
    start = time.perf_counter()
    for low in range(0, len(texts), per_call):
        run(texts[low : low + per_call])
    return len(texts) / (time.perf_counter() - start)


def main() -> None:
    texts = [text for name in SETS for text in read_texts(DATA / name / "test.jsonl")]
    Random(1).shuffle(texts)
    analyzer = earful.load(device="cpu")
    tokenizer, bert = AutoTokenizer.from_pretrained(YARDSTICK), AutoModel.from_pretrained(YARDSTICK)

    @torch.inference_mode()
    def plain_bert(batch: list[str]) -> object:
        """The encoder alone, in fp32, in order of arrival."""
        return bert(**tokenizer(batch, padding=True, return_tensors="pt"))

    long = [" ".join(texts[low : low + 20]) for low in range(0, 2000, 20)]
    runs = {
        "plain bert-base, 32 a call": (plain_bert, texts[:256], 32),
        "earful, 1 a call": (analyzer.analyze, texts[:1000], 1),
        "earful, 32 a call": (analyzer.analyze, texts, 32),
        "earful, 1,000 a call": (analyzer.analyze, texts, 1000),
        "earful, reviews of 20 texts each": (analyzer.analyze, long, 1000),
    }
    plain_bert(texts[:8])
    rounds = [{name: rate(*run) for name, run in runs.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median(round_[name] for round_ in rounds) for name in runs}
    for name, speed in medians.items():
        print(f"{name:<34}{speed:8,.1f} texts/s {speed / next(iter(medians.values())):6.1f}×")


if __name__ == "__main__":
    main()
