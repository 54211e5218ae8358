"""What a BI tool is given: the login, the port, and the SQL that ships."""

import json
import re
from contextlib import closing
from datetime import UTC, datetime, timedelta

import psycopg2
import pytest

from earful.config import Settings
from earful.errors import EarfulError
from earful.storage.admin.logins import create_login, drop_login
from earful.storage.database import open_database
from earful.storage.themes import edits
from earful.storage.themes.recounting import recount
from earful.types import Comment
from tests.support.database import put, rows
from tests.support.machine import ROOT
from tests.support.themes import vector_of

GRAFANA = json.loads((ROOT / "deploy/grafana/earful.json").read_text())


@pytest.fixture
def reader(engine):
    """Runs a query as the read-only login, on two weeks of comments."""
    now = datetime.now(UTC)
    marks = ["+screen -battery", "-price", "+battery ~price"]
    put(
        engine,
        *(
            Comment("shop", str(n), marks[n % 3], now - timedelta(hours=n + 0.5), None, None, None,
                    None, n % 5 + 1, "Loop", {"country": "NO"})
            for n in range(336)
        ),
        *(Comment("shop", f"new{n}", "-login", now - timedelta(hours=2)) for n in range(5)),
        Comment("shop", "wish", "~price", now - timedelta(hours=2)),
    )  # fmt: skip
    with engine.begin() as connection:
        create_login(connection, "reader")
        for name in ("Battery", "Price", "Login"):
            edits.add(connection, name, "problem", [vector_of(name)])
        edits.add(connection, "Screen", "praise", [vector_of("screen")])
    recount(engine)

    def run(query):
        with engine.connect() as connection:
            connection.exec_driver_sql("SET LOCAL ROLE reader")
            return connection.exec_driver_sql(query.replace("%", "%%")).all()

    yield run
    with engine.begin() as connection:
        drop_login(connection, "reader")


def test_the_useful_queries_give_rows(reader):
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/sql.md").read_text(), re.DOTALL)
    assert len(queries) >= 6
    for query in queries:
        assert reader(query), query


def test_the_grafana_dashboard_gives_the_same_numbers(reader):
    def expand(query, source="'shop'", topic="'battery'", theme="'Battery'"):
        query = re.sub(r"\$__timeFilter\((\w+)\)", r"\1 > now() - interval '30 days'", query)
        query = re.sub(r"\$__timeGroupAlias\((\w+), \S+\)", r"date_trunc('day', \1) AS time", query)
        for name, values in {"source": source, "topic": topic, "theme": theme}.items():
            query = query.replace(f"${{{name}:sqlstring}}", values)
        return query

    variables = [v["query"] for v in GRAFANA["templating"]["list"] if v["type"] == "query"]
    assert all(reader(expand(query)) for query in variables)
    found = {p["title"]: reader(expand(p["targets"][0]["rawSql"])) for p in GRAFANA["panels"]}
    assert all(found.values())
    assert (found["Complaints"], found["Praise"]) == ([(229,)], [(224,)])
    assert found["Problems"] == [("Battery", 112), ("Login", 5)]
    # A range without comments leaves the variables without values.
    for panel in GRAFANA["panels"]:
        assert reader(expand(panel["targets"][0]["rawSql"], "", "", "")) in ([], [(None,)], [(0,)])


def test_every_column_of_the_views_is_documented(engine):
    undocumented = """
        SELECT attname FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
        WHERE relnamespace = 'reporting'::regnamespace AND col_description(attrelid, attnum) IS NULL
    """
    assert rows(engine, undocumented) == []


def test_a_role_that_is_not_earfuls_is_left_alone(engine):
    with engine.begin() as connection:
        for name, problem in (("earful", "did not make it"), ('x"; --', "lower-case")):
            with pytest.raises(EarfulError, match=problem):
                create_login(connection, name)


def test_a_bi_tool_reads_the_views_of_the_embedded_database_and_nothing_else(embedded):
    with open_database(Settings(home=embedded.variables["EARFUL_HOME"])) as engine:
        put(engine, Comment("shop", "1", "-battery"))
        login = dict(line.split() for line in embedded("database", "login").splitlines())
        url = embedded.start("database", "share", "--port", 0).stdout.readline().split()[1]

        with closing(psycopg2.connect(url, password=login["password"])) as connection:
            connection.autocommit, cursor = True, connection.cursor()
            cursor.execute("SELECT topic, negative FROM daily")
            assert cursor.fetchall() == [("battery", 1)]
            cursor.execute("SET default_transaction_read_only = off")
            for query in (
                "SELECT author_key FROM earful.state",
                "DELETE FROM reporting.comments",
                "CREATE TABLE reporting.mine ()",
            ):
                with pytest.raises(psycopg2.errors.InsufficientPrivilege):
                    cursor.execute(query)
        for user, problem in (("earful_reader", "password"), ("earful", "takes only logins")):
            with pytest.raises(psycopg2.OperationalError, match=problem):
                psycopg2.connect(url, user=user, password="wrong")

        embedded("database", "login", "--remove")
        with pytest.raises(psycopg2.OperationalError):
            psycopg2.connect(url, password=login["password"])
        assert rows(engine, "SELECT count(*) FROM earful.comments") == [(1,)]
