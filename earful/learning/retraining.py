"""One run of retraining: from the labels to a verdict, and perhaps a new live model."""

import logging
import shutil
import socket
import threading
from contextlib import suppress
from pathlib import Path

import msgspec
from sqlalchemy import Connection, text

from earful.config import Settings
from earful.errors import EarfulError, Stopped
from earful.learning import registry
from earful.learning.candidate import BASE, CANDIDATE, JUDGEMENT, LIVE, CandidateJob, SplitLabels
from earful.learning.gate import GENERAL_CHECK, Judgement, is_held_out, split
from earful.learning.supervise import Killed, run_job, work_folder
from earful.model.folder import read_config
from earful.model.labels import fingerprint, read_texts
from earful.storage.learning.labels import any_erased, read_labels
from earful.storage.learning.models import Model, live_version, lock_models, read_models
from earful.storage.learning.runs import (
    INTERRUPTED,
    Data,
    Run,
    SourceData,
    Verdict,
    finish_run,
    read_runs,
    sample_texts,
    start_run,
)
from earful.types import storable

log = logging.getLogger(__name__)

ANCHORS = 4000
LONGEST_ANCHOR = 2000


def base_of(connection: Connection, live: Model) -> Model:
    """Never an earlier run's result, whose errors and whose since erased labels would carry on."""
    base = read_models(connection)[live.base] if live.base else live
    return registry.find(connection, "bundled") if base.origin == "bundled" else base


def _anchors(connection: Connection) -> list[str]:
    """None that the gate reads, or will once it is labelled."""
    checked = set(map(fingerprint, read_texts(GENERAL_CHECK)))
    sample = sample_texts(connection, 2 * ANCHORS, LONGEST_ANCHOR)
    texts = {fingerprint(text): text for text in sample if not is_held_out(text)}
    return [text for mark, text in texts.items() if mark not in checked][:ANCHORS]


def retrain(
    session: Connection,
    settings: Settings,
    scheduled: bool = False,
    stop: threading.Event | None = None,
    copy_to: Path | None = None,
) -> Run:
    """`session` holds the run lock. With `copy_to`, a candidate is trained even on too few."""

    def look() -> None:
        if stop and stop.is_set():
            raise Stopped
        with session.begin():
            session.execute(text("SELECT"))  # fails once the lock is lost

    with work_folder(settings) as folder:
        with session.begin():
            registry.settle(session, settings)
        with session.begin():
            live = registry.find(session, "live")
            base = base_of(session, live)
            job, data = _job(session, settings, folder)
            host = socket.gethostname()
            number = start_run(session, scheduled, host, live.version, base.version, data)
        try:
            if not job.too_few or (copy_to and any(s.training for s in data.sources)):
                _lay_out(session, job, live, base)
                run_job(job, look)
                if copy_to:
                    shutil.copytree(folder / CANDIDATE, copy_to)
            with session.begin():
                _conclude(session, settings, number, job, live, base)
        except (EarfulError, OSError) as error:
            verdict: Verdict = "interrupted" if isinstance(error, Killed) else "failed"
            with session.begin():
                finish_run(session, number, verdict, storable(str(error)))
        except (Stopped, KeyboardInterrupt, SystemExit):
            with suppress(Exception), session.begin():
                finish_run(session, number, "interrupted", INTERRUPTED)
            raise
    with session.begin():
        return read_runs(session, 1)[0]


def _job(connection: Connection, settings: Settings, folder: Path) -> tuple[CandidateJob, Data]:
    sources = {
        name: SplitLabels(settings.domain(name), *split(labels))
        for name, labels in sorted(read_labels(connection).items())
    }
    job = CandidateJob(
        str(folder), sources, _anchors(connection) if sources else [], settings.device
    )
    counts = [SourceData(n, s.domain, len(s.training), len(s.held_out)) for n, s in sources.items()]
    return job, Data(counts, len(job.anchors))


def _lay_out(session: Connection, job: CandidateJob, live: Model, base: Model) -> None:
    with session.begin():
        registry.unpack(session, live, Path(job.folder, LIVE))
        registry.unpack(session, base, Path(job.folder, BASE))
    log.info(
        "Training on %s labels, from model %s. Another %s are held out.",
        f"{sum(len(source.training) for source in job.sources.values()):,}",
        base.version,
        f"{sum(len(source.held_out) for source in job.sources.values()):,}",
    )


def _overtaken(connection: Connection, job: CandidateJob, live: Model) -> str | None:
    """Why a candidate that passed must not go live after all."""
    if live_version(connection) != live.version:
        return "Another model went live meanwhile, so the comparison no longer holds."
    for name, source in job.sources.items():
        if any_erased(connection, name, (label.text for label in source.training)):
            return "A label that it learned from was erased meanwhile, so it is not kept."
    return None


def _conclude(
    connection: Connection,
    settings: Settings,
    number: int,
    job: CandidateJob,
    live: Model,
    base: Model,
) -> None:
    """One transaction stores the model, makes it live and records why, or none of it happens."""
    if job.too_few:
        finish_run(connection, number, "too few labels", job.too_few)
        return
    folder = Path(job.folder, CANDIDATE)
    found = msgspec.json.decode(Path(job.folder, JUDGEMENT).read_bytes(), type=Judgement)
    candidate = read_config(folder).version
    lock_models(connection)
    if found.passed and (reason := _overtaken(connection, job, live)):
        finish_run(connection, number, "interrupted", reason, candidate, found.scores)
        return
    if found.passed:
        registry.add(connection, folder, "retrained", base.version)
        registry.activate(connection, settings, candidate, "retraining")
    verdict: Verdict = "promoted" if found.passed else "refused"
    finish_run(connection, number, verdict, found.reason, candidate, found.scores)
