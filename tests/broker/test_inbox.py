import signal
import subprocess
import sys
import time

import pytest

from earful.broker import inbox as module
from earful.broker.inbox import Inbox
from earful.config import Settings
from earful.types import Comment
from earful.workers.score import Worker, drain_inbox
from tests.support.database import rows
from tests.support.trivial import TrivialAnalyzer

FREEZE_WITH_A_BATCH = """
import os, signal, sys
from sqlalchemy import create_engine
from earful.broker import inbox
inbox.FROZEN_SECONDS = float(sys.argv[2])
def freeze(_):
    print("taken", flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
inbox.Inbox(create_engine(sys.argv[1])).deliver(freeze)
"""


@pytest.fixture
def freeze(engine):
    """Has another process take what the inbox holds, and freeze."""
    started = []

    def start(seconds):
        command = [sys.executable, "-c", FREEZE_WITH_A_BATCH, str(engine.url), str(seconds)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE))
        assert started[-1].stdout.readline() == b"taken\n"

    yield start
    for process in started:
        process.send_signal(signal.SIGKILL)
        process.communicate()


def test_a_frozen_process_holds_up_no_other_import_and_soon_loses_its_batch(engine, freeze):
    inbox, worker = Inbox(engine), Worker(engine, Settings(), TrivialAnalyzer())
    held = inbox.publish([Comment("first", "1", "+screen")], "bulk")
    freeze(3600)
    drain_inbox(inbox, worker, inbox.publish([Comment("second", "1", "+screen")], "bulk"))
    assert rows(engine, "SELECT source FROM reporting.comments") == [("second",)]

    freed = inbox.publish([Comment("third", "1", "+screen")], "bulk")
    freeze(0.5)
    drain_inbox(inbox, worker, freed)
    assert (inbox.holds(held), inbox.holds(freed)) == (True, False)


def test_a_batch_may_take_longer_than_the_limit_on_freezing(engine, monkeypatch):
    monkeypatch.setattr(module, "FROZEN_SECONDS", 0.5)
    inbox = Inbox(engine)
    inbox.publish([Comment("s", "1", "+screen")], "live")
    inbox.deliver(lambda _: time.sleep(1))
    assert inbox.backlog() == 0
