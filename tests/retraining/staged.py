"""earful with a training that takes no time, and that stands still at the stage in STAGE.

Run as `python -m tests.retraining.staged COMMAND`. With no command it is the subprocess.
"""

import os
import sys
import threading
from pathlib import Path

from earful.learning import candidate
from tests.retraining.common import variant


def reach(stage):
    if os.getenv("STAGE") == stage:
        Path("reaching").write_text(str(os.getpid()))
        Path("reaching").rename("reached")
        threading.Event().wait()


def after(module, name, stage):
    real = getattr(module, name)

    def staged(*arguments):
        result = real(*arguments)
        reach(stage)
        return result

    setattr(module, name, staged)


def train(job):
    if os.getenv("STAGE") == "failing":
        raise RuntimeError("no room on the device")
    reach("training")
    variant(Path(job.folder, candidate.CANDIDATE), "candidate")


def run():
    if not sys.argv[1:]:
        candidate.train = train
        after(candidate, "examine", "judging")
        return candidate.main()

    from earful.cli.main import main
    from earful.learning import registry, retraining, supervise

    supervise.MODULE, supervise.NICENESS = __spec__.name, 0
    after(registry, "unpack", "unpacking")
    after(registry, "add", "storing")
    after(retraining, "_conclude", "committing")
    after(supervise, "clear_leftovers", "finished")
    return main()


if __name__ == "__main__":
    run()
