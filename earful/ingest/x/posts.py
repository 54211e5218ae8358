"""X's posts as comments. Each field is read under its old name and its new one."""

import html
import re
from datetime import UTC, datetime, timedelta
from typing import Any

from earful.ingest.connector import Item
from earful.ingest.fields import as_time, dig, listed, present

EPOCH = datetime(2010, 11, 4, 1, 42, 54, 657_000, UTC)
_ESCAPED = re.compile("&(?:amp|lt|gt);")


def time_of(post_id: Any) -> datetime | None:
    """An id holds its time, in milliseconds, above 22 other bits."""
    if not re.fullmatch("[0-9]{1,19}", str(post_id)):
        return None
    return EPOCH + timedelta(milliseconds=int(post_id) >> 22)


def id_at(moment: float) -> int:
    """The lowest id that a post written at this time can have."""
    return round((moment - EPOCH.timestamp()) * 1000) << 22


def versions(post: Any) -> list[Any]:
    """The ids of the post and its edits, oldest first."""
    history = dig(post, "edit_history_tweet_ids") or dig(post, "edit_history_post_ids")
    return listed(history) or [dig(post, "id")]


def _is_retweet(post: Any) -> bool:
    references = listed(dig(post, "referenced_tweets") or dig(post, "referenced_posts"))
    # Under the new names, references come only as an expansion, which is paid for.
    by_text = not dig(post, "author_id") and str(dig(post, "text")).startswith("RT @")
    return by_text or any(dig(reference, "type") == "retweeted" for reference in references)


def _comment(post: Any, subject: str | None) -> Item:
    own, history = dig(post, "id"), versions(post)
    text = dig(post, "note_tweet", "text") or dig(post, "note_post", "text") or dig(post, "text")
    created, revised, begun = dig(post, "created_at"), time_of(own), time_of(history[0])
    if revised and begun:
        # An edit has its own id and date, but the comment keeps those of the first version.
        created = stated - (revised - begun) if (stated := as_time(created)) else begun
        revised += timedelta(microseconds=history.index(own) if own in history else len(history))
    return {
        "id": history[0],
        "ref": own,
        "text": _ESCAPED.sub(lambda m: html.unescape(m[0]), text)
        if isinstance(text, str)
        else text,
        "created_at": created,
        "revised_at": revised,
        "url": f"https://x.com/i/status/{own}",
        "author": dig(post, "author_id"),
        "language": dig(post, "lang"),
        "subject": subject,
        "tags": present(conversation_id=dig(post, "conversation_id")),
    }


def comments(posts: list[Any], subject: str | None) -> list[Item]:
    """Retweets are left out, since each is a shortened copy of someone else's opinion."""
    return [_comment(post, subject) for post in posts if not _is_retweet(post)]
