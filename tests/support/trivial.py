"""earful with a trivial model, which reads "+screen -battery" as two aspects.

Run as `python -m tests.support.trivial COMMAND`, to test or time the pipeline alone.
"""

import os
from types import SimpleNamespace

from earful.cli.main import main
from earful.learning import registry
from earful.types import Analysis
from tests.support.database import read_marks


class TrivialAnalyzer:
    version, device = "marks", "cpu"
    config = SimpleNamespace(domain_index=len, space=None)

    def __init__(self, *_):
        pass

    def read(self, texts, domains, source):
        with_points = not os.getenv("TRIVIAL_NO_POINTS")
        readings = read_marks(zip(domains, texts, strict=True), with_points)
        return [Analysis(reading.aspects, reading.points) for reading in readings]


def run():
    registry.Analyzer = TrivialAnalyzer
    main()


if __name__ == "__main__":
    run()
