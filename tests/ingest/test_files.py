import csv
import gzip
import io
import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earful.errors import EarfulError
from earful.ingest.files.options import FileOptions
from earful.ingest.files.reader import open_comments
from earful.ingest.files.rows import Stamp
from earful.types import Reject, parse_record
from tests.support.machine import public_data

HEADER = ["review_id", "review_date", "rating", "review"]
ROWS = [
    ["570000000000000001", "2026-03-14 09:30", "5", 'Great café, "really"; it’s good'],
    ["570000000000000002", "2026-03-02 18:00", "1", "Slow service,\nbad food"],
    ["570000000000000003", "2026-03-03 07:05", "3", "Fine"],
]
EXPECTED = [(i, datetime.fromisoformat(d + "Z"), float(r), text) for i, d, r, text in ROWS]


def table(rows=(HEADER, *ROWS), **dialect):
    output = io.StringIO()
    csv.writer(output, **{"lineterminator": "\r\n"} | dialect).writerows(rows)
    return output.getvalue()


def workbook(*rows):
    book, output = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(output)
    return output.getvalue()


def dated(spelling):
    rows = [[i, datetime.fromisoformat(d + "Z").strftime(spelling), r, t] for i, d, r, t in ROWS]
    return table([HEADER, *rows])


OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
SAVED = {
    "clean.csv": table(),
    "semicolons.csv": table(delimiter=";"),
    "tabs.tsv": table(delimiter="\t"),
    "table.txt": table(delimiter="|"),
    "quoted.CSV": table(quoting=csv.QUOTE_ALL),
    "old-mac.csv": table().replace("\r\n", "\r"),
    "bom.csv": table().encode("utf-8-sig"),
    "windows.csv": table().encode("cp1252"),
    "unicode.txt": table(delimiter="\t").encode("utf-16"),
    "title.csv": "Reviews\n\n" + table(),
    "padded-title.csv": "Reviews,,,\nExported:,today,,\n,,,\n" + table(),
    "sep.csv": "sep=;\n" + table(delimiter=";"),
    "empty-rows.csv": table([[], HEADER, ROWS[0], [""] * 4, ["  "], *ROWS[1:], []]),
    "names.csv": table([["Review ID ", "REVIEW DATE", "Stars", "Review Text"], *ROWS]),
    "reversed.csv": table([row[::-1] for row in (HEADER, *ROWS)]),
    "two-exports.csv": table([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "packed.csv.gz": gzip.compress(table().encode(), mtime=0),
    "day-first.csv": dated("%d/%m/%Y %H:%M"),
    "month-first.csv": dated("%m/%d/%y %I:%M %p"),
    "dots.csv": dated("%d.%m.%Y, %H:%M:%S"),
    "month-name.csv": dated("%B %d, %Y at %I:%M %p"),
    "tweet.csv": dated("%a %b %d %H:%M:%S +0000 %Y"),
    "clock-apart.csv": table(
        [["id", "Date", "Time", "rating", "text"], *([i, *d.split(), r, t] for i, d, r, t in ROWS)]
    ),
    "lines.jsonl": "\n\n".join(map(json.dumps, OBJECTS)),
    "array.json": json.dumps(OBJECTS, indent=2),
    "wrapped.json": json.dumps({"count": 3, "reviews": OBJECTS}),
    "book.xlsx": workbook(
        ["Reviews"], [], HEADER, *([i, d.replace(tzinfo=None), r, t] for i, d, r, t in EXPECTED)
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_however_it_was_saved(read, name):
    assert [(c.id, c.created_at, c.rating, c.text) for c in read(SAVED[name], name)] == EXPECTED


@pytest.mark.parametrize("header", ["", "text\n", "Reviews\n"])
@pytest.mark.parametrize("name", ["bare.csv", "bare.txt"])
def test_every_row_of_a_single_column_is_read(read, header, name):
    texts = ["Great food, slow service", "Nice", "review", "Bad view; worse beds, sadly"]
    assert [c.text for c in read("\ufeff" + header + "\n".join(texts), name)] == texts


@given(
    st.lists(
        st.text(st.sampled_from('ab ,;"\n\t|é'), min_size=1).map(lambda t: f"x{t}"), min_size=1
    )
)
def test_any_text_comes_back_from_a_csv(read, texts):
    assert [c.text for c in read(table([["id", "text"], *enumerate(texts)]))] == texts


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("date,text\n01/02/2026,a\n", "--date-order"),
        ("date,text\n13/02/2026,a\n02/14/2026,b\n", "mix both orders"),
        ("date,text\nsoon,a\nlater,b\nnever,c\n", "--date-column"),
        ("id,text\n5.7E+17,a\n", "rounded by a spreadsheet"),
        ("id,text\n" + "".join(f"B00{n // 2},review {n}\n" for n in range(12)), "--id-column none"),
        ("a,b\nthe screen is very good,the battery is very bad\n", "a, b.* --text-column a"),
        ("a,b,text\n2026-01-01,2026-03-01,Good\n", "a, b.* --date-column a"),
        ("id,author,text,deleted\n1,a,Good,\nNULL,a,,true\n", "--erase-authors"),
        ("", "empty"),
        (b"%PDF-1.7", "not CSV"),
        (gzip.compress(b"text\nGreat app\n" * 50, mtime=0)[:-12], "damaged"),
    ],
)
def test_ambiguity_is_refused_with_its_cause(read, content, says):
    with pytest.raises(EarfulError, match=says):
        read(content)


def test_options_settle_it(read):
    options = {"text_columns": ("Cons",), "columns": {"subject": "model"}, "date_order": "dmy"}
    content = "date,pros,cons,model,email,shop\n01/02/2026,good,bad,Mini,x@example.com,12\n"
    (comment,) = read(content, tag_columns=("shop",), **options)
    assert (comment.text, comment.subject, comment.tags) == ("bad", "Mini", {"shop": "12"})
    assert comment.created_at.month == 2


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-01 14:00",
        "2026-03-01T08:30:00Z",
        "1772353800",
        "1772353800000",
        "46082.5833333",
        "Mar 1 2026 10:30 GMT+2",
        "1 Mar 2026 00:30 PST",
    ],
)
def test_a_date_is_in_its_own_zone_or_else_the_configured_one(read, spelling):
    (comment,) = read(f"date,text\n{spelling},a\n", zone=ZoneInfo("Asia/Kolkata"))
    assert comment.created_at == datetime(2026, 3, 1, 8, 30, tzinfo=UTC)


def test_without_ids_twins_count_twice_and_a_later_export_adds_only_its_new_rows(read):
    first = {c.id for c in read("text\nGreat app\nGreat app\nBad app\n")}
    later = {c.id for c in read("text\nNew one\nBad app\nGreat app\nGreat app\n")}
    assert (len(first), len(later - first)) == (3, 1)


def test_a_comments_own_id_is_told_from_that_of_its_thread(read):
    for header in ("id,post_id", "id,review_id", "comment_id,id"):
        assert [c.id for c in read(f"{header},text\na,7,Good\nb,7,Bad\n")] == ["a", "b"]


def test_in_a_log_of_edits_the_original_is_the_oldest(tmp_path):
    (tmp_path / "log.csv").write_text("id,text,revised_at\n1,Good,\n1,Bad,2026-03-05\n")
    with open_comments(str(tmp_path / "log.csv"), FileOptions()) as file:
        original, edit = file.records(Stamp("s", revised_at=datetime.now(UTC)))
    assert (original.revised_at, edit.revised_at.day) == (None, 5)


def test_only_a_deletion_without_a_text_is_of_the_whole_author(read):
    author, comment, kept = read(
        "author,text,deleted\na,,true\na,Good,TRUE\na,,false\n", erase_authors=True
    )
    assert (author.id, bool(comment.id), kept.text) == (None, True, "")


def test_a_refused_date_is_refused_on_a_retry_too(read):
    _, reject = read("id,date,text\n1,2026-03-01,a\n2,0,b\n")
    with pytest.raises(EarfulError):
        parse_record(json.loads(reject.payload), UTC)


def test_a_made_id_survives_saving_again_and_never_changes(read):
    typed = ("café, it's good", " cafe\u0301,\xa0it’s good ")
    ids = {read(f'date,text\n2026-03-01,"{text}"')[0].id for text in typed}
    assert ids == {"cec895acf17ad33ab2e41c8b-1"}


def test_rows_of_units_and_totals_are_no_comments(read):
    items = read("date,text,stars\n,,(1-5)\n2026-03-01,,４.５\n2026-03-01,a,#DIV/0!\nTotal,,9\n")
    assert [getattr(item, "rating", "rejected") for item in items] == [
        "rejected",
        4.5,
        None,
        "rejected",
    ]
    assert isinstance(read("text,stars\nGood,5\nTotal,5\n")[1], Reject)


def test_a_broken_row_costs_only_itself(read):
    items = read(
        'id,text,date\n1,"never closed,2026-03-01\n2,too,many,cells\n3,b,soon\n4,c,2026-03-01\n'
    )
    assert [item.origin if isinstance(item, Reject) else item.id for item in items] == [
        "1",
        "file.csv, row 3",
        "file.csv, row 4",
        "4",
    ]


@pytest.mark.parametrize(
    ("name", "count", "first_date", "first_words", "broken"),
    [
        ("airline_seat_reviews.csv", 30, "2015-07-20 00:00", "LHR to Larnaca", []),
        ("airline_tweets.csv", 60, "2015-02-24 19:15", "@VirginAmerica plus", []),
        ("alexa_reviews.tsv", 60, "2018-07-31 00:00", "Love my", []),
        ("app_store_reviews.csv", 60, "2023-08-27 10:28", "Sl", []),
        ("brand_tweets.csv", 60, "2011-10-18 21:53", "Now all", []),
        ("restaurant_reviews.csv", 39, "2019-05-24 15:22", "Ambiance", ["row 7", "row 8"]),
    ],
)
def test_real_exports(read, name, count, first_date, first_words, broken):
    items = read(public_data(f"formats/exports/{name}").read_bytes(), name)
    comments = [item for item in items if not isinstance(item, Reject)]
    assert [item.origin.split(", ")[1] for item in items if isinstance(item, Reject)] == broken
    assert len({comment.id for comment in comments if comment.created_at}) == count
    assert f"{comments[0].created_at:%Y-%m-%d %H:%M}" == first_date
    assert comments[0].text.startswith(first_words)
