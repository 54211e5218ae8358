import threading
from contextlib import contextmanager

from earful.errors import EarfulError
from earful.workers.jobs import Job, run_jobs
from tests.support.machine import wait_for


@contextmanager
def schedulers(engine, jobs, count):
    stop = threading.Event()
    threads = [threading.Thread(target=run_jobs, args=[engine, jobs, stop]) for _ in range(count)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def test_one_scheduler_at_a_time_runs_a_job_and_it_holds_up_no_other(engine):
    slow, quick = [], []
    jobs = [
        Job("be slow", lambda stop: (slow.append(1), stop.wait()), 0.05),
        Job("be quick", quick.append, 0.05),
    ]
    with schedulers(engine, jobs, 3):
        wait_for(lambda: slow and len(quick) >= 8)
        assert slow == [1]


def test_a_job_that_fails_is_tried_again_and_logged_once(engine, caplog):
    tries = []

    def fail(stop):
        tries.append(1)
        raise EarfulError("No room.")

    with schedulers(engine, [Job("tidy up", fail, 0.02)], 1):
        wait_for(lambda: len(tries) >= 3)
    assert caplog.messages == ["Cannot tidy up: No room."]
