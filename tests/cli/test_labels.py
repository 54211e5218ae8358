import json

import pytest

from earful.config import Settings
from earful.errors import EarfulError
from earful.storage.admin.backup import back_up, restore
from earful.storage.database import open_database
from earful.storage.learning.labels import label_comment, read_labels, save_labels, take_back
from earful.types import Aspect, Comment, Label
from tests.support.database import assert_totals_equal_recount, put, rows, snapshot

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


def correct(engine, id, label):
    with engine.begin() as connection:
        label_comment(connection, "shop", id, label)


def test_a_correction_outlives_every_import_unless_replaced(engine, inline):
    put(engine, Comment("shop", "1", "a lens +cap"))
    save_labels(engine, "shop", [Label("a lens +cap", [])])
    inline("labels", "export", "-o", "old.jsonl")
    correct(engine, "1", Label("a lens +cap", [Aspect(**LENS)]))
    inline("labels", "export", "-o", "new.jsonl")
    assert "Kept" not in inline("labels", "import", "new.jsonl").stdout
    assert "0 known. Kept 1 label from the" in inline("labels", "import", "old.jsonl").stdout
    assert rows(engine, "SELECT term FROM reporting.aspects") == [("lens",)]
    assert "1 changed" in inline("labels", "import", "old.jsonl", "--replace").stdout
    assert rows(engine, "SELECT term FROM reporting.aspects") == []
    with pytest.raises(EarfulError, match="JSON Lines"):
        inline("labels", "export", "-o", "out.csv")


def test_an_import_is_undone_and_can_be_made_again(engine, inline, tmp_path):
    texts = ["+cap", "+lid", "+box"]
    put(engine, *(Comment("shop", words, words) for words in texts))
    labels, before = [Label(words, []) for words in texts], snapshot(engine)
    for source in ("shop", "other"):
        save_labels(engine, source, labels)
    inline("labels", "remove", "--source", "shop")
    assert snapshot(engine) == before
    assert save_labels(engine, "shop", labels).added == 3

    correct(engine, "+cap", labels[0])
    (tmp_path / "two.jsonl").write_text('{"text": "+cap"}\n{"text": "+lid"}\n')
    said = inline("labels", "remove", "--source", "shop", "two.jsonl").stdout
    assert "removed 2 imported labels. 1 comment went back" in said
    assert rows(engine, "SELECT term FROM reporting.aspects") == [("lid",)]
    assert len(rows(engine, "SELECT 1 FROM earful.labels WHERE source = 'other'")) == 3
    assert_totals_equal_recount(engine)


@pytest.mark.parametrize(("which", "labels"), [(["--id", "1"], "1 label"), ([], "2 labels")])
def test_erasing_counts_the_labels(engine, inline, which, labels):
    save_labels(engine, "shop", [Label("one", []), Label("two", [])], {"one": "1"})
    with pytest.raises(EarfulError, match=f"0 comments and {labels}"):
        inline("erase", "--source", "shop", *which)
    assert rows(engine, "SELECT 1 FROM earful.tombstones") == []
    said = inline("erase", "--source", "shop", *which, "--yes").stdout
    assert f"Erased 0 comments and {labels}." in said
