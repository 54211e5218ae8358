"""earful with a trivial model, which reads "+screen -battery" as two aspects.

Run as `python -m tests.support.trivial COMMAND`, to test or time the pipeline alone.
"""

from types import SimpleNamespace

from earful.cli.main import main
from earful.learning import registry
from tests.support.database import read_marks


class TrivialAnalyzer:
    version, device = "marks", "cpu"
    config = SimpleNamespace(domain_index=len)

    def __init__(self, *_):
        pass

    def score(self, texts, domains, source):
        return [reading.aspects for reading in read_marks(zip(domains, texts, strict=True))]


def run():
    registry.Analyzer = TrivialAnalyzer
    main()


if __name__ == "__main__":
    run()
