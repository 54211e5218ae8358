import csv
import io
import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from earful.errors import EarfulError
from earful.insights.empty import why_empty
from earful.insights.export import format_for, write_file
from earful.storage.queries.filter_options import read_filter
from earful.storage.queries.filters import Filter
from earful.storage.topics.editing import changing_rules
from earful.storage.write.store import ScoredText, store
from earful.types import Aspect, Comment
from tests.support.database import put, rows


@pytest.fixture(autouse=True)
def comments(engine):
    put(
        engine,
        Comment("shop", "1", "+screen -battery", datetime(2026, 3, 1, 9, tzinfo=UTC), subject="A"),
        Comment("shop", "2", "-Batteries", datetime(2026, 3, 2, 23, tzinfo=UTC), subject="B"),
        Comment("app", "1", "+battery ~sync", datetime(2026, 3, 3, 9, tzinfo=UTC)),
    )


@pytest.mark.parametrize(
    ("filters", "mentions"),
    [
        ([], {"battery": 3, "screen": 1, "sync": 1}),
        (["--source", "app"], {"battery": 1, "sync": 1}),
        (["--subject", "B"], {"battery": 1}),
        (["--search", "SCREEN"], {"battery": 1, "screen": 1}),
        (["--topic", "Batteries"], {"battery": 3}),
        (["--since", "2026-03-02", "--until", "2026-03-02"], {"battery": 1}),
        (
            ["--since", "2026-03-01T09:00", "--until", "2026-03-02T23:00"],
            {"battery": 1, "screen": 1},
        ),
        (["--source", "' OR true --"], {}),
    ],
)
def test_filters(earful, filters, mentions):
    assert {row["topic"]: row["mentions"] for row in earful.json("report", *filters)} == mentions


def test_days_go_by_the_configured_zone(earful):
    earful.variables["EARFUL_TIME_ZONE"] = "Asia/Kolkata"
    assert earful.json("report", "--since", "2026-03-02", "--until", "2026-03-02") == []


def test_users_text_stays_text_in_every_format(earful, engine):
    term = "=cmd|\x1b[2j"
    reading = ScoredText([Aspect(0, len(term), term, "negative")], "test")
    store(engine, [Comment("odd", "1", term)], lambda _: [reading])
    report = ("report", "--source", "odd", "--format")
    assert "\x1b" not in earful(*report, "table")
    _, row = csv.reader(io.StringIO(earful(*report, "csv")))
    assert (row[0], row[-1]) == ("'" + term, "-1.0")
    cell = openpyxl.load_workbook(io.BytesIO(earful(*report, "xlsx", encoding=None))).active["A2"]
    assert cell.data_type == "s"
    assert cell.value.startswith("=cmd")


def test_sql_gives_json_of_any_type(earful):
    query = """SELECT topic, sum(mentions) AS n, round(avg(net)::numeric, 1) AS net,
        min(day) AS day, '100% :x' AS odd
        FROM reporting.daily WHERE topic LIKE 'bat%' GROUP BY 1;"""
    assert earful.json("sql", query) == [
        {"topic": "battery", "n": 3, "net": -0.3, "day": "2026-03-01", "odd": "100% :x"}
    ]
    assert len(earful.json("sql", "SELECT generate_series(1, 12000)")) == 12000


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM earful.comments",
        "COMMIT; DELETE FROM earful.comments",
        "SELECT 1; COMMIT; DELETE FROM earful.comments",
        "WITH gone AS (DELETE FROM earful.comments RETURNING 1) SELECT * FROM gone",
        "DELETE FROM earful.comments RETURNING id",
    ],
)
def test_sql_changes_nothing(earful, engine, query):
    assert "read-only" in earful.error("sql", query)
    assert rows(engine, "SELECT count(*) FROM earful.comments") == [(3,)]


def test_status(earful):
    status = earful.json("status")
    assert {s["source"]: s["comments"] for s in status["sources"]} == {"app": 1, "shop": 2}
    assert "2026-03-03 09:00" in earful("status")


def test_topics_are_tidied_from_the_command_line(earful):
    assert earful("topics", "merge", "Screens", "sync", "--into", "hardware").startswith("hardware")
    earful("topics", "rename", "hardware", "Parts")
    earful("topics", "ignore", "battery")
    assert {row["topic"]: row["mentions"] for row in earful.json("report")} == {"Parts": 2}
    earful("topics", "split", "sync")
    assert earful.json("topics", "list") == [
        {"topic": "Parts", "includes": ["hardware", "part", "screen"], "ignored": False},
        {"topic": "battery", "includes": [], "ignored": True},
    ]
    assert "No topic is named 'typo'" in earful.error("topics", "split", "typo")


def test_changes_prints_parts_that_add_up(earful):
    lines = earful("changes", "--since", "2026-03-02", "--until", "2026-03-02").splitlines()
    assert lines[0] == "There are no themes to compare yet."
    assert lines[2] == "Net fell from +0.00 to -1.00, which is within noise."
    assert [line.split()[:2] for line in lines[7:]] == [
        ["screen", "-0.750"],
        ["battery", "-0.250"],
        ["(all)", "-1.000"],
    ]
    assert earful.json("changes")["after"]["mentions"] == 3


def test_export_writes_a_new_file_by_its_ending(earful):
    earful("export", "comments", "--topic", "battery", "--polarity", "negative", "-o", "out.xlsx")
    sheet = openpyxl.load_workbook(earful.folder / "out.xlsx").active
    assert [cell.value for cell in sheet["K"]] == ["text", "+screen -battery", "-Batteries"]
    assert "exists" in earful.error("export", "-o", "out.xlsx")
    assert [row["term"] for row in earful.json("export", "--search", "SYNC")] == ["battery", "sync"]


def test_a_file_holds_what_its_ending_says():
    def saved(name, chosen=None):
        file = io.BytesIO()
        write_file(["a", "b"], [("x,\ty", "=1")], format_for(name, chosen), file)
        return file.getvalue().decode("utf-8-sig")

    assert saved("a.TSV") == saved("a.txt", "tsv") == 'a\tb\r\n"x,\ty"\t\'=1\r\n'
    assert saved("a") == saved("a.csv") == 'a,b\r\n"x,\ty",\'=1\r\n'
    assert [json.loads(saved("a.jsonl"))] == json.loads(saved("a.json"))
    for name, chosen in (("a.xls", None), ("a.csv.gz", None), ("a.xlsx", "csv")):
        with pytest.raises(EarfulError, match="format"):
            saved(name, chosen)


def test_a_spreadsheet_has_dates_as_dates_on_the_local_clock():
    file, at = io.BytesIO(), datetime(2026, 3, 1, 23, 30, tzinfo=ZoneInfo("Asia/Tokyo"))
    write_file(["at", "day", "old"], [(at, at.date(), at.date().replace(1900, 1))], "xlsx", file)
    moment, day, old = (cell.value for cell in openpyxl.load_workbook(file).active[2])
    assert (moment, day.date(), old) == (at.replace(tzinfo=None), at.date(), "1900-01-01")


def test_all_is_a_period():
    assert read_filter(UTC, since="all", until="All") == Filter()


def test_an_empty_report_says_which_name_is_at_fault(earful, engine):
    with engine.begin() as connection:
        with changing_rules(connection) as rules:
            rules.merge(["sync"], "battery")
            rules.ignore(["battery"])
        assert "The largest are: A, B." in why_empty(connection, Filter(subject="a"))
        assert "No topic is named 'typo'" in why_empty(connection, Filter(topic="typo"))
        assert why_empty(connection, Filter("shop", "A", "Screens")) is None
    done = earful.run("report", "--topic", "sync", "--since", "all")
    assert done.stderr == "'battery' is ignored. To count it: earful topics ignore --undo battery\n"
