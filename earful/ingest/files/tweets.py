"""The whole text of a tweet, which X's APIs cut in the field named `text`."""

import re
from typing import Any

from earful.ingest.fields import dig, listed
from earful.ingest.files.table import Row, flatten

# Where the whole text is, the likeliest first.
LONGER = ("note_tweet.text", "note_post.text", "extended_tweet.full_text", "full_text")
RETWEETED = "retweeted_status."
REFERENCED = "referenced_tweets"
_RETWEET = re.compile(r"RT @\w+: ")


def attach_referenced(page: Row) -> None:
    """Copies each tweet that a page includes into the references to it."""
    included = listed(dig(page, "includes", "tweets"))
    by_id = {str(dig(tweet, "id")): tweet for tweet in included if isinstance(tweet, dict)}
    for tweet in listed(page.get("data")) if by_id else ():
        for reference in listed(dig(tweet, REFERENCED)):
            if isinstance(reference, dict):
                reference.update(by_id.get(str(reference.get("id")), {}) | reference)


def _first_text(row: Row, prefix: str, fields: tuple[str, ...]) -> str:
    texts = (row.get(prefix + field) for field in fields)
    return next((text for text in texts if text and isinstance(text, str)), "")


class WholeTweet:
    """For the tweets whose text is in `column`."""

    def __init__(self, column: str) -> None:
        self._prefix = prefix = column.removesuffix(column.rpartition(".")[2])
        retweeted = [RETWEETED + field for field in (*LONGER, "text")]
        self._signs = {prefix + field for field in (*LONGER, *retweeted, REFERENCED)} - {column}

    def text(self, row: Row, cut: str) -> str:
        if row.keys().isdisjoint(self._signs):
            return cut
        whole = _first_text(row, self._prefix, LONGER)
        if retweet := _RETWEET.match(cut):
            original = _first_text(row, self._prefix + RETWEETED, (*LONGER, "text"))
            reference: Any
            for reference in listed(row.get(self._prefix + REFERENCED)):
                if dig(reference, "type") == "retweeted":
                    original = original or _first_text(flatten(reference), "", (*LONGER, "text"))
            whole = retweet[0] + original if original else whole
        return whole or cut
