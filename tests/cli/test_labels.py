import json

from earful.config import Settings
from earful.storage.backup import back_up, restore
from earful.storage.database import open_database
from earful.storage.labels import read_labels, save_labels, take_back
from earful.types import Comment, Label
from tests.support.database import put, rows

LENS = {"start": 2, "end": 6, "term": "lens", "polarity": "negative"}


def test_labels_are_checked_imported_and_exported_for_a_round_trip(engine, earful):
    put(engine, Comment("shop", "1", "😍 lens +cap"))
    good = [
        {"id": "1", "text": "😍 lens +cap", "aspects": [LENS]},
        {"text": "later", "aspects": []},
    ]
    bad = [{"text": "a lens", "aspects": aspects} for aspects in ([LENS], [])]
    bad += [{"text": "the lens", "aspects": [LENS]}, {"text": "Held out!", "aspects": []}]
    file, test = (
        earful.write("a.jsonl", good + bad),
        earful.write("t.jsonl", [{"text": "held out"}]),
    )
    assert "Add --source" in earful.error("labels", "import", file)
    done = earful.run("labels", "import", file, "--source", "shop ", "--evaluation", test)
    assert done.stdout == "shop: 2 added, 0 changed, 0 known. Corrected 1 stored comment.\n"
    for said in ("bad offsets (line 5", "conflicting ways ('a lens')", "evaluation ('Held out!')"):
        assert said in done.stderr
    assert rows(engine, "SELECT topic, negative FROM reporting.daily") == [("lens", 1)]

    exported = earful("labels", "export")
    found = sorted(map(json.loads, exported.splitlines()), key=len, reverse=True)
    assert found == [{"source": "shop"} | label for label in good]
    before = sorted(rows(engine, "SELECT * FROM earful.labels"))
    again = earful("labels", "import", earful.write("b.jsonl", exported))
    assert again == "shop: 0 added, 0 changed, 2 known.\n"
    assert sorted(rows(engine, "SELECT * FROM earful.labels")) == before


def test_a_backup_carries_labels_and_what_they_overrule(engine, new_database, tmp_path):
    put(engine, Comment("shop", "1", "+cap"))
    save_labels(engine, "shop", [Label("+cap", [])])
    back_up(engine, path := tmp_path / "backup")
    with open_database(Settings(database_url=new_database())) as other, path.open("rb") as file:
        restore(other, file)
        with other.begin() as connection:
            assert read_labels(connection) == {"shop": [Label("+cap", [])]}
            take_back(connection, "shop", "1", "+cap")
        assert rows(other, "SELECT topic, positive FROM reporting.daily") == [("cap", 1)]
