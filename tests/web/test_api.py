import csv
import io
import re
from datetime import UTC, datetime, timedelta

import openpyxl
import pytest

from earful.storage.state import use_time_zone
from earful.storage.topics.editing import changing_rules
from earful.types import Comment
from tests.support.database import put, rows


@pytest.mark.parametrize(("zone", "hours"), [("America/New_York", 25), ("Asia/Kolkata", 24)])
def test_command_api_page_export_and_views_agree(engine, earful, api, page, zone, hours):
    start = datetime(2026, 10, 30, 0, 10, tzinfo=UTC)
    put(
        engine,
        *(
            Comment("s", str(n), "-screen +display -noise", start + timedelta(minutes=20 * n))
            for n in range(300)
        ),
    )
    with engine.begin() as connection, changing_rules(connection) as rules:
        use_time_zone(connection, zone)
        rules.merge(["display"], "screen")
        rules.ignore(["noise"])
    day, mentions = {"since": "2026-11-01", "until": "2026-11-01"}, 6 * hours

    report = api.get("report", params=day).json()
    assert [(row["topic"], row["mentions"]) for row in report] == [("screen", mentions)]
    assert earful.json("report", *(f"--{name}={value}" for name, value in day.items())) == report
    assert api.get("export/topics.json", params=day).json() == report
    assert len(api.get("export/aspects.json", params=day).json()) == mentions
    for view, column in (("daily", "day"), ("hourly", f"(hour AT TIME ZONE '{zone}')::date")):
        total = f"SELECT sum(mentions) FROM reporting.{view} WHERE {column} = '2026-11-01'"
        assert rows(engine, total) == [(mentions,)]
    page.goto(str(api.base_url.copy_with(path="/", params=day | {"view": "topics"})))
    assert page.locator("#complaints tbody b").text_content() == str(mentions // 2)
    assert page.locator("#period").text_content().startswith("Nov 1")


def test_exports_keep_text_as_text_and_whole(engine, api):
    texts = ["=1+1", "@SUM(A1)", '0012, "é"\n😍', "https://a.example", "😍x" * 45_000]
    put(engine, *(Comment("s", f"00{n}", text) for n, text in enumerate(texts)))
    answer = api.get("export/comments.csv")
    assert "attachment" in answer.headers["Content-Disposition"]
    found = csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"), newline=""))
    assert [row["text"] for row in found] == ["'=1+1", "'@SUM(A1)", *texts[2:]]

    sheet = openpyxl.load_workbook(io.BytesIO(api.get("export/comments.xlsx").content)).active
    cells = [[cell for cell in row[10:] if cell.value] for row in sheet.iter_rows(min_row=2)]
    assert ["".join(cell.value for cell in row) for row in cells] == texts
    assert {cell.data_type for row in cells for cell in row} == {"s"}
    assert sheet["B2"].value == "000"


def test_the_description_has_every_route_and_every_schema(api):
    answer = api.get(api.base_url.join("/openapi.json"))
    description = answer.json()
    assert {"/api/overview", "/api/changes", "/api/topics/merge"} <= description["paths"].keys()
    named = set(re.findall(r'"#/components/schemas/([^"]+)"', answer.text))
    assert (
        {"Overview", "TopicChange", "Alert"} <= named <= description["components"]["schemas"].keys()
    )


@pytest.mark.parametrize("filled", [False, True])
def test_any_question_gets_an_answer_or_one_clear_line(request, api, filled):
    if filled:
        request.getfixturevalue("fortnight")
    answered = [
        {},
        {"source": "\0", "subject": "%", "topic": "\0' --"},
        {"topic": "nothing"},
        {"since": "0001-01-02", "until": "9999-12-30"},
        {"since": "99999w"},
        {"until": "2001-01-01"},
        {"until": "3d"},
    ]
    paths = "overview report changes comments export/aspects.xlsx segments brief.html themes"
    for path in (*paths.split(), "themes/costs", "topics/themes"):
        for query in answered:
            assert api.get(path, params=query).status_code == 200, (path, query)
        assert api.get(path, params={"since": "2100-01-01"}).status_code in (200, 400)
        assert "Cannot read the time" in api.get(path, params={"since": "soon"}).json()["detail"]
    for query in ({"after": "é"}, {"polarity": "odd"}, {"limit": 0}, {"search": "x" * 201}):
        refusal = api.get("comments", params=query)
        assert (refusal.status_code, type(refusal.json()["detail"])) == (400, str)
    assert api.post("topics/merge", json={"topics": []}).status_code == 400
    assert api.post("topics/merge", content=b" " * 1_000_001).status_code == 413
    for path in ("status", "alerts", "topics", "topics/suggestions", "themes/catalog", "imports"):
        assert api.get(path).status_code == 200
    for theme in ("", "\0", "9" * 30, "vague"):
        for path in ("themes/page", "themes/details"):
            assert api.get(path, params={"theme": theme}).status_code == 400
    point = {"source": "\0", "id": "\0", "start": 2**70}
    for path, body in {
        "rename": {"theme": 2**70, "name": "\0"},
        "merge": {"themes": [], "into": 1},
        "split": {"theme": 1, "parts": 2**70},
        "move": point,
        "preview": {"point": point},
        "add": {"name": "Nothing described"},
        "undo": {"edit": 2**70},
    }.items():
        assert api.post(f"themes/{path}", json=body).status_code == 400, path
    assert api.delete(f"imports/{2**70}").status_code == 400
