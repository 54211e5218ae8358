"""How first-release/ was written. Everything in it is invented.

It runs only on the first release: python write_fixture.py FOLDER, with a checkout of commit
88d83e3 as PYTHONPATH and FOLDER holding earful.toml.
"""

import json
import os
import socket
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from click.testing import CliRunner
from earful.storage.labels import save_labels
from earful.storage.models import drop_files
from earful.workers.registry import bundled_version

from earful.broker.inbox import Inbox
from earful.broker.messages import encode
from earful.cli.main import earful
from earful.config import read_settings
from earful.storage import alerts
from earful.storage.database import open_database
from earful.storage.state import read_state
from earful.types import Aspect, Comment, Deletion, Label
from earful.workers.score import Worker, drain_inbox
from tests.retraining.common import TINY, reviews
from tests.support.database import rows

START = datetime(2026, 3, 1, 22, 30, tzinfo=UTC)
VIEWS = ("comments", "aspects", "hourly", "daily")


def command(*words):
    return CliRunner().invoke(earful, words, catch_exceptions=False).stdout


def comment(id, text, **fields):
    return Comment("shop", str(id), text, START + timedelta(hours=id), **fields)


def views(engine):
    found = "SELECT to_jsonb(row) FROM reporting.{} AS row ORDER BY 1".format
    return {view: [row for (row,) in rows(engine, found(view))] for view in VIEWS}


def main(engine, settings):
    inbox = Inbox(engine)

    def send(*records):
        inbox.publish(records, "live")
        drain_inbox(inbox, Worker(engine, settings))

    command("models", "import", str(TINY))
    command("models", "activate", json.loads((TINY / "config.json").read_text())["version"])
    send(
        comment(1, "the screen is great .", rating=5, subject="watch", tags={"plan": "pro"}),
        comment(2, "the strap is awful .", author="stays", url="https://shop.example/2"),
        comment(3, "the battery life is awful .", author="leaves"),
        comment(4, "the price is great ."),
        comment(5, "the screen is awful ."),
        comment(6, "the price is awful ."),
        comment(7, "Der Bildschirm ist wirklich schön, aber der Akku hält leider nicht lange."),
        comment(8, "the battery life is great .", author="stays"),
        comment(9, "the clasp is fine"),
        comment(10, "x" * 10, url="x" * 5000),
    )
    send(comment(4, "the price is awful . now", revised_at=START + timedelta(days=1)))
    send(Deletion("shop", True, "5"), Deletion("shop", True, author="leaves"))
    clasp = Label("the clasp is fine", [Aspect(4, 9, "clasp", "neutral")])
    save_labels(engine, "shop", [clasp, *reviews(200)])
    command("topics", "merge", "strap", "clasp", "--into", "band")
    command("topics", "ignore", "battery life")
    print(command("retrain"))
    send(comment(11, "the camera is great ."))
    with engine.begin() as connection:
        for topic in ("price", "band"):
            found = alerts.Incident("burst", topic, "shop", 1, 12, 1.5, START, START)
            alerts.begin(connection, found, ["destination"])
        alerts.end(connection, 1, START + timedelta(hours=2), ["destination"])
        drop_files(connection, bundled_version())  # the database keeps a copy, which is large
        state = read_state(connection)

    inbox.publish(
        [comment(12, "the camera is awful ."), comment(5, "the screen is great .")], "live"
    )
    inbox.publish([comment(13, "the strap is great .", author="leaves")], "bulk")
    on_kafka = [comment(14, "the screen is awful .", author="stays"), Deletion("shop", True, "6")]
    Path("kafka-message.json").write_bytes(*encode(on_kafka, state))
    command("database", "backup", "database.dump")

    expected = {"before": views(engine), "alerts": rows(engine, "SELECT * FROM earful.alerts")}
    expected["models"] = json.loads(command("models", "list", "--format", "json"))
    expected["labels"] = command("labels", "export", "--source", "shop").splitlines()
    send(*on_kafka)
    expected["after"] = views(engine)
    Path("expected.json").write_bytes(msgspec.json.encode(expected))


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    socket.gethostname = lambda: "example"
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"EARFUL_HOME": home, "PGTZ": "UTC"}
        with open_database(read_settings()) as engine:
            main(engine, read_settings())
