"""earful works whatever the server's defaults are, and refuses a pool that breaks its locks."""

import os
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
from sqlalchemy import make_url

from earful.config import Settings
from earful.errors import EarfulError
from earful.storage.admin.logins import create_login
from earful.storage.database import open_database
from earful.storage.embedded.launcher import AS_USER
from earful.storage.feeds.leases import Leases
from earful.storage.state import use_time_zone
from earful.types import Comment
from tests.support.database import put, rows
from tests.support.machine import free_port, program, wait_for


def test_the_defaults_of_a_server_change_nothing(server, database_url, inline):
    defaults = {
        "TimeZone": "Europe/Paris",
        "DateStyle": "German",
        "extra_float_digits": "-14",
        "default_transaction_isolation": "serializable",
    }
    with server.connect() as connection:
        for name, value in defaults.items():
            database = make_url(database_url).database
            connection.exec_driver_sql(f"ALTER DATABASE {database} SET {name} = '{value}'")
    comment = Comment("s", "1", "+screen", datetime(1900, 1, 1, tzinfo=UTC), rating=4.25)
    with open_database(Settings(database_url=database_url, time_zone="Europe/Paris")) as engine:
        assert put(engine, comment).new
        again = put(engine, comment)
        assert (again.new, again.amended, again.touched) == ([], [], [])
        assert rows(engine, "SELECT rating FROM reporting.comments") == [(4.25,)]
        assert rows(engine, "SHOW transaction_isolation") == [("read committed",)]
    for form in ("json", "csv"):
        assert "1900-01-01" in inline("export", "comments", "--format", form).stdout


def test_logins_follow_a_change_of_time_zone(engine):
    settings = "SELECT setconfig FROM pg_db_role_setting WHERE setrole = 'zoned'::regrole"
    with engine.connect() as connection:  # never committed, since roles outlive a database
        create_login(connection, "zoned")
        use_time_zone(connection, "Asia/Tokyo")
        assert "TimeZone=Asia/Tokyo" in connection.exec_driver_sql(settings).scalar_one()


@contextmanager
def pgbouncer(folder, database_url, mode):
    url, port = make_url(database_url), free_port()
    (folder / "pool.ini").write_text(f"""[databases]
pooled = host={url.query["host"]} dbname={url.database} user=earful
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = {mode}
logfile = {folder}/pool.log
""")
    as_user = AS_USER if os.geteuid() == 0 else []  # like PostgreSQL, it refuses to run as root
    with subprocess.Popen([*as_user, program("pgbouncer"), "-q", folder / "pool.ini"]) as pool:
        try:
            log = folder / "pool.log"
            wait_for(lambda: log.exists() and "process up" in log.read_text())
            yield Settings(database_url=f"postgresql://earful@127.0.0.1:{port}/pooled")
        finally:
            pool.terminate()


def test_a_pool_in_transaction_mode_is_refused(tmp_path, database_url):
    with (
        pgbouncer(tmp_path, database_url, "transaction") as settings,
        pytest.raises(EarfulError, match="transaction mode"),
        open_database(settings),
    ):
        pass


def test_behind_a_pool_in_session_mode_one_collector_gets_a_source(tmp_path, database_url):
    with pgbouncer(tmp_path, database_url, "session") as settings, open_database(settings) as db:
        lease = Leases(db).take("s", "rss")
        assert lease and not Leases(db).take("s", "rss")
        lease.release()
        Leases(db).take("s", "rss").release()
