"""`earful.explore`, on pandas, Polars and lists."""

import re
from collections import Counter

import narwhals as nw
import pandas as pd
import polars as pl
import pytest

import earful
from earful.config import Settings
from earful.errors import EarfulError
from earful.ingest.files.options import FileOptions
from earful.ingest.sample import SAMPLE
from earful.model.labels import read_texts
from earful.notebook.chart import themes_chart
from earful.tasks.importing import import_file
from tests.support.database import rows
from tests.support.machine import ROOT

BATTERY = "The battery is awful"
GERMAN = "Der Akku ist schrecklich, aber der Bildschirm gefällt mir sehr gut."


@pytest.fixture
def reviews(tmp_path):
    """With a missing text, a title, and an id that repeats."""
    texts = [*read_texts(SAMPLE)[:150], None, GERMAN, BATTERY, BATTERY]
    ids = [*range(len(texts) - 1), len(texts) - 2]
    frame = pd.DataFrame({"id": ids, "review_title": "", "review": texts})
    frame.loc[0, "review_title"] = "Terrible screen"
    frame.to_csv(tmp_path / "reviews.csv", index=False)
    return tmp_path / "reviews.csv"


def listed(frame, *columns):
    return nw.from_native(frame).select(*columns).rows()


@pytest.mark.parametrize("library", [pd, pl])
def test_the_example_in_the_docs_gives_what_an_import_gives(
    library, reviews, engine, analyzer, monkeypatch
):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/notebooks.md").read_text(), re.S)[1]
    monkeypatch.chdir(reviews.parent)
    monkeypatch.setattr(earful, "load", lambda *_: analyzer)
    exec(example.replace("import pandas as", f"import {library.__name__} as"), names := {})
    found = names["found"]
    assert {type(frame) for frame in vars(found).values()} == {library.DataFrame}

    import_file(engine, Settings(), reviews, "reviews.csv", "s", FileOptions())
    aspects = "SELECT comment_id::int, start_char, topic, polarity FROM reporting.aspects"
    assert listed(found.aspects, "row", "start", "topic", "polarity") == sorted(
        rows(engine, aspects)
    )
    points = "SELECT comment_id::int, start_char, quote, theme FROM reporting.points"
    own = listed(found.points, "row", "start", "quote", "theme")
    own = [(*point[:3], point[3] if isinstance(point[3], str) else None) for point in own]
    assert own == sorted(rows(engine, points))
    counts = Counter(theme for _, theme in {(row, theme) for row, *_, theme in own if theme})
    assert counts and dict(listed(found.themes, "theme", "comments")) == counts
    assert f"{max(counts.values())} (" in found.themes._repr_html_() == found._repr_html_()


def test_results_carry_the_users_index_and_a_missing_value_has_none(analyzer):
    texts = pd.Series([None, BATTERY, pd.NA, float("nan"), GERMAN], list("abcde"), object)
    frame = pd.DataFrame({"stars": 1, 7: texts})
    for found in (earful.explore(frame, 7, model=analyzer), earful.explore(texts, model=analyzer)):
        assert list(found.aspects.topic.items()) == [("b", "battery")]
        assert set(found.points.index) == {"b"}
        assert not found.comments.scored["e"]
        assert "No themes" in found._repr_html_()


def test_of_two_rows_with_one_id_the_later_update_counts(analyzer):
    times = pd.to_datetime(["2026-02-01", "2026-01-01", None])
    frame = pd.DataFrame({"id": 1, "text": [BATTERY, "Great screen", "Fine"], "updated_at": times})
    assert list(earful.explore(frame, model=analyzer).comments.text) == [BATTERY]


def test_lists_and_several_answers(analyzer):
    assert listed(earful.explore([None, BATTERY], model=analyzer).aspects, "row") == [(1,)]
    assert len(earful.explore([], model=analyzer).points) == 0
    frame = pl.DataFrame({"pros": ["The screen is gorgeous"], "cons": [BATTERY]}).lazy()
    aspects = earful.explore(frame, model=analyzer).aspects
    assert listed(aspects, "question", "topic") == [("pros", "screen"), ("cons", "battery")]


@pytest.mark.parametrize(
    ("data", "options", "says"),
    [
        (BATTERY, {}, "not a str"),
        ([{"text": BATTERY}], {}, "must be a string"),
        (pd.DataFrame({"a": [BATTERY], "b": [GERMAN[:25]]}), {}, "Pass text="),
        (pd.DataFrame({"a": [BATTERY]}), {"text": "b"}, "no column 'b'"),
        ([BATTERY], {"columns": {"headline": "a"}}, "not 'headline'"),
    ],
)
def test_a_mistake_says_what_to_do(analyzer, data, options, says):
    with pytest.raises(EarfulError, match=says):
        earful.explore(data, model=analyzer, **options)


def test_customers_words_stay_text_in_the_chart():
    words = ["<script>$5 and $6"]
    row = {"theme": words, "kind": ["complaint"], "comments": [3], "share": [0.1], "quote": words}
    chart = themes_chart(pl.DataFrame(row))
    assert chart.count("&lt;script&gt;<span>$</span>5") == 2
