"""Calls from Python: small ones, long texts, and the work around the network."""

import time
from collections.abc import Callable

import numpy as np

import earful
from benchmarks.speed.bench import Bench, seconds, texts
from benchmarks.speed.no_network import without_network
from earful.model.folder import BUNDLED
from earful.model.tokens import read_tokenizer
from earful.types import MAX_TEXT

KINDS: dict[str, Callable[[str], str]] = {
    "of prose": lambda text: text + " ",
    "without a sentence break": lambda text: text.translate(dict.fromkeys(b".!?\n")) + " ",
    "without spaces": lambda text: "".join(text.split()),
    "of emoji": lambda text: "".join(chr(0x1F600 + ord(letter) % 64) for letter in text),
    "of emoji, with a letter now and then": lambda text: "a " + "😍 " * (len(text) // 2),
}


def _cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _long_texts(bench: Bench) -> None:
    analyzer, size = bench.analyzer, bench.size(MAX_TEXT, 10_000)

    def a_character(batch: list[str]) -> float:
        return _cpu_seconds(lambda: analyzer.analyze(batch)) / sum(map(len, batch))

    usual = a_character(texts(size // 100))
    header = f"a comment of {size:,} characters", "against short ones of its kind", "floor"
    bench.table("long", *header, "against ordinary short ones")
    for kind, change in KINDS.items():
        parts = list(map(change, texts(size // 50)))
        cost = a_character(["".join(parts)[:size]])
        times = cost / a_character(parts[: size // 100])
        verdict = bench.judge(f"A long comment {kind}", times <= 2, "at most 2×")
        bench.row(kind, f"{times:.2f}×", verdict, f"{cost / usual:.2f}×")


def _around_the_network(bench: Bench) -> None:
    with without_network():
        analyzer = earful.load(bench.model)
    batch, tokenizer = texts(bench.size(100_000, 5000)), read_tokenizer(BUNDLED)
    parts = [batch[low : low + 5000] for low in range(0, len(batch), 5000)]
    all_of_it = _cpu_seconds(lambda: analyzer.analyze(batch))
    # Tokenising runs on all cores and outside Python's lock. The rest takes turns.
    splitting = sum(_cpu_seconds(lambda part=part: tokenizer.encode_batch(part)) for part in parts)
    each = 1e6 / len(batch)
    bench.row("CPU time for a comment, all but the network", f"{all_of_it * each:.0f} µs", "")
    bench.row("Of that, tokenising, which spreads over all cores", f"{splitting * each:.0f} µs", "")


def measure(bench: Bench) -> None:
    analyzer = bench.analyzer
    bench.floors("library")
    times = [seconds(lambda t=t: analyzer.analyze([t])) for t in texts(bench.size(1000, 50))]
    middle, slow = 1000 * np.percentile(times, [50, 99])
    bench.at_most("One text, the median", middle, 10, "{:.1f} ms")
    bench.row("One text, the 99th percentile", f"{slow:.1f} ms", "")
    batch = texts(bench.size(3000, 96))
    calls = [batch[low : low + 32] for low in range(0, len(batch), 32)]
    rate = len(batch) / seconds(lambda: list(map(analyzer.analyze, calls)))
    bench.row("32 texts a call", f"{rate:,.0f}/s", "")
    _around_the_network(bench)
    _long_texts(bench)
