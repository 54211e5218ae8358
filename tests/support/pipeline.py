"""A broker and workers in this process."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from earful.workers.score import Worker
from earful.workers.scoring_roles import scoring_roles
from tests.support.database import rows
from tests.support.machine import wait_for
from tests.support.trivial import TrivialAnalyzer


class Pipeline:
    def __init__(self, engine, settings, publisher):
        self.engine, self.settings, self.publisher = engine, settings, publisher

    @contextmanager
    def worker(self, before=lambda messages: None, analyzer=None):
        """Runs a worker that calls `before` ahead of each batch."""
        worker = Worker(self.engine, self.settings, analyzer or TrivialAnalyzer())
        stop = threading.Event()
        process = worker.process
        worker.process = lambda messages, *rest: (before(messages), process(messages, *rest))
        roles = scoring_roles(self.engine, self.settings, self.publisher, worker)
        self.problem = roles[0].problem
        with ThreadPoolExecutor(len(roles)) as pool:
            running = [pool.submit(role, stop) for role in roles]
            try:
                yield running
            finally:
                stop.set()

    def stored(self):
        return dict(rows(self.engine, "SELECT id, text FROM reporting.comments"))

    def wait_until_empty(self):
        wait_for(lambda: self.publisher.backlog() == 0)
