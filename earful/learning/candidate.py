"""The subprocess that trains a candidate and puts it to the gate. It never sees the database.

It reads its job from standard input, and ends when that closes, so it cannot outlive its parent.
Lines on standard output are for the parent's log. The last on standard error says why it failed.
"""

import logging
import os
import sys
import threading
from itertools import filterfalse
from pathlib import Path

import msgspec
from msgspec import Struct

from earful.errors import EarfulError
from earful.ingest.sample import SAMPLE
from earful.learning.drift import measure_drift
from earful.learning.gate import GENERAL_CHECK, Judgement, Trial, decide, is_held_out, too_few
from earful.model.analyzer import Analyzer
from earful.model.labels import read_labels, read_texts
from earful.model.noise import Findings
from earful.types import DEFAULT_DOMAIN, Aspect, Device, Label

log = logging.getLogger("earful.retraining")

# In the run's folder.
BASE, LIVE, CANDIDATE, JUDGEMENT = "base", "live", "candidate", "judgement.json"
# Of a source's training labels, this many are enough to tell whether they are noise.
MOST_UNSEEN = 1000
# At this threshold a model gives its view of spans that it would never report.
FAINT = 0.001


class SplitLabels(Struct):
    domain: str
    training: list[Label]
    held_out: list[Label]


class CandidateJob(Struct):
    folder: str
    sources: dict[str, SplitLabels]
    anchors: list[str]
    device: Device

    @property
    def too_few(self) -> str | None:
        return too_few([label for source in self.sources.values() for label in source.held_out])


def train(job: CandidateJob) -> None:
    from earful.model.training.adapt import SourceLabels, adapt

    sources = {
        name: SourceLabels(source.domain, source.training)
        for name, source in job.sources.items()
        if source.training
    }
    # The demo's opinions stand in for other kinds of text than the user's own.
    anchors = [*job.anchors, *filterfalse(is_held_out, read_texts(SAMPLE))]
    adapt(Path(job.folder, BASE), sources, anchors, Path(job.folder, CANDIDATE), job.device)


def examine(job: CandidateJob) -> Judgement:
    """Reads with the exported files, as a worker would."""
    log.info("Comparing the candidate with the live model.")
    base, live, candidate = (Analyzer(Path(job.folder, n), "cpu") for n in (BASE, LIVE, CANDIDATE))

    def read(model: Analyzer, labels: list[Label], source: str | None) -> list[list[Aspect]]:
        domain = job.sources[source].domain if source else DEFAULT_DOMAIN
        return model.analyze([label.text for label in labels], domain, source=source)

    def trial(labels: list[Label], source: str | None) -> Trial:
        return Trial(labels, read(live, labels, source), read(candidate, labels, source))

    trials = {name: trial(s.held_out, name) for name, s in job.sources.items() if s.held_out}
    base.config.threshold = FAINT
    some = {name: source.training[:MOST_UNSEEN] for name, source in job.sources.items()}
    unseen = {name: Findings(labels, read(base, labels, name)) for name, labels in some.items()}
    general = read_labels(GENERAL_CHECK)
    judgement = decide(trials, trial(general, None), unseen)
    if judgement.passed and (reason := _drift(job, candidate, general)):
        return Judgement(False, reason, judgement.scores)
    return judgement


def _drift(job: CandidateJob, candidate: Analyzer, general: list[Label]) -> str | None:
    """Measured from the bundled model, so that small drifts cannot add up over many runs."""
    if not candidate.config.space:
        return None  # the bundled model will give its points
    texts = [(label.text, DEFAULT_DOMAIN, "") for label in general]
    for name, source in job.sources.items():
        texts += [(label.text, source.domain, name) for label in source.held_out[:MOST_UNSEEN]]
    words, domains, sources = zip(*texts, strict=True)
    bundled = Analyzer(None, "cpu")
    built_in = [name if name in bundled.domains else DEFAULT_DOMAIN for name in domains]
    drift = measure_drift(bundled.read(words, built_in), candidate.read(words, domains, sources))
    log.info("The candidate keeps %.0f%% of points and %.0f%% of their themes.", *drift)
    return drift.problem


def _die_with_parent() -> None:
    os.read(0, 1)  # not sys.stdin, whose lock would be in the way at exit
    os._exit(1)


def main() -> None:
    job = msgspec.json.decode(sys.stdin.buffer.readline(), type=CandidateJob)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    logging.getLogger("earful").addHandler(logging.StreamHandler(sys.stdout))
    logging.getLogger("earful").setLevel(logging.INFO)
    try:
        train(job)
        if not job.too_few:
            Path(job.folder, JUDGEMENT).write_bytes(msgspec.json.encode(examine(job)))
    except (EarfulError, OSError) as error:
        sys.exit(f"\n{error}")


if __name__ == "__main__":
    main()
