"""Sends comments through Kafka and workers while breaking everything, then checks the result.

python -m benchmarks.chaos [--short] [--acknowledge-first]
"""

import argparse
import sys

from tests.support.chaos.run import FULL, SHORT, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true")
    parser.add_argument(
        "--acknowledge-first", action="store_true", help="break earful, to see this fail"
    )
    given = parser.parse_args()
    found = run(*((20_000, SHORT) if given.short else (200_000, FULL)), given.acknowledge_first)
    print(found)
    sys.exit(any(found.values()))


if __name__ == "__main__":
    main()
