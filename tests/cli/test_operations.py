import re
import stat

from earful.broker.inbox import Inbox
from earful.config import Settings
from earful.storage.database import open_database
from earful.storage.write.offsets import Partition, add_loss
from earful.types import Comment, Deletion
from tests.support.cli import Earful
from tests.support.database import assert_totals_equal_recount, put, snapshot
from tests.support.machine import answer, free_port, wait_for


def test_a_backup_restores_from_the_embedded_database_to_another_and_back(embedded, earful, engine):
    with open_database(Settings(home=embedded.variables["EARFUL_HOME"])) as first:
        put(first, Comment("s", "1", "+screen -strap"), Deletion("s", True, "2"))
        expected = snapshot(first)
    embedded("database", "backup", "first.dump")
    assert stat.S_IMODE((embedded.folder / "first.dump").stat().st_mode) == 0o600
    assert "in use" in embedded.error("database", "restore", "first.dump")

    earful.error("database", "restore", earful.write("wrong.dump", "not a backup"))
    said = earful("database", "restore", "first.dump")
    assert re.search(r"made at 2\d{3}-\d\d-\d\d \d\d:\d\d", said) and "`earful erase`" in said
    earful("database", "backup", "second.dump")
    home = str(embedded.folder / "new")
    Earful(embedded.folder, EARFUL_HOME=home)("database", "restore", "second.dump")
    with open_database(Settings(home=home)) as last:
        assert snapshot(last) == snapshot(engine) == expected
        put(last, Comment("s", "2", "+screen"), Comment("s", "3", "+screen"))
        assert len(snapshot(last)["comments"]) == 2
        assert_totals_equal_recount(last)


def test_roles_that_start_together_migrate_once(earful):
    started = [earful.start("status") for _ in range(4)]
    assert [(process.communicate()[1], process.returncode) for process in started] == [("", 0)] * 4


def test_health_and_metrics(earful, engine, server):
    port = free_port()
    earful.variables |= {"EARFUL_METRICS_PORT": str(port), "EARFUL_METRICS_PASSWORD": "sesame"}
    earful.start("worker")
    url, login = f"http://127.0.0.1:{port}", {"Authorization": "Bearer sesame"}
    assert wait_for(lambda: answer(f"{url}/health")).status_code == 200
    assert answer(f"{url}/metrics").status_code == 401

    Inbox(engine).publish([Comment("s", "1", "Great camera")], "live")
    with engine.begin() as connection:
        add_loss(connection, Partition("earful.comments", 0), "expired", 12)
    lines = {
        "earful_lost_messages 12.0",
        "earful_processed_records_total 1.0",
        "earful_backlog_messages 0.0",
        "earful_latency_seconds_count 1.0",
    }
    wait_for(lambda: lines < set(answer(f"{url}/metrics", headers=login).text.splitlines()))

    name = engine.url.database
    with server.connect() as connection:
        connection.exec_driver_sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        connection.exec_driver_sql(
            f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
        )
        wait_for(lambda: answer(f"{url}/health").status_code == 503)
        connection.exec_driver_sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    Inbox(engine).publish([Comment("s", "2", "Great camera")], "live")
    wait_for(lambda: len(snapshot(engine)["comments"]) == 2)


def test_metrics_beyond_loopback_need_a_password(earful):
    earful.variables |= {"EARFUL_METRICS_PORT": "0", "EARFUL_METRICS_HOST": "0.0.0.0"}
    assert "EARFUL_METRICS_PASSWORD" in earful.error("scheduler")


def test_asking_for_a_gpu_without_one_is_an_error(earful):
    earful.variables["CUDA_VISIBLE_DEVICES"] = ""
    assert "no CUDA GPU" in earful.error("worker", "--device", "cuda")
