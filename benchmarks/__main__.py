"""Measures the figures of docs/benchmarks.md, and prints each beside its floor."""

import argparse
import sys
import time

from benchmarks.speed import (
    gpu,
    interfaces,
    latency,
    library,
    peers,
    sizing,
    starts,
    writing,
    yardsticks,
)
from benchmarks.speed.bench import Bench
from tests.support.machine import DATA

PARTS = {
    "library": library.measure,
    "interfaces": interfaces.measure,
    "latency": latency.measure,
    "sizing": sizing.measure,
    "plain": yardsticks.measure_plain,
    "yardsticks": yardsticks.measure,
    "idle": starts.measure_idle,
    "starts": starts.measure,
    "writing": writing.measure,
    "gpu": gpu.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Default: all of {', '.join(PARTS)}.")
    parser.add_argument("--model", help="A model folder, instead of the bundled model.")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="Tiny sizes, only to try it.")
    mode.add_argument("--prepare", action="store_true", help="Only fill the cache folder.")
    chosen = parser.parse_args()
    if unknown := set(chosen.parts) - PARTS.keys():
        parser.error(f"there is no part called {unknown.pop()}")
    if not (DATA / "general").is_dir():
        parser.error("set TEST_DATA to the folder with the public data sets")
    bench = Bench(chosen.quick, chosen.model)
    if chosen.prepare:
        peers.prepare()
        writing.large(bench)
        return
    for name in chosen.parts or PARTS:
        start = time.monotonic()
        with bench.surviving(name):
            PARTS[name](bench)
        print(f"({name} took {time.monotonic() - start:.0f} s)", file=sys.stderr)
    for title, names in (("Missed", bench.missed), ("Failed", bench.failed)):
        print(f"{title}: {'; '.join(names) or 'none'}.")
    sys.exit(bool(bench.missed or bench.failed))


if __name__ == "__main__":
    main()
