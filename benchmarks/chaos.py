"""Sends comments through Kafka and workers while breaking everything, then checks the result.

python -m benchmarks.chaos [--short] [--brokers N] [--seeds FIRST LAST] [--acknowledge-first]
"""

import argparse
import sys
import time
import traceback

from tests.support.chaos.run import FULL, SHORT, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true")
    parser.add_argument("--brokers", type=int, help="by default 3, or 1 with --short")
    parser.add_argument("--seeds", type=int, nargs=2, default=(1, 1), metavar=("FIRST", "LAST"))
    parser.add_argument(
        "--acknowledge-first", action="store_true", help="break earful, to see this fail"
    )
    given = parser.parse_args()
    comments, faults = (20_000, SHORT) if given.short else (200_000, FULL)
    brokers = given.brokers or (1 if given.short else 3)
    failed = []
    for seed in range(given.seeds[0], given.seeds[1] + 1):
        began = time.monotonic()
        try:
            found = run(comments, faults, seed, brokers, given.acknowledge_first)
        except Exception:
            traceback.print_exc()
            found = {"did not finish": 1}
        failed += [seed] if any(found.values()) else []
        print(f"Seed {seed}, {time.monotonic() - began:.0f} s: {found}", flush=True)
    print(f"Failed seeds: {failed or 'none'}.")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
