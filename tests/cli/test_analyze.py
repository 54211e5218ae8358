import csv
import json

from pyarrow import parquet


def test_text_is_highlighted_and_cannot_drive_the_terminal(embedded):
    shown = embedded("analyze", "--text", "Great food, slow service \x1b[2J")
    assert shown == "Great [+food], slow [-service] \ufffd[2J\n"
    assert not (embedded.folder / "home").exists()


def test_jsonl_has_a_line_per_comment_in_order(embedded):
    texts = ["Great camera", "", "Der Akku ist schrecklich, aber der Bildschirm gefällt mir.", " "]
    feed = "".join(json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate(texts))
    lines = list(map(json.loads, embedded("analyze", "--format", "jsonl", feed=feed).splitlines()))
    assert [(line["id"], line["text"], line["scored"], len(line["aspects"])) for line in lines] == [
        ("0", texts[0], True, 1),
        ("1", texts[1], True, 0),
        ("2", texts[2], False, 0),
        ("3", texts[3], True, 0),
    ]
    assert list(lines[0]["aspects"][0]) == ["start", "end", "term", "polarity", "confidence"]
    assert list(lines[0]["points"][0]) == ["start", "end", "quote", "kind", "vague", "leaving"]


def test_nothing_is_written_for_telemetry(embedded):
    home = embedded.folder / "user"
    home.mkdir()
    # The runtime keeps a device id under the user's folder whenever its telemetry is on.
    embedded.variables |= {"HOME": str(home), "XDG_CACHE_HOME": "", "ORT_DISABLE_TELEMETRY": "0"}
    embedded("analyze", "--text", "Great food")
    assert list(home.rglob("*")) == []


def test_evaluate_reports_the_parts_apart(embedded):
    text = "The screen is gorgeous but the battery is awful"
    aspects = [
        {"start": 4, "end": 10, "term": "screen", "polarity": "positive"},
        {"start": 31, "end": 38, "term": "battery", "polarity": "neutral"},
    ]
    scores = embedded.json(
        "evaluate", embedded.write("l.jsonl", [{"text": text, "aspects": aspects}])
    )
    assert (scores["f1"], scores["extraction"]["f1"], scores["polarity_accuracy"]) == (50, 100, 50)

    embedded.write("l.jsonl", [{"text": " " + text, "aspects": aspects}])
    assert "line 1" in embedded.error("evaluate", "l.jsonl")


def test_csv_and_parquet_have_a_row_for_each_aspect_and_point(inline, tmp_path):
    (tmp_path / "in.csv").write_text("id,text\n1,=1 The battery is awful\n2,\n")
    for name in ("out.csv", "out.parquet"):
        assert inline("analyze", "in.csv", "-o", name).exit_code == 0
    typed = parquet.read_table(tmp_path / "out.parquet").to_pylist()
    plain = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    for table in (typed, plain):
        found = {(row["id"], row["type"] or None, row["topic"] or None) for row in table}
        assert found == {("1", "aspect", "battery"), ("1", "point", None), ("2", None, None)}
    assert (typed[0]["text"][:2], plain[0]["text"][:2]) == ("=1", "'=")
