"""The burst rule on simulated months: how often it is wrong, and how soon it is right.

python -m benchmarks.alerts [FIRST_SEED] [MONTHS]

Counts are drawn per minute, and the rule is checked each minute. Its levels were chosen on seeds
below 100.
"""

import sys

import numpy as np

from earful.insights.alerts.bursts import HISTORY_DAYS
from tests.support.alert_simulation import RATES, delays, false_alerts


def main(first: int = 1000, months: int = 20) -> None:
    for name, rates in RATES.items():
        for history in (HISTORY_DAYS, 0):
            found = [false_alerts(seed, rates, history) for seed in range(first, first + months)]
            print(
                f"False alerts a month, {name}, after {history} days of history: "
                f"mean {np.mean(found):.2f}, most {max(found)}"
            )
    for exactly, words in ((True, "at that time"), (False, "on average")):
        for history in (HISTORY_DAYS, 14, 3):
            found = delays(first, 100 * months, exactly, history)
            print(
                f"Fivefold rise from 10 an hour {words}, after {history} days: caught within the "
                f"hour in {(found <= 60).mean():.1%}, median {np.median(found):.0f} minutes"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
