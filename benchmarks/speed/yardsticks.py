"""The model beside other systems, what int8 costs, and the share of the machine's peak."""

import subprocess
import tempfile
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import numpy as np

import earful
from benchmarks.accuracy import f1
from benchmarks.speed.bench import Bench, seconds, texts
from benchmarks.speed.peers import Peers, prepare
from earful.model.analyzer import Analyzer
from earful.model.cores import usable_cores
from earful.model.folder import BUNDLED
from earful.model.labels import read_labels
from earful.model.metrics import score_predictions
from earful.types import Aspect, Label
from tests.support.machine import DATA

# Each system's name, texts in a round, floor and goal.
PEERS = {
    "plain": ("plain bert-base", 160, 50, 120),
    "tuned": ("tuned bert-base (int8)", 1000, 3, 8),
    "setfit": ("SetFit's ABSA on MiniLM-L6", 200, 20, 50),
}
# Twelve multiplications that wait for no memory and for no other, of 64 bytes each.
PEAK = r"""
#include <stdio.h>
#include <time.h>
int main(void) {
    clock_t start = clock();
    for (long i = 0; i < 100000000; i++)
        __asm__ volatile(".irp r,0,1,2,3,4,5,6,7,8,9,10,11\n"
                         "vpdpbusd %%zmm30, %%zmm31, %%zmm\\r\n.endr" :::);
    printf("%f", 1e8 * 12 * 64 * CLOCKS_PER_SEC / (clock() - start));
}
"""


def _setfit_f1(peers: Peers, labels: list[Label]) -> float:
    """It gives terms without offsets, so a term counts wherever the labels have it."""

    def placed(label: Label, found: list[dict[str, Any]]) -> list[Aspect]:
        left, aspects = list(label.aspects), []
        for item in found:
            gold = next((aspect for aspect in left if aspect.term == item["span"]), None)
            if gold:
                left.remove(gold)
            start, end = (gold.start, gold.end) if gold else (0, 0)
            aspects.append(Aspect(start, end, item["span"], item["polarity"]))
        return aspects

    _, found = peers.ask("setfit", [label.text for label in labels])
    return score_predictions(labels, list(map(placed, labels, found))).f1


def _rates(bench: Bench, peers: Peers, names: list[str]) -> dict[str, list[float]]:
    """Texts a second in each of three rounds, which the systems take in turns."""
    analyzer, shrink = bench.analyzer, bench.size(1, 10)
    rates: dict[str, list[float]] = {name: [] for name in ("earful", *names)}
    for name in names:
        peers.ask(name, texts(8))
    for turn in range(bench.size(3, 1)):
        batch = texts(3000 // shrink)
        rates["earful"].append(len(batch) / seconds(lambda b=batch: analyzer.read(b)))
        for name in names:
            count = PEERS[name][1]
            some = batch[turn * count :][: count // shrink]
            rates[name].append(len(some) / peers.ask(name, some)[0])
    return rates


def measure_plain(bench: Bench) -> None:
    with Peers() as peers:
        ours, theirs = map(median, _rates(bench, peers, ["plain"]).values())
    print(f"earful {ours:,.0f} texts/s, plain bert-base {theirs:.1f}: {ours / theirs:.1f}×")


def _compare(bench: Bench) -> float:
    analyzer = bench.analyzer
    labels = read_labels(DATA / "general/test.jsonl")[: bench.size(1500, 30)]
    prepare()
    with Peers() as peers:
        rates = _rates(bench, peers, list(PEERS))
        scores = {"setfit": f"{_setfit_f1(peers, labels):.1f}"}
    ours = median(rates["earful"])
    bench.table("yardsticks", "", "texts/s", "F1", "earful against it", "floor", "goal")
    bench.row("**earful**", f"**{ours:,.0f}**", f"**{f1(analyzer, labels):.1f}**", "", "", "")
    for name, (title, _, floor, goal) in PEERS.items():
        theirs = median(rates[name])
        verdict = bench.judge(f"Against {title}", ours >= floor * theirs, f"{floor}×")
        score, times = scores.get(name, "has none"), f"{ours / theirs:.1f}×"
        bench.row(title, f"{theirs:,.1f}", score, times, verdict, f"{goal}×")
    return ours


def _peak() -> float | None:
    """Int8 multiply-adds a second on one core, where there is a C compiler and AVX-512 VNNI."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "peak")
        try:
            compiling = ["cc", "-O2", "-x", "c", "-o", program, "-"]
            subprocess.run(compiling, input=PEAK.encode(), check=True)
            return max(float(subprocess.check_output([program])) for _ in range(3))
        except (OSError, subprocess.CalledProcessError):
            return None


def _multiply_adds(analyzer: Analyzer) -> float:
    """For a text, in the encoder's int8 layers alone and without padding."""
    batch, shape = texts(3000), analyzer.config.encoder
    tokens = analyzer.tokenize(batch, np.zeros(len(batch), int)).lengths.sum() / len(batch)
    layer = shape["hidden_size"] * (4 * shape["hidden_size"] + 2 * shape["intermediate_size"])
    return tokens * shape["num_hidden_layers"] * layer


def _in_float(bench: Bench, labels: list[Label]) -> float:
    import torch

    from earful.model.runtimes import torch as runtime_torch

    with tempfile.TemporaryDirectory() as folder:
        for path in Path(bench.model or BUNDLED).iterdir():
            if path.suffix != ".onnx":
                Path(folder, path.name).symlink_to(path.resolve())
        with patch.object(
            runtime_torch, "autocast", lambda _: torch.autocast("cpu", enabled=False)
        ):
            return f1(earful.load(folder, "cpu"), labels)


def measure(bench: Bench) -> None:
    reached = _compare(bench) * _multiply_adds(bench.analyzer)
    bench.floors("int8")
    labels = read_labels(DATA / "general/dev.jsonl")[: bench.size(1000, 50)]
    exact, int8 = _in_float(bench, labels), f1(bench.analyzer, labels)
    what = f"F1 that the int8 graph costs on `general` dev ({exact:.2f} to {int8:.2f})"
    bench.at_most(what, exact - int8, 0.5, "{:.2f}")
    if peak := _peak():
        peak *= usable_cores()
        what = f"Share of the int8 peak ({reached / 1e9:.0f} of {peak / 1e9:.0f} G multiply-adds/s)"
        bench.row(what, f"{reached / peak:.0%}", "")
