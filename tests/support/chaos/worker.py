"""A chaos run's worker: the trivial model, slowed so that a fault finds a batch in hand."""

import os
import time

from earful.workers.auditor import AUDIT_SECONDS
from earful.workers.score import Worker
from tests.support import trivial

SECONDS_PER_BYTE = 5e-6
process = Worker.process


def slowly(self, messages, also=None):
    if also and os.getenv("ACKNOWLEDGE_FIRST"):  # the fault that a chaos run must catch
        with self._engine.begin() as connection:
            also(connection)
        # Receipts alone lose nothing, since the next owner starts from the audited position.
        time.sleep(3 * AUDIT_SECONDS)
    time.sleep(SECONDS_PER_BYTE * sum(len(message.payload) for message in messages))
    process(self, messages, also)


if __name__ == "__main__":
    Worker.process = slowly
    trivial.run()
