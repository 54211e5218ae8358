"""What the first release stored opens whole. Its own answers are in expected.json."""

import json
from pathlib import Path

import msgspec

from earful.broker.inbox import Inbox
from earful.broker.messages import Message
from earful.config import read_settings
from earful.ingest.registry import read_sources
from earful.storage.database import open_database
from earful.types import Comment, Deletion
from earful.workers.score import Worker, drain_inbox
from tests.support.database import assert_totals_equal_recount, rows

FIXTURE = Path(__file__).with_name("first-release")
EXPECTED = json.loads((FIXTURE / "expected.json").read_text())


def assert_views_hold(engine, expected):
    """Views may gain columns. A confidence may differ between processors, so it is rounded."""

    def comparable(found, columns):
        chosen = [{name: row[name] for name in columns} for row in found]
        rounded = [row | {"confidence": round(row.get("confidence", 0), 1)} for row in chosen]
        return sorted(rounded, key=lambda row: json.dumps(row, sort_keys=True))

    with engine.begin() as connection:
        connection.exec_driver_sql("SET LOCAL TimeZone = 'UTC'")
        for view, old in expected.items():
            new = connection.exec_driver_sql(f"SELECT to_jsonb(row) FROM reporting.{view} AS row")
            assert comparable(new.scalars(), old[0]) == comparable(old, old[0]), view
    assert_totals_equal_recount(engine)


def test_everything_is_there_after_the_upgrade(inline, database_url, tmp_path):
    (tmp_path / "earful.toml").write_bytes((FIXTURE / "earful.toml").read_bytes())
    settings = read_settings()
    settings.database_url, settings.home = database_url, str(tmp_path / "home")
    assert (settings.time_zone, settings.retrain_labels) == ("Europe/Paris", 80)
    assert settings.alerts.notify == ["json://127.0.0.1:9/alerts"]
    assert [source.name for source in read_sources(settings)] == ["blog"]

    def output(*words):
        done = inline(*words)
        assert done.exit_code == 0, done.output
        return done.stdout

    output("database", "restore", FIXTURE / "database.dump")
    with open_database(settings) as engine:
        assert_views_hold(engine, EXPECTED["before"])

        labels = map(json.loads, output("labels", "export", "--source", "shop").splitlines())
        assert {label["text"]: label["aspects"] for label in labels} == {
            label["text"]: label["aspects"] for label in map(json.loads, EXPECTED["labels"])
        }
        models = {m["version"]: m for m in json.loads(output("models", "list", "--format", "json"))}
        for old in EXPECTED["models"][:2]:  # the retrained one, and its base
            assert old.items() <= models[old["version"]].items()
        status = json.loads(output("status", "--format", "json"))
        assert (status["backlog"], status["rejects"]) == (2, 1)
        assert "7 comments were stored before earful had themes" in output("status")
        assert status["last_run"]["verdict"] == "promoted"
        columns = "id, kind, topic, source, hours, observed, expected, raised_at, seen_at, ended_at"
        alerts = rows(engine, f"SELECT {columns} FROM earful.alerts ORDER BY id")
        assert json.loads(msgspec.json.encode(alerts)) == sorted(EXPECTED["alerts"])
        assert rows(engine, "SELECT count(*) FROM earful.deliveries") == [(3,)]

        # The retrained model reads the queued messages, of which tombstones bar two.
        inbox, worker = Inbox(engine), Worker(engine, settings)
        drain_inbox(inbox, worker)
        worker.process([Message("kafka", (FIXTURE / "kafka-message.json").read_bytes())])
        assert_views_hold(engine, EXPECTED["after"])

        # Authors are still known by name, and merges can still be undone.
        late = Comment("shop", "15", "the screen is great .", author="leaves")
        inbox.publish([late, Deletion("shop", True, author="stays")], "live")
        drain_inbox(inbox, worker)
        ids = rows(engine, "SELECT id::int FROM reporting.comments ORDER BY 1")
        assert [id for (id,) in ids] == [1, 4, 7, 9, 11, 12]
        output("topics", "split", "clasp")
        assert rows(engine, "SELECT neutral FROM reporting.daily WHERE topic = 'clasp'") == [(1,)]
        assert_totals_equal_recount(engine)
        assert EXPECTED["models"][1]["version"] in output("models", "rollback")
