import json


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
