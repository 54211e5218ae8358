"""Writes released_imports.jsonl: what release 0.1 makes of the samples.

Run it in a checkout of commit 88d83e3:  PYTHONPATH=. python PATH/TO/record_released_imports.py
"""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec

from earful.ingest.files.options import FileOptions
from earful.ingest.files.reader import open_comments
from earful.ingest.files.rows import Stamp
from earful.types import Comment

HERE = Path(__file__).parent
AUTHOR_KEY = b"a key for tests"
# A source for each case, with its imports in order: the sample, and the columns that were named.
CASES = {
    "titles, entities and authors": [("titled.csv", {})],
    "a subject that is a headline": [("tickets_without_ids.csv", {})],
    "a misread encoding": [("cyrillic_without_ids.csv", {})],
    "stray quotes": [("stray_quote_without_ids.csv", {})],
    "new ids, dates and authors": [("steam_api.json", {})],
    "new dates and authors": [("steam_epoch_date.jsonl", {})],
    "a title and a subject": [("amazon.jsonl", {"created_at": "unixReviewTime"})],
    "ids in links": [("play_console.csv", {"created_at": "Review Submit Date and Time"})],
    "whole tweets": [("tweets_cut.jsonl", {})],
    "ids that were turned off": [("reddit_score.csv", {"id": "none", "created_at": "none"})],
    "one answer of two": [("booking.csv", {"text": "Positive_Review"})],
    "two answers in turn": [
        ("booking.csv", {"text": "Positive_Review"}),
        ("booking.csv", {"text": "Negative_Review"}),
    ],
    "one answer over another": [
        ("booking_with_ids.csv", {"text": "liked"}),
        ("booking_with_ids.csv", {"text": "disliked"}),
    ],
    "a survey": [("surveymonkey.csv", {"text": "What did you think of the product?"})],
    "an old export": [("older.csv", {})],
    "a new export": [("newer.csv", {})],
    "an old export after a new one": [("newer.csv", {}), ("older.csv", {})],
}


def imported(source, sample, columns, at):
    with open_comments(str(HERE / "samples" / sample), FileOptions(columns)) as file:
        records = file.records(Stamp(source, ZoneInfo("UTC"), AUTHOR_KEY, at))
        return {
            "source": source,
            "sample": sample,
            "sha256": file.sha256(),
            "first_at": at.isoformat(),
            "identity": file.identity(),
            "reading": repr((file.reading, None, "UTC")),
            "comments": msgspec.to_builtins([r for r in records if isinstance(r, Comment)]),
        }


if __name__ == "__main__":
    start = datetime(2026, 12, 1, tzinfo=UTC)
    lines = [
        json.dumps(imported(source, sample, columns, start + timedelta(hours=turn)))
        for source, imports in CASES.items()
        for turn, (sample, columns) in enumerate(imports)
    ]
    (HERE / "released_imports.jsonl").write_text("\n".join(lines) + "\n")
