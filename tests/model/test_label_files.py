"""Labels in every format, and what is left out of them."""

import gzip
import hashlib
import json
from pathlib import Path

import pytest

from earful.errors import EarfulError
from earful.model.labels import check_labels, fingerprint, read_labels, read_texts
from earful.types import Aspect, Label


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, content):
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        (path := tmp_path / name).write_bytes(gzip.compress(data) if ".gz" in name else data)
        labels = read_labels(path)
        assert all(a.term == one.text[a.start : a.end] for one in labels for a in one.aspects)
        assert set(read_texts(path)) >= {label.text for label in labels}
        return [(one.text, *(f"{a.term}:{a.polarity[:3]}" for a in one.aspects)) for one in labels]

    return write_and_read


def test_json_lines_lose_only_the_texts_with_bad_offsets(read, caplog):
    def line(text, start, end):
        aspect = {"start": start, "end": end, "term": "lens", "polarity": "positive"}
        return json.dumps({"text": text, "aspects": [aspect]}) + "\n"

    content = "\ufeff" + line("😍 lens", 2, 6) + "\n" + line("😍 lens!", 3, 7) + line("lens", -4, 9)
    assert read("a.jsonl.gz", content) == read("a.json", content) == [("😍 lens", "lens:pos")]
    assert "Left out 2 texts with bad offsets (first: line 3: 'lens' at 3:7" in caplog.text


def test_semeval_of_all_three_years(read, caplog):
    content = """<Reviews><sentences>
        <sentence id="1"><text>Fish &amp; chips, odd wine</text><aspectTerms>
            <aspectTerm term="wine" polarity="conflict" from="18" to="22"/>
            <aspectTerm term="Fish &amp; chips" polarity="positive" from="0" to="12"/>
        </aspectTerms></sentence>
        <sentence id="2"><text>Tasty cheap rice bowl, tea</text><Opinions>
            <Opinion target="rice bowl" category="A" polarity="positive" from="12" to="21"/>
            <Opinion target="rice bowl" category="B" polarity="positive" from="12" to="21"/>
            <Opinion target="rice" polarity="negative" from="12" to="16"/>
            <Opinion target="tea" polarity="positive" from="23" to="26"/>
            <Opinion target="tea" polarity="negative" from="23" to="26"/>
        </Opinions></sentence>
        <sentence id="3"><text>Never again</text><Opinions>
            <Opinion target="NULL" polarity="negative" from="0" to="0"/>
        </Opinions></sentence>
        <sentence id="4" OutOfScope="TRUE"><text>Next door has better soup</text></sentence>
    </sentences></Reviews>"""
    assert read("a.XML", content) == [
        ("Fish & chips, odd wine", "Fish & chips:pos"),
        ("Tasty cheap rice bowl, tea", "rice bowl:pos"),
        ("Never again",),
    ]
    assert [message.partition(": ")[2] for message in caplog.messages] == [
        "Left out 2 spans of conflicting polarity (first: sentence 1).",
        "Left out 1 span overlapped by a longer one (sentence 2).",
        "Left out 1 opinion without a target in the text (sentence 3).",
        "Left out 1 sentence marked out of scope (sentence 4).",
    ]


def test_atepc_joins_the_copies_of_a_sentence(read, caplog):
    blocks = [
        "Soup B-ASP Positive|, O -100|wine B-ASP -100|list I-ASP -100",
        "Hello O -999",
        "Soup B-ASP -100|, O -100|wine B-ASP Negative|list I-ASP Negative",
        "Tea B-ASP Neutral|cake B-ASP -100",
    ]
    content = "\r\n\r\n".join(block.replace("|", "\r\n") for block in blocks)
    assert read("a.atepc", content) == [
        ("Soup , wine list", "Soup:pos", "wine list:neg"),
        ("Hello",),
    ]
    assert "1 text with an aspect whose polarity is never stated (line 13)" in caplog.text


def test_label_studio_however_it_counted(read, caplog):
    def note(start, end, quote, name="Negative", **more):
        span = {"start": start, "end": end, "text": quote}
        values = [span | {"labels": [name]}]
        values += [span | {"choices": ["POS"]}] * (name == "Aspect") + [{"choices": ["Negative"]}]
        return {"result": [{"value": value} for value in values] + [{"type": "relation"}], **more}

    def task(text, *annotations):
        return {"data": {"text": "a title", "body": text}, "annotations": annotations}

    tasks = [
        task("😍 lens now", note(2, 7, "lens ", "Aspect")),
        task("😍😍 lens old", note(5, 9, "lens")),
        task("a\r\nb\r\nlens cap", note(4, 8, "lens")),
        task("lens\ncap", note(0, 8, "lens\\ncap")),
        task("lens agreed", note(0, 4, "lens"), note(0, 4, "lens")),
        task("lens ruled", note(0, 4, "lens"), note(0, 4, "lens", "Neutral", ground_truth=True)),
        task("nothing", {"result": []}),
        task("lens argued", note(0, 4, "lens"), note(0, 4, "lens", "Positive")),
        task("skipped", {"result": [], "was_cancelled": True}),
        task("not yet"),
        task("lens shifted", note(1, 5, "lens")),
        task("lens unnamed", note(0, 4, "lens", "Thing")),
    ]
    assert [label[1:] for label in read("a.json", tasks)] == [
        *[("lens:pos",), ("lens:neg",), ("lens:neg",), ("lens\ncap:neg",)],
        *[("lens:neg",), ("lens:neu",), ()],
    ]
    for said in ("1 task on which", "2 tasks skipped", "bad offsets (task 11", "task 12: 'Thing'"):
        assert said in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.xml", "<a><sentence><text>Hi</text><Opinion category='A'/></sentence></a>", "no span"),
        ("a.xml", "<a><sentence>", "no element found"),
        ("a.atepc", "Soup B-ASP 2", "not positive, negative or neutral"),
        ("a.atepc", "Soup O -100\nand so on", "line 2 is not a word"),
        ("a.json", [{"text": "Hi", "label": []}], "not JSON-MIN"),
        ("a.json", "[{", "truncated"),
        ("a.jsonl", '{"text": "Hi"}', "line 1 has no `aspects`"),
        ("a.jsonl", "", "no labels"),
        ("a.txt", "Soup####Soup=T-POS", "earful reads JSON Lines"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(read, name, content, said):
    with pytest.raises(EarfulError, match=f"{name}.*{said}"):
        read(name, content)


TIMER = [(4, 9, "negative")]


@pytest.mark.parametrize(
    ("name", "spans"),
    [
        ("ls_choice_only_task.json", [TIMER]),
        ("ls_offsets_as_text.json", [[(4, 7, "positive"), (27, 33, "negative")]]),
        ("ls_double_space.json", [[(4, 17, "negative")], TIMER]),
        ("ls_crlf_and_emoji.json", [[(14, 19, "negative")], TIMER]),
        ("labels_float_offsets.jsonl", [TIMER]),
        ("doccano.jsonl", [TIMER]),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_samples_as_tools_and_windows_save_them(tmp_path, name, spans, encoding):
    content = (Path(__file__).with_name("label_samples") / name).read_text("utf-8")
    (tmp_path / name).write_text(content, encoding, newline="\r\n")
    labels = read_labels(tmp_path / name)
    assert [[(a.start, a.end, a.polarity) for a in one.aspects] for one in labels] == spans


def test_doccano_in_each_version_and_our_own_labels_as_an_array(read, caplog):
    entity = {"label": "POS", "start_offset": 0, "end_offset": 3}
    lines = [{"labels": [[0, 3, "pos"]]}, {"entities": [entity]}, {"label": []}, {"label": ["neg"]}]
    content = "\n".join(json.dumps({"text": "tea cup"} | line) for line in lines)
    assert read("a.jsonl", content) == [("tea cup", "tea:pos")] * 2
    assert "2 texts from doccano with no span" in caplog.text
    aspect = {"start": 0, "end": 3, "term": "tea", "polarity": "Positive"}
    assert read("a.json", [{"text": "tea cup", "aspects": [aspect]}]) == [("tea cup", "tea:pos")]


def test_the_check_reports_offsets_conflicts_and_overlap():
    def label(text, polarity="positive", start=0):
        return Label(text, [Aspect(start, start + 3, "tea", polarity)])

    labels = [label("tea a"), label("tea b"), label("tea a"), label("tea b", "negative")]
    labels += [label("tea c", start=1), label("tea d"), Label("tea e", label("").aspects * 2)]
    kept, report = check_labels(labels, {fingerprint("TEA, d!")})
    assert kept == [label("tea a")]
    assert [line.partition(" (")[0] for line in report.lines()] == [
        "Left out 2 texts with bad offsets",
        "Left out 1 repeat of a label.",
        "Left out 1 text labelled in conflicting ways",
        "Left out 1 text kept for evaluation",
    ]


def test_fingerprints_tell_other_scripts_apart_and_keep_to_ascii_for_english():
    assert fingerprint("Café, 10/10 😍") == hashlib.sha1(b"caf1010").hexdigest()
    texts = ["Хорошо", "Плохо", "Хорошо 5", "Плохо 5", "很好", "😍", "😡", ""]
    assert len(set(map(fingerprint, texts))) == len(texts)
    assert fingerprint("очень  ПЛОХО!") == fingerprint("Очень плохо")
