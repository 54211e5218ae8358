"""`earful themes`, and themes in the other commands."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta

import pytest

from earful.cli import theme_edits, themes
from earful.errors import EarfulError
from earful.learning.themes import update_themes
from earful.storage.write.store import ScoredText, store
from earful.types import Comment
from tests.support.database import put, rows
from tests.support.themes import vector_of

START = datetime(2026, 3, 2, 12, tzinfo=UTC)


def test_themes_are_listed_read_shaped_and_exported(engine, inline, monkeypatch):
    for module in (themes, theme_edits):
        monkeypatch.setattr(module, "embed", lambda texts: list(map(vector_of, texts)))
    assert "No comments yet" in inline("themes").stderr

    # Two weeks of 140 comments each. Crashes are 7 in the first and 35 in the second.
    def words(n):
        crash = n % 20 == 0 if n < 140 else n % 4 == 0
        return f"-crash{n} -vague" if crash else ("-login", "~darkmode", "+fast")[n % 3] + str(n)

    put(engine, *(Comment("s", str(n), words(n), START + timedelta(n // 20)) for n in range(280)))
    update_themes(engine)
    listed = json.loads(inline("themes", "--side", "problem", "--format", "json").stdout)
    assert [(row["kind"], row["moved"]) for row in listed] == [
        ("complaint", None),
        ("complaint", "up"),
        ("request", None),
    ]
    login, crash, _ = listed
    assert (crash["comments"], crash["share"], crash["change"]) == (42, 0.15, 5)

    inline("themes", "rename", crash["theme"].upper(), "=Crashes\x1b[2J")
    table = inline("themes").stdout
    assert "42    15%  ▲ 5.0×  “crash" in table and "\x1b" not in table
    assert "2026-03-09 to 2026-03-15, against 2026-03-02 to 2026-03-08" in table
    assert "'=Crashes" in inline("themes", "--format", "csv").stdout
    assert "42 comments, 15% of all" in inline("themes", "show", crash["id"]).stdout
    assert "“crash" in inline("themes", "search", "crash", "--limit", 1).stdout
    assert "No theme is named 'x'" in inline("themes", "--theme", "x").stderr

    exported = csv.DictReader(
        io.StringIO(inline("export", "points", "--theme", crash["id"]).stdout)
    )
    assert [row["quote"][:5] for row in exported] == ["crash"] * 42
    assert len(json.loads(inline("export", "themes", "--format", "json").stdout)) == 4

    with pytest.raises(EarfulError, match="--at 1 for 'crash0'; --at 9 for 'vague'"):
        inline("themes", "move", "--source", "s", "--id", 0)
    inline("themes", "move", "--source", "s", "--id", 0, "--at", 1)
    assert "crash0" in inline("export", "points", "--theme", "no theme").stdout
    assert "would catch 0" in inline("themes", "add", "Parking", "--preview").stdout
    inline("themes", "add", "Parking")
    inline("themes", "merge", "parking", crash["id"], "--into", login["id"])
    inline("themes", "split", login["id"])
    inline("themes", "undo")
    inline("themes", "hide", login["id"])
    assert f"{login['comments'] + 41}" in inline("themes", "hidden").stdout
    assert "Problems" not in inline("themes").stdout
    history = json.loads(inline("themes", "history", "--format", "json").stdout)
    assert [edit["action"] for edit in history] == ["hide", "merge", "add", "move", "rename"]


def test_old_comments_gain_themes_by_rescoring_and_a_file_by_its_import(
    engine, inline, tmp_path, analyzer
):
    crashes = ["The app crashes", "It keeps crashing", "The app freezes and crashes"]
    waits = ["Support never answers", "Nobody replies to my emails", "Customer service is slow"]
    endings = ["", " every day", " since the update", " again", " all the time", " this week"]
    texts = [f"{start}{ending}." for start in crashes + waits for ending in endings]
    old = [Comment("old", str(n), text) for n, text in enumerate(texts)]
    store(engine, old, lambda items: [ScoredText([], analyzer.version) for _ in items])
    assert "36 comments were stored before earful had themes" in inline("themes").stderr

    assert "Themes were found" in inline("rescore").stdout
    assert "rescore" not in inline("themes").stderr

    (tmp_path / "new.csv").write_text("\n".join(["text", *texts]))
    inline("import", "new.csv", "--source", "new")
    daily = "SELECT theme, comments FROM reporting.themes_daily WHERE source = :source ORDER BY 1"
    assert rows(engine, daily, source="new") == rows(engine, daily, source="old") != []
