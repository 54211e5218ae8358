"""No file, date or label gives a traceback, and no small file takes gigabytes."""

import gzip
import io
import json
import os
import resource
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import openpyxl
from hypothesis import example, given, settings
from hypothesis import strategies as st

from earful.errors import BadRecord, EarfulError
from earful.ingest.files.dates import parse_date
from earful.ingest.files.description import describe
from earful.ingest.files.options import FileOptions
from earful.ingest.files.reader import open_comments
from earful.ingest.files.rows import Stamp
from earful.model.labels import read_labels
from tests.ingest.test_files import SAVED, table

# FUZZ_EXAMPLES=5000 makes a long, unseeded run of this file.
LONG = int(os.getenv("FUZZ_EXAMPLES", "0"))
fuzz = settings(max_examples=LONG or 60, derandomize=not LONG)

TESTS = Path(__file__).parents[1]
SAMPLES = [(path.name, path.read_bytes()) for path in sorted(TESTS.glob("ingest/samples/*"))]
SAMPLES += [("book.xlsx", SAVED["book.xlsx"]), ("packed.csv.gz", SAVED["packed.csv.gz"])]
LABELS = [(path.name, path.read_bytes()) for path in sorted(TESTS.glob("model/label_samples/*"))]
LABELS += [
    ("a.atepc", b"Soup B-ASP Positive\n, O -100\n"),
    ("a.xml", b'<a><sentence><text>Hi</text><Opinion target="Hi" from="0" to="2"/></sentence></a>'),
]
NAMES = st.sampled_from(
    "text review pros cons title subject id date time updated_at revised_at rating score author "
    "deleted tags country url data reviews items comments includes tweets referenced_tweets "
    "note_tweet full_text type product Q1 Why? 1 aspects start end term polarity label "
    "annotations result value labels".split()
)
DATE_PARTS = (
    "2026 03 13 0 99999999999999999999 - / . : T Z , @ Jan PM GMT + 1e400 ² ٣ (x) ago".split()
)
DATES = st.lists(st.sampled_from([*DATE_PARTS, " "]), max_size=9).map("".join)
WORDS = ["", "true", "The lid is sturdy and easy to clean.", "RT @a: b…", "<p>&#x110000;", "\ud800"]
CELLS = st.sampled_from([*WORDS, "2026-03-01", "0001-01-01T00:00+14:00", "5"]) | DATES | st.text()
SCALARS = CELLS | st.none() | st.booleans() | st.floats() | st.integers() | st.just(10**400)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=4)
)
OBJECTS = st.lists(st.dictionaries(NAMES, SCALARS | VALUES, max_size=6), max_size=4)


@st.composite
def damaged(draw, samples):
    name, content = draw(st.sampled_from(samples))
    pieces = st.sampled_from([b'"', b"\n", b",", b"[", b"{", b"}", b"null", b"-", b"\0", b"1e999"])
    for _ in range(draw(st.integers(1, 3))):
        at, cut = draw(st.integers(0, len(content))), draw(st.sampled_from([0, 1, 3, 20, 9999]))
        content = content[:at] + draw(pieces | st.binary(max_size=3)) + content[at + cut :]
    return name, content


def read_all(path):
    with suppress(EarfulError), open_comments(str(path), FileOptions()) as file:
        describe(file)
        list(file.records(Stamp("s")))


@fuzz
@given(damaged(SAMPLES))
def test_damaged_files(write, sample):
    read_all(write(sample[1], sample[0]))


@fuzz
@given(st.lists(NAMES, min_size=1, max_size=6), st.data())
def test_any_table(write, header, data):
    rows = st.lists(st.lists(CELLS, min_size=len(header), max_size=len(header)), max_size=4)
    read_all(write(table([header, *data.draw(rows)]).encode(errors="replace")))


@fuzz
@given(OBJECTS, st.booleans())
@example([{"text": "a", "deleted": "\ud800"}], True)
def test_any_json(write, objects, as_lines):
    content = "\n".join(map(json.dumps, objects)) if as_lines else json.dumps(objects)
    read_all(path := write(content, "a.json"))
    with suppress(EarfulError):
        read_labels(path)


@fuzz
@given(DATES | SCALARS, st.sampled_from(["dmy", "mdy"]))
def test_any_date(value, order):
    with suppress(BadRecord):
        parse_date(value, order)


@fuzz
@given(damaged(LABELS))
def test_damaged_labels(write, sample):
    with suppress(EarfulError):
        read_labels(write(sample[1], sample[0]))


def stray_cell(place):
    book, output = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["A2"], book.active[place] = "text", "Good", "x"
    book.save(output)
    return output.getvalue()


def repeated_cells():
    sheet = """<office:document-content xmlns:office="o" xmlns:table="t"><office:body>
        <office:spreadsheet><table:table table:name="a">
        <table:table-row table:number-rows-repeated="1000000">
        <table:table-cell table:number-columns-repeated="60" office:value-type="float"
        office:value="1"/></table:table-row></table:table></office:spreadsheet></office:body>
        </office:document-content>"""
    with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", sheet)
    return output.getvalue()


REFUSE_EACH = """
import sys
from earful.errors import EarfulError
from earful.ingest.files.options import FileOptions
from earful.ingest.files.reader import open_comments
for name in sys.argv[1:]:
    try:
        open_comments(name, FileOptions()).__enter__()
    except EarfulError as error:
        print(error)
"""


def test_small_files_that_unpack_to_gigabytes_are_refused_in_one_gigabyte(write):
    def long_line(start):  # gzip members may follow one another
        return gzip.compress(start) + gzip.compress(b"a" * 10_000_000) * 60

    files = {
        "line.csv.gz": (long_line(b"id,text\n1,"), "a line of more than"),
        "line.jsonl.gz": (long_line(b'{"text": "'), "a line of more than"),
        "value.json.gz": (long_line(b'[{"text": "'), "one value of more than"),
        "stray.xlsx": (stray_cell("Z1048576"), "as far as cell Z1048576"),
        "corner.xlsx": (stray_cell("XFD1048576"), "as far as cell XFD1048576"),
        "repeated.ods": (repeated_cells(), "repeats"),
    }
    done = subprocess.run(
        [sys.executable, "-c", REFUSE_EACH, *(write(files[name][0], name) for name in files)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9)),
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    for (_, cause), line in zip(files.values(), done.stdout.splitlines(), strict=True):
        assert cause in line
