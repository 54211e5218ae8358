"""Everything around the training, which here hands back a ready model."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

from earful.cli.main import earful as program
from earful.learning import retraining
from earful.learning.gate import is_held_out
from earful.learning.live_model import LiveModel
from earful.learning.retraining import retrain
from earful.storage.learning.labels import save_labels
from earful.storage.learning.runs import read_runs, run_lock
from earful.storage.write.erasure import erase
from earful.types import Comment
from tests.retraining.common import TINY, reviews, variant
from tests.support.database import put, rows
from tests.support.machine import ROOT, wait_for


def run_once(engine, settings, **options):
    with wait_for_lock(engine) as session:
        return retrain(session, settings, **options)


def wait_for_lock(engine):
    """The server frees a killed process's lock a moment after its death."""
    wait_for(lambda: "running" not in verdicts(engine) and not rows(engine, LOCKS))
    return run_lock(engine)


LOCKS = """
    SELECT 1 FROM pg_locks JOIN pg_database ON pg_database.oid = database
    WHERE locktype = 'advisory' AND datname = current_database()
"""


def verdicts(engine):
    with engine.connect() as connection:
        return [run.verdict for run in read_runs(connection, 10)]


def leftovers(settings):
    return list(Path(settings.home, "retraining").glob("*/"))


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def start_until(earful, staged):
    """Starts `earful retrain`. Gives its process, and the id of the one that is at the stage."""

    def start(stage):
        earful.command = [sys.executable, "-m", "tests.retraining.staged"]
        earful.variables |= {"STAGE": stage, "PYTHONPATH": str(ROOT)}
        process, mark = earful.start("retrain"), earful.folder / "reached"
        wait_for(lambda: mark.exists() or process.poll() is not None)
        assert mark.exists(), process.communicate()
        return process, int(mark.read_text())

    return start


@pytest.mark.parametrize("stage", ["unpacking", "training", "judging", "storing", "committing"])
def test_kill_9_leaves_the_live_model_and_the_next_run_succeeds(
    stage, start_until, engine, settings
):
    process, at_stage = start_until(stage)
    assert verdicts(engine) == ["running"]
    process.kill()
    process.communicate()
    wait_for(lambda: has_ended(at_stage))
    wait_for(lambda: verdicts(engine) == ["interrupted"])
    model = LiveModel(engine, settings)
    assert (model.analyzer.version, model.problem) == ("deaf", None)
    assert rows(engine, "SELECT 1 FROM earful.model_files WHERE version = 'candidate'") == []
    assert leftovers(settings)

    assert run_once(engine, settings).verdict == "promoted"
    recorded = rows(engine, "SELECT verdict FROM earful.runs ORDER BY number")
    assert recorded == [("interrupted",), ("promoted",)]
    assert leftovers(settings) == []
    model.refresh()
    assert model.analyzer.version == "candidate"


def test_kill_9_after_the_verdict_leaves_the_new_model_whole(start_until, engine, settings):
    process, _ = start_until("finished")
    process.kill()
    process.communicate()
    assert LiveModel(engine, settings).analyzer.version == "candidate"
    # It starts from the same base again, and so cannot beat its own result.
    again = run_once(engine, settings)
    assert (again.verdict, again.base, again.live) == ("refused", "deaf", "candidate")


def test_erasing_clears_what_a_killed_run_left(settings):
    (folder := Path(settings.home, "retraining", "killed")).mkdir(parents=True)
    (folder / "labels.jsonl").write_text("someone's words")
    runner = CliRunner(
        env={"EARFUL_HOME": settings.home, "EARFUL_DATABASE_URL": settings.database_url}
    )
    runner.invoke(program, ["erase", "--source", "shop", "--yes"], catch_exceptions=False)
    assert leftovers(settings) == []


def test_one_run_at_a_time_and_kill_9_of_the_training_alone(start_until, earful, engine, settings):
    process, training = start_until("training")
    assert "Another run is under way" in earful.error("retrain")
    os.kill(training, signal.SIGKILL)
    assert "The training was killed" in process.communicate()[1].splitlines()[-1]
    assert process.returncode == 1
    assert verdicts(engine) == ["interrupted"]
    assert leftovers(settings) == []


def test_a_run_that_loses_its_lock_stops_training(staged, engine, settings, tmp_path, monkeypatch):
    monkeypatch.setenv("STAGE", "training")
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor() as pool:
        run = pool.submit(run_once, engine, settings)
        wait_for(lambda: Path("reached").exists() or run.done())
        rows(engine, LOCKS.replace("SELECT 1", "SELECT pg_terminate_backend(pid)"))
        assert run.exception()
    assert has_ended(int(Path("reached").read_text()))
    wait_for(lambda: verdicts(engine) == ["interrupted"])


def test_a_failure_is_recorded_in_a_line(staged, engine, settings, monkeypatch):
    monkeypatch.setenv("STAGE", "failing")
    run = run_once(engine, settings)
    assert run.verdict == "failed"
    assert run.reason == "The training failed: RuntimeError: no room on the device"


def test_a_choice_made_during_the_run_stands(
    staged, engine, settings, go_live, tmp_path, monkeypatch
):
    real, jobs = retraining.run_job, []

    def meanwhile(job, look):
        jobs.append(job)
        real(job, look)
        go_live(variant(tmp_path / "chosen", "chosen"))

    monkeypatch.setattr(retraining, "run_job", meanwhile)
    put(engine, *(Comment("news", str(n), f"Stored comment {n}") for n in range(50)))
    run = run_once(engine, settings, stop=threading.Event(), copy_to=tmp_path / "copy")
    assert run.verdict == "interrupted"
    assert LiveModel(engine, settings).analyzer.version == "chosen"
    assert (tmp_path / "copy/config.json").exists()

    # Nothing that is held out, or would be once labelled, reaches the training.
    (job,) = jobs
    seen = [*job.anchors, *(label.text for label in job.sources["shop"].training)]
    assert not any(map(is_held_out, seen))
    assert 30 < run.data.anchors == len(job.anchors) < 50
    assert [(s.source, s.training + s.held_out) for s in run.data.sources] == [("shop", 150)]


def test_a_label_erased_during_the_run_stops_its_candidate(staged, engine, settings, monkeypatch):
    real = retraining.run_job

    def meanwhile(job, look):
        real(job, look)
        put(engine, Comment("shop", "1", job.sources["shop"].training[0].text))
        with engine.begin() as connection:
            erase(connection, "shop", "1", None)

    monkeypatch.setattr(retraining, "run_job", meanwhile)
    run = run_once(engine, settings)
    assert (run.verdict, "erased" in run.reason) == ("interrupted", True)
    assert rows(engine, "SELECT 1 FROM earful.models WHERE version = 'candidate'") == []


def test_too_few_labels_is_a_result_and_costs_no_training(engine, settings, go_live, monkeypatch):
    monkeypatch.delattr(retraining, "run_job")
    go_live(TINY)
    assert run_once(engine, settings).verdict == "too few labels"
    save_labels(engine, "shop", reviews(40))
    run = run_once(engine, settings)
    assert run.verdict == "too few labels"
    assert f"has {run.data.sources[0].held_out}. Label about" in run.reason
