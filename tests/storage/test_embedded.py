import os
import signal
import stat
import threading
from contextlib import suppress

import psutil
import pytest
from sqlalchemy import create_engine

from earful.config import Settings
from earful.errors import EarfulError
from earful.storage.database import open_database, retry
from earful.storage.embedded import launcher, programs
from earful.types import Comment
from tests.support.database import put, rows


def pid_file(home):
    return home / "postgres/cluster/data/postmaster.pid"


def postmaster(home):
    return psutil.Process(int(pid_file(home).read_text().split()[0]))


def test_the_server_is_private_and_the_last_to_leave_stops_it(tmp_path):
    settings = Settings(home=str(tmp_path))
    with open_database(settings) as engine:
        with open_database(settings):
            assert postmaster(tmp_path).net_connections("inet") == []
        assert rows(engine, "SELECT 1") == [(1,)]
    assert not pid_file(tmp_path).exists()
    assert stat.S_IMODE((tmp_path / "postgres").stat().st_mode) == 0o700


def test_it_comes_back_after_kill_9_with_what_was_stored(tmp_path):
    with open_database(Settings(home=str(tmp_path))) as engine:
        put(engine, Comment("s", "1", "+screen"))
        server = postmaster(tmp_path)
        for process in (server, *server.children()):
            with suppress(psutil.NoSuchProcess):  # a child leaves once its parent is dead
                process.send_signal(signal.SIGKILL)
        assert retry(lambda: rows(engine, "SELECT topic FROM reporting.daily")) == [("screen",)]


def test_commands_that_start_together_share_one_server(embedded):
    started = [embedded.start("sql", "SELECT count(*) FROM comments") for _ in range(4)]
    assert [process.communicate()[0].split() for process in started] == [["count", "0"]] * 4
    assert not pid_file(embedded.folder / "home").exists()


def test_a_server_left_by_a_killed_command_is_taken_over(embedded):
    running = embedded.start("run", "--port", 0)
    assert running.stdout.readline().startswith("Dashboard")
    running.kill()
    running.wait()
    assert pid_file(embedded.folder / "home").exists()
    assert embedded.json("report") == []
    assert not pid_file(embedded.folder / "home").exists()


@pytest.mark.parametrize("name", ["with spaces, 'é' & %20", "long" * 30])
def test_any_folder_will_do(tmp_path, name):
    with open_database(Settings(home=str(tmp_path / name))) as engine:
        assert rows(engine, "SELECT count(*) FROM reporting.comments") == [(0,)]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root has to become another user")
def test_root_without_namespaces_drops_to_nobody_and_opens_no_folder(tmp_path, monkeypatch):
    tmp_path.chmod(0o700)
    monkeypatch.setattr(launcher, "AS_USER", ["false"])
    for _ in range(2):
        with open_database(Settings(home=str(tmp_path))) as engine:
            assert postmaster(tmp_path).username() == "nobody"
            assert rows(engine, "SELECT 1") == [(1,)]
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o700


def test_postgresql_is_fetched_where_none_is_installed(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "_installed", list)
    with open_database(Settings(home=str(tmp_path))) as engine:
        assert rows(engine, "SHOW server_version")[0][0].startswith(f"{programs.FETCHED}.")


def test_a_newer_schema_is_refused(engine, database_url):
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE earful.alembic_version SET version_num = '9999'")
    newer = pytest.raises(EarfulError, match="newer earful")
    with newer, open_database(Settings(database_url=database_url)):
        pass


def test_a_lost_connection_is_waited_out_with_one_line(engine, caplog):
    def cut_off_twice():
        attempts.append(1)
        if len(attempts) < 3:
            rows(engine, "SELECT pg_terminate_backend(pg_backend_pid())")
        return "done"

    attempts = []
    assert retry(cut_off_twice, threading.Event()) == "done"
    assert caplog.text.count("Waiting for the database") == 1


def test_a_pool_with_no_free_connection_is_waited_out(engine):
    small = create_engine(engine.url, pool_size=1, max_overflow=0, pool_timeout=0)
    taken = small.connect()

    def ask():
        try:
            return rows(small, "SELECT 1")
        finally:
            taken.close()

    assert retry(ask) == [(1,)]
    small.dispose()
