"""Exports of each kind are read rightly with no options."""

import io
import json
from datetime import UTC, datetime
from pathlib import Path

import pyarrow
import pytest
from pyarrow import parquet

from earful.authors import hash_author
from earful.config import read_settings
from earful.ingest.files.description import describe
from earful.ingest.files.options import FileOptions
from earful.ingest.files.preview import preview_file
from earful.ingest.files.reader import open_comments
from earful.types import ROW_TAG, Reject
from tests.ingest.test_files import table, workbook

SAMPLES = Path(__file__).with_name("samples")
LID, TIMER = "The lid is sturdy and easy to clean.", "The timer broke after a week."
BOX = "Delivery was quick and the box was neat."
TWEET = (
    "We moved house last month and spent most of the weekend unpacking boxes and setting "
    "everything up in the new kitchen, and after all that the dishwasher is terrible."
)
STAYS = [
    *("The staff were kind and helpful", "The shower was cold every morning"),
    *("The breakfast was fresh and varied", "The bed was far too hard"),
]
RUSSIAN = [
    "Батарея ужасная, держит заряд всего два часа",
    "Экран отличный, но доставка была очень долгой",
]
# For each sample, the values of some fields in all its comments. Texts are [LID, TIMER] by default.
EXPECTED = {
    "cyrillic.csv": {"text": [*RUSSIAN, LID]},
    "stray_quote.csv": {
        "id": list("123456"),
        "text": [
            "Great screen",
            '"Awful battery',
            "Slow delivery",
            "Kind staff",
            'Too small at 15"',
            "Good price",
        ],
    },
    "apify_empty_rating.csv": {
        "rating": [5, 1],
        "url": ["https://maps.example/review/1", "https://maps.example/review/2"],
    },
    "reddit_score.csv": {"text": [TIMER, LID], "rating": [None, None]},
    "steam_epoch_date.jsonl": {"day": ["2019-06-29", "2019-06-30"], "author": ["p1", "p2"]},
    "steam_api.json": {
        "day": ["2025-04-11", "2025-04-12"],
        "id": ["11", "12"],
        "author": ["71", "72"],
    },
    "relative_age.json": {"created_at": [None, None]},
    "tweets_cut.jsonl": {"text": [TWEET, f"RT @user_a: {TWEET}", TWEET]},
    "qualtrics.csv": {
        "text": [LID, TIMER, BOX],
        "id": ["R_1", "R_2", "R_3"],
        "day": ["2026-01-05", "2026-01-06", "2026-01-07"],
        "rating": [9, 3, 8],
        "question": ["What should we improve about the service?"] * 3,
    },
    "booking_with_ids.csv": {
        "text": STAYS,
        "id": ["1/liked", "1/disliked", "2/liked", "2/disliked"],
        ROW_TAG: [None, "1/liked", None, "2/liked"],
    },
    "html_topic.csv": {"text": ["Loved the fish & chips"] * 2},
    "play_console.csv": {
        "day": ["2026-01-05", "2026-01-07"],
        "id": ["1", "2"],
        "subject": ["com.example.app"] * 2,
    },
    "youtube_api.json": {
        "day": ["2026-01-01", "2026-01-02"],
        "id": ["t1", "t2"],
        "author": ["user_a", "user_b"],
    },
    "twarc2_stream.jsonl": {
        "created_at": [datetime(2026, 1, 5, 10, tzinfo=UTC)] * 2,
        "id": ["1", "2"],
        "author": ["u1", "u2"],
    },
    "amazon.jsonl": {
        "text": [f"Good\n{LID}", f"Bad\n{TIMER}"],
        "day": ["2015-09-04", "2013-11-14"],
    },
    "kibana_date.csv": {"day": ["2026-01-29", "2026-02-02"]},
    "booking.csv": {
        "text": [STAYS[at] for at in (1, 0, 3, 2)],
        "rating": [7.5, 7.5, 8.3, 8.3],
        "question": ["Negative_Review", "Positive_Review"] * 2,
        "subject": ["Hotel One"] * 4,
    },
    "surveymonkey.csv": {"question": ["What did you think of the product?"] * 2},
    "surveymonkey_wide.csv": {"question": ["In your own words, what did you think?"] * 2},
    "twarc2_pages.jsonl": {"text": [LID, TIMER, BOX]},
    "list_of_strings.json": {},
    "null_text.jsonl": {"text": ["", TIMER], "rating": [5, 1]},
    "reviews.parquet": {"text": ["The lid is sturdy.", TIMER]},
}


def field(comment, name):
    if name == "day":
        return comment.created_at.date().isoformat()
    return getattr(comment, name) if hasattr(comment, name) else (comment.tags or {}).get(name)


def check(comments, expected):
    for name, values in ({"text": [LID, TIMER]} | expected).items():
        wanted = [v and hash_author(v, b"") for v in values] if name == "author" else values
        assert [field(comment, name) for comment in comments] == wanted, name


@pytest.mark.parametrize("name", EXPECTED)
def test_samples(read, name):
    check(read((SAMPLES / name).read_bytes(), name), EXPECTED[name])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("qualtrics.csv", {"text_columns": ("Q2",), "columns": {"created_at": "none"}}),
        ("booking_with_ids.csv", {"text_columns": ("liked", "disliked")}),
    ],
)
def test_samples_with_their_texts_named(read, name, options):
    check(read((SAMPLES / name).read_bytes(), **options), {"text": EXPECTED[name]["text"]})


def test_a_tickets_headline_is_a_title_and_no_product(read):
    first, second = read((SAMPLES / "zendesk.json").read_bytes(), "tickets.json")
    assert (first.text, first.subject, second.subject) == (
        f"Question about my lid\n{LID}",
        None,
        None,
    )


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Bateria jest słaba, ekran świetny, ale głośnik źle działa i często się zacina", "cp1250"),
        ("電池がすぐに切れます。画面はきれいです", "shift_jis"),
        ("Don’t buy. Won’t charge", "cp1252"),
        ("Costs €20, not worth it", "cp1252"),
        ("naïve design", "cp1252"),
        ("The café was nice but it’s slow", "mac_roman"),
    ],
)
def test_other_code_pages(read, text, encoding):
    check(read(table([["id", "text"], [1, text]]).encode(encoding)), {"text": [text]})


def lines(*items):
    return "\n".join(map(json.dumps, items))


def as_parquet(**columns):
    parquet.write_table(pyarrow.table(columns), output := io.BytesIO())
    return output.getvalue()


def pair(**columns):
    """A CSV file of the two usual comments, with other columns beside them."""
    return table([[*columns, "text"], *zip(*columns.values(), [LID, TIMER], strict=True)])


RETWEET = {
    "id": "9",
    "text": "RT @a: The lid is…",
    "referenced_tweets": [{"type": "retweeted", "id": "1"}],
}
FLAT_RETWEET = RETWEET | {"referenced_tweets": [{"type": "retweeted", "text": LID}]}
ANSWERED = {
    "product_name": "Kettle",
    "star_rating": 4.5,
    "is_public": True,
    "comment_answers": {
        "love": {"text": "What do you like best?", "value": LID},
        "hate": {"text": "What do you dislike?", "value": TIMER},
    },
    "secondary_answers": {"ease": {"text": "Is it easy to use?", "value": 7.0}},
    "submitted_at": "2026-03-01T08:00:00Z",
}
FROM_ANSWERED = {
    "question": ["What do you like best?", "What do you dislike?"],
    "rating": [4.5] * 2,
    "subject": ["Kettle"] * 2,
    "day": ["2026-03-01"] * 2,
}
FORM = [
    [
        "Timestamp",
        "Your name",
        "How satisfied are you?",
        "What did you like?",
        "What could we improve?",
        "How likely are you to recommend us?",
    ],
    [
        "2026/01/05 10:00:00 AM GMT+1",
        "User Number One Junior",
        "Neither satisfied nor dissatisfied",
        LID,
        TIMER,
        "7",
    ],
    [
        "2026/01/06 11:00:00 AM GMT+1",
        "User Number Two Senior",
        "Very satisfied",
        "N/A",
        "Parking",
        "9",
    ],
    ["2026/01/07 11:00:00 AM GMT+1", "", "Very satisfied", "", "", "10"],
]
ANSWERS = {"text": [LID, TIMER, "Parking", ""], "rating": [7, 7, 9, 10]}
PLAY = [
    {"reviewId": n, "comments": [{"userComment": {"text": t, "starRating": n}}]}
    for n, t in ((5, LID), (1, TIMER))
]
NANOSECONDS = pyarrow.array([1_767_607_200_000_000_001] * 2, pyarrow.timestamp("ns"))
INCIDENT = ["number", "short_description", "caller_id", "priority"]
TICKED = "to boil water for my tea"
KINDS = {
    "form.csv": (table(FORM), ANSWERS),
    "form.xlsx": (workbook(*FORM), ANSWERS),
    "spaced.csv": (
        (SAMPLES / "qualtrics.csv").read_text().replace("\n", "\n\n"),
        {"text": [LID, TIMER, BOX]},
    ),
    "no-rows.csv": ("id,pros,cons\n", {"text": []}),
    "twarc2-page.jsonl": (
        lines(
            {"data": [RETWEET], "includes": {"tweets": [{"id": "1", "text": LID}]}}, {"meta": {}}
        ),
        {"text": [f"RT @a: {LID}"]},
    ),
    "twarc2-flat.jsonl": (lines(FLAT_RETWEET), {"text": [f"RT @a: {LID}"]}),
    "pages.json": (json.dumps([{"items": [{"body": LID}]}, {"items": [{"body": TIMER}]}]), {}),
    "pages-in-turn.json": (
        "".join(json.dumps({"results": [{"body": t}]}, indent=1) for t in (LID, TIMER)),
        {},
    ),
    "products.jsonl": (
        lines(
            {"product": "Kettle", "description": BOX, "reviews": [{"text": LID}, {"text": TIMER}]}
        ),
        {"subject": ["Kettle"] * 2},
    ),
    "keyed.json": (json.dumps({"reviews": {"11": {"review": LID}, "12": {"review": TIMER}}}), {}),
    "pandas.json": (
        json.dumps({"text": {"0": LID, "1": TIMER}, "stars": {"0": 5, "1": 1}}),
        {"rating": [5, 1]},
    ),
    "play-api.json": (json.dumps({"reviews": PLAY}), {"id": ["5", "1"], "rating": [5, 1]}),
    "html.jsonl": (lines({"content": f"<p>{LID}</p>"}, {"content": f"<p><b>{TIMER}</b></p>"}), {}),
    "typed-tags.csv": ("text\n<b>Bold</b> &copy<br>x", {"text": ["<b>Bold</b> &copy\nx"]}),
    "nested.parquet": (
        as_parquet(
            review=[{"text": LID, "stars": 5.0}, {"text": TIMER, "stars": float("nan")}],
            at=NANOSECONDS,
        ),
        {"rating": [5, None], "day": ["2026-01-05"] * 2},
    ),
    "no-header.csv": (
        f"7,2026-03-01,{LID}\n8,2026-03-02,{TIMER}\n",
        {"day": ["2026-03-01", "2026-03-02"]},
    ),
    "no-header-stars-and-titles.csv": (
        table([[5, "The lid is…", f"{LID} {BOX}"], [1, "Broken", TIMER], [5, "Quick", BOX]]),
        {"text": [f"{LID} {BOX}", f"Broken\n{TIMER}", f"Quick\n{BOX}"], "rating": [5, 1, 5]},
    ),
    "no-header-numbers-and-names.csv": (
        table([[3, 1, "Ann Lee", LID], [4, 1, "Bo Ray", TIMER]]),
        {"rating": [None] * 2},
    ),
    "rating-with-its-scale.csv": (pair(User_Rating_Out_Of_5=[5, 1]), {"rating": [5, 1]}),
    "film-diary.csv": (
        pair(Name=["Heat", "Big Fish"], Year=[1995, 2003], Rewatch=["Yes", ""]),
        {"subject": ["Heat", "Big Fish"]},
    ),
    "name-and-year.csv": (
        pair(Name=["Ann", "Bo"], Year=[1995, 2003]),
        {"author": ["Ann", "Bo"], "subject": [None] * 2},
    ),
    "book-shelf.csv": (
        table(
            [
                ["Book Id", "Title", "Author", "My Rating", "Average Rating", "My Review"],
                [71, "Tides", "Ann Lee", 4, 4.26, LID],
                [35, "Salt", "Bo Ray", 5, 3.9, ""],
                [90, "The Long Road", "Bo Ray", 0, 4.1, TIMER],
            ]
        ),
        {
            "text": [LID, "", TIMER],
            "subject": ["Tides", "Salt", "The Long Road"],
            "rating": [4, 5, None],
            "author": [None] * 3,
        },
    ),
    "reviewers.csv": (pair(reviewers=["By Ann", "By Bo"]), {"author": ["By Ann", "By Bo"]}),
    "incidents.csv": (
        table([INCIDENT, ["INC0000012", LID, "Ann", "4 - Low"], ["INC0000007", TIMER, "Bo", ""]]),
        {"id": ["INC0000012", "INC0000007"], "author": ["Ann", "Bo"]},
    ),
    "described-incident.csv": (
        table([[*INCIDENT, "description"], ["INC0000012", "No timer", "Ann", "4 - Low", TIMER]]),
        {"text": [f"No timer\n{TIMER}"]},
    ),
    "described-products.csv": (pair(short_description=["A steel kettle", "A small oven"]), {}),
    "overall-in-words.csv": (
        table([["Overall", "Pros", "Cons"], [BOX, LID, TIMER]]),
        {"text": [BOX, LID, TIMER], "rating": [None] * 3},
    ),
    "overall-as-a-mark.csv": (
        table([["Overall", "Pros", "Cons"], ["4.0 out of 5 stars", LID, TIMER]]),
        {"rating": [4, 4]},
    ),
    "checkboxes.csv": (
        table([["#", TICKED, "Why?"], ["a1" * 16, TICKED, LID], ["b2" * 16, "", TIMER]]),
        {"id": ["a1" * 16, "b2" * 16]},
    ),
    "anonymous-form.csv": (
        table(
            [
                ["Id", "Email", "Name", "Please explain your rating", "What could we improve?"],
                [1, "anonymous", "", LID, TIMER],
            ]
        ),
        {"author": [None] * 2},
    ),
    "no-header-and-a-number-for-an-answer.csv": (
        table([["2026-03-01", 7], ["2026-03-02", LID], ["2026-03-03", TIMER]]),
        {"text": ["7", LID, TIMER]},
    ),
    "questions-in-objects.jsonl": (lines({"id": 7, "attributes": ANSWERED}), FROM_ANSWERED),
    "python-in-cells.csv": (table([["id", "attributes"], [7, repr(ANSWERED)]]), FROM_ANSWERED),
    "json-in-cells.csv": (table([["id", "attributes"], [7, json.dumps(ANSWERED)]]), FROM_ANSWERED),
    "text-beside-a-value.jsonl": (
        lines(*({"review": {"text": text, "value": 5}} for text in (LID, "Why so slow?"))),
        {"text": [LID, "Why so slow?"]},
    ),
    "empty-text-column.csv": (f"text,comment\n,{LID}\n,{TIMER}\n", {}),
    "reply.csv": (f"review,response\n{LID},{BOX}\n{TIMER},{BOX}!\n", {}),
    "reply-named-as-a-text.csv": (
        table([["reviewComments", "responseText"], [LID, BOX], [TIMER, ""]]),
        {},
    ),
    "reply-beside-pros-and-cons.csv": (
        table([["pros", "cons", "response_text"], [LID, TIMER, BOX]]),
        {},
    ),
    "survey-responses.csv": (
        table([["feedback", "response_text"], ["up", LID], ["down", TIMER]]),
        {},
    ),
    "survey-after-an-order.csv": (
        table(
            [
                ["Topic", "Customer Remarks", "order_date", "reported at", "Survey_response_Date"],
                [
                    "Help with a return or refund",
                    "Very good",
                    "2026-02-01",
                    "2026-02-20",
                    "01-Mar-26",
                ],
                ["Where my order has got to", TIMER, "2026-02-05", "2026-02-25", "02-Mar-26"],
            ]
        ),
        {"text": ["Very good", TIMER], "day": ["2026-03-01", "2026-03-02"]},
    ),
    "title-of-a-review-comment.csv": (
        pair(review_comment_title=["", "Broken"]),
        {"text": [LID, f"Broken\n{TIMER}"]},
    ),
    "details-after-the-time.csv": (
        pair(info=["2026-03-01 12:21 | Variation: White", "2026-03-02 08:05"]),
        {"day": ["2026-03-01", "2026-03-02"]},
    ),
    "remarks-of-staff.csv": (table([["description", "remarks"], [LID, BOX], [TIMER, ""]]), {}),
    "clothes.csv": (pair(Clothing_ID=[767, 1080]), {"subject": ["767", "1080"]}),
    "stores.csv": (pair(store_name=["Leeds", "York"]), {"subject": ["Leeds", "York"]}),
    "products-in-stores.csv": (
        pair(store_name=["Leeds", "York"], sku=["K1", "K2"]),
        {"subject": ["K1", "K2"]},
    ),
    "fetched.csv": (pair(scraped_at=["2026-05-01"] * 2), {"created_at": [None] * 2}),
    "published.csv": (
        pair(published_at=["2026-03-09"] * 2, submitted_at=["2026-03-01"] * 2),
        {"day": ["2026-03-01"] * 2},
    ),
    "lead-in.csv": (
        pair(date=["Reviewed in Canada on March 3, 2021"] * 2),
        {"day": ["2021-03-03"] * 2},
    ),
    "small-votes.csv": (pair(score=[1, 3], subreddit=["a", "a"]), {"rating": [None] * 2}),
    "average.csv": (pair(product_rating=[4.3, 4.3]), {"rating": [None] * 2}),
    "spelt-ratings.csv": (pair(rating=["FIVE", "Overall2"]), {"rating": [5, 2]}),
    "made-up-title.csv": (
        pair(title=["The lid is…", "Broken"]),
        {"text": [LID, f"Broken\n{TIMER}"]},
    ),
    "title-in-a-word.csv": (
        "title,text\nNo,Nothing works\nGreat,Great lid\nThe timer br,The timer broke\n",
        {"text": ["No\nNothing works", "Great lid", "The timer broke"]},
    ),
    "placeholders.csv": (
        pair(review_title=["NULL", "None"], product=["N/A", "B&amp;Q drill"]),
        {"subject": [None, "B&Q drill"]},
    ),
    "noted.json": (
        json.dumps({"comment": "Exported today", "reviews": [{"body": LID}, {"body": TIMER}]}),
        {},
    ),
    "product-name.csv": (pair(asin=["B1"] * 2, title=["Kettle"] * 2), {"subject": ["Kettle"] * 2}),
    "segments.csv": (
        pair(
            appVersion=["1.10", ""],
            country=["FR", "DE"],
            city=["a", "b"],
            channel=["UC1234567890abcdefghijkl"] * 2,
        ),
        {"tags": [{"appVersion": "1.10", "country": "FR"}, {"country": "DE"}]},
    ),
}


@pytest.mark.parametrize("name", KINDS)
def test_other_kinds(read, name):
    content, expected = KINDS[name]
    check(read(content, name), expected)


@pytest.mark.parametrize(
    ("name", "cells", "taken"),
    [
        ("uniqueID", ["97768", "3350"], True),
        ("uniqueId", ["ann", "bo_77"], False),
        ("Unique id", [f"{n * 8}-6a8b-4521-a2d4-{n * 12}" for n in "ab"], True),
        ("Ticket #", ["250635", "223441"], True),
        ("Ticket #", ["1", "2"], False),
        ("#", ["1", "2"], False),
        ("number", ["07700900001", "07700900002"], False),
        ("number", ["SKU00001", "SKU00001"], False),
    ],
)
def test_a_vague_name_is_the_id_only_if_its_values_look_like_ids(read, name, cells, taken):
    assert ([comment.id for comment in read(pair(**{name: cells}))] == cells) == taken


def test_a_text_of_several_lines_is_not_taken_for_stray_quotes(read):
    texts = ["Pros, in short:\n1, the screen\n2, the price", "Good, cheap\nBad, slow"]
    check(read(table([["id", "text"], *enumerate(texts)])), {"text": texts})


@pytest.mark.parametrize("cell", ["{'text': 'cut", "{1, 2}", "{'text': b'a'}", "{'text': open()}"])
def test_a_cell_that_is_no_object_costs_only_its_row(read, cell):
    cells = [repr({"text": LID}), cell, repr({"text": TIMER})]
    first, bad, last = read(table([["id", "data"], *enumerate(cells)]))
    check([first, last], {})
    assert isinstance(bad, Reject)


def test_a_json_array_is_read_across_blocks(read, monkeypatch):
    monkeypatch.setattr("earful.ingest.files.json_files.BLOCK", 7)
    check(read(json.dumps([{"text": LID, "n": 1234567}, TIMER], indent=1), "a.json"), {})


def test_the_user_is_told_what_was_not_found_and_what_could_be_kept(write):
    rows = [
        [f"B{n % 2}", f"{n + 1} years ago", ("Leeds", "York")[n % 2], f"Review {n}"]
        for n in range(12)
    ]
    path = write(table([["id", "date", "branch_town", "text"], *rows]))
    with open_comments(str(path), FileOptions()) as file:
        assert describe(file) == [
            "file.csv: a table separated by commas; text from 'text'.",
            "  'date' holds ages such as '1 years ago'.",
            "  'id' is not taken for the id, because many comments share a value.",
            "  It has no dates, so its comments count on the day of their first import.",
            "  Not found: id, rating, author, subject.",
            "  Not kept as tags: 'id', 'branch_town'. To filter by one: --tag-column id",
        ]


def test_the_user_is_told_of_nested_replies(write):
    post = {"text": LID, "replies": [{"body": BOX}], "entities": {"hashtags": [{"text": "lid"}]}}
    with open_comments(str(write(lines(post, post), "a.jsonl")), FileOptions()) as file:
        assert file.choice.notices == ["The texts nested under 'replies' are not read."]


def test_the_business_own_messages_are_left_out_unless_asked_for(write, read):
    content = pair(inbound=[True, False])
    both = read(content, tag_columns=["inbound"])
    check(both, {"inbound": ["True", "False"]})
    assert [comment.id for comment in read(content)] == [both[0].id]
    assert len(read(pair(incoming=[12, 0]))) == 2
    with open_comments(str(write(content)), FileOptions()) as file:
        assert "Rows whose 'inbound' is false" in describe(file)[1]


def test_a_placeholder_beside_a_rating_is_no_text_and_keeps_its_id(read):
    content = table([["stars", "review"], [5, "No review"], [1, "No review can do it justice"]])
    rated, unrated = read(content), read(content, columns={"rating": "none"})
    check(rated, {"text": ["", "No review can do it justice"], "id": [c.id for c in unrated]})


def test_a_preview_shows_the_rows_even_when_it_needs_an_option(write):
    path = write(f"a,b,date\n{LID},{TIMER},01/02/2026\n")
    unsure = preview_file(path, "x.csv")
    assert (unsure.needs, unsure.rows[0]["b"]) == ("text-column", TIMER)
    assert "--" not in unsure.problem
    assert preview_file(path, "x.csv", FileOptions(("b",))).needs == "date-order"
    settled = preview_file(path, "x.csv", FileOptions(("b",), date_order="dmy"))
    assert (settled.problem, settled.row_count, settled.roles) == (None, 1, {"created_at": "date"})
    check(settled.comments, {"text": [TIMER], "day": ["2026-02-01"]})


def test_a_setting_that_is_one_of_a_few_words_may_be_in_any_case(write):
    settings = read_settings(write('device = "CPU"\nlog_format = "Json"', "earful.toml"))
    assert (settings.device, settings.log_format) == ("cpu", "json")
