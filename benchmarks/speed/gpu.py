"""Checks and times the GPU path: results, speed, running out of memory, import and training."""

import gc
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import earful
from benchmarks.accuracy import f1
from benchmarks.speed.bench import Bench, seconds, texts
from benchmarks.speed.interfaces import time_import
from benchmarks.speed.services import new_comments
from earful.model.analyzer import Analyzer
from earful.model.folder import BUNDLED
from earful.model.labels import read_labels
from earful.model.tokens import Array, Inputs
from earful.types import Label
from tests.support.machine import DATA

DEVICE = "cuda"
EAGER_ROWS = 32


def _rate(analyzer: Analyzer, batch: list[str]) -> float:
    analyzer.analyze(batch)  # which records the graphs
    return len(batch) / seconds(lambda: analyzer.analyze(batch), 3)


def _eager(bench: Bench, rows: int) -> Analyzer:
    """The same network run as it is written, in half precision, on sorted batches."""
    import torch

    from earful.model.runtimes.cuda import InHalf
    from earful.model.runtimes.torch import TorchRuntime

    class Eager(TorchRuntime):
        def batches(self, lengths: Array) -> Iterator[Array]:
            yield from np.split(np.argsort(-lengths), range(rows, len(lengths), rows))

        @torch.inference_mode()
        def run(self, batch: Inputs) -> list[Array]:
            outputs = self._network(*(torch.from_numpy(field).to(DEVICE) for field in batch))
            return [output.cpu().numpy() for output in outputs]

    analyzer = earful.load(bench.model, "cpu")
    runtime = Eager(Path(bench.model or BUNDLED), analyzer.config, torch.device(DEVICE))
    runtime._network.encoder = InHalf(runtime._network.encoder)
    analyzer._runtime = runtime
    return analyzer


def _speed(bench: Bench, labels: list[Label], on_cpu: float) -> None:
    analyzer = earful.load(bench.model, DEVICE)
    runtime: Any = analyzer._runtime
    bench.at_most("F1's distance from the CPU's", abs(f1(analyzer, labels) - on_cpu), 0.5, "{:.2f}")
    batch = texts(bench.size(200_000, 200))
    bench.rates["gpu"] = rate = _rate(analyzer, batch)
    bench.at_least("`analyze` (the floor is for an H100)", rate, 40_000, "{:,.0f}/s")
    bench.at_least("CUDA graphs recorded", runtime.graphs, 1, "{}")
    times = rate / _rate(_eager(bench, EAGER_ROWS), batch[:20_000])
    bench.at_least(f"Against eager, {EAGER_ROWS} windows a batch", times, 3, "{:.1f}×")
    times = rate / _rate(_eager(bench, 512), batch[:50_000])
    bench.row("Against eager, 512 windows a batch", f"{times:.1f}×", "")


def _cramped(bench: Bench, labels: list[Label], on_cpu: float) -> None:
    import torch

    gc.collect()
    torch.cuda.empty_cache()
    analyzer = earful.load(bench.model, DEVICE)
    runtime: Any = analyzer._runtime
    analyzer.analyze(texts(300))  # each thread's first product takes memory for good
    room, before = torch.cuda.memory_reserved() + 64 * 2**20, runtime.batch_tokens
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    try:
        distance = abs(f1(analyzer, labels * 10) - on_cpu)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    bench.at_most("F1's distance, with 64 MB to spare", distance, 0.5, "{:.2f}")
    bench.at_most("Tokens in a batch after that", runtime.batch_tokens, before // 2, "{:,}")


def _training(bench: Bench, labels: list[Label], on_cpu: float) -> None:
    from earful.model.training.recipe import Recipe, TrainingSet
    from earful.model.training.run import train

    data = [TrainingSet(str(DATA / "general/train.jsonl"), limit=bench.size(2000, 32))]
    with tempfile.TemporaryDirectory() as folder:
        options = {"start": bench.model, "epochs": 1, "learning_rate": 2e-5, "device": DEVICE}
        train(Recipe(f"{folder}/model", data, **options))
        after = f1(earful.load(f"{folder}/model", "cpu"), labels)
    bench.at_least("F1 after a short training run there", after, on_cpu - 5, "{:.1f}")


def _importing(bench: Bench, *_: object) -> None:
    comments = new_comments(texts(bench.size(300_000, 100)))
    with bench.machine(EARFUL_DEVICE=DEVICE) as (commands, engine):
        rate = len(comments) / time_import(commands, engine, comments)
    bench.row("`import`, start included", f"{rate:,.0f}/s", "")


def measure(bench: Bench) -> None:
    import torch

    if not torch.cuda.is_available():
        print("\nThere is no CUDA GPU here, so nothing was measured on one.")
        return
    labels = read_labels(DATA / "general/dev.jsonl")[: bench.size(1000, 50)]
    on_cpu = f1(bench.analyzer, labels)
    bench.table("gpu", torch.cuda.get_device_name(), "measured", "floor")
    for check in (_speed, _cramped, _importing, _training):
        with bench.surviving(check.__name__.strip("_")):
            check(bench, labels, on_cpu)
