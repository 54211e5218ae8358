"""Steam reviews of any game."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from earful.ingest.connector import Batch, Cursor, Item, WebAddress
from earful.ingest.fields import dig, from_epoch, listed
from earful.ingest.reviews import Page, ReviewConnector, ReviewOptions

BY_LAST_UPDATE, ALL_PURCHASES = 2, 1
PAGE_SIZE = 100
NO_REVIEWS = "Steam lists no reviews. Check `app` and `languages`."

_BREAKS = re.compile(r"\[(?:/?(?:h[1-6]|hr|o?list|quote|code|table|t[rhd])(?:=[^][]*)?|\*)\]", re.I)
_STYLES = re.compile(r"\[/?(?:[biu]|strike|spoiler|noparse|url)(?:=[^][]*)?\]", re.I)


class SteamOptions(ReviewOptions, kw_only=True):
    app: Annotated[int, Meta(gt=0)]
    languages: Annotated[list[str], Meta(min_length=1)] = msgspec.field(
        default_factory=lambda: ["english"]
    )
    review_bombs: bool = True
    base_url: WebAddress = "https://api.steampowered.com"


class Steam(ReviewConnector[SteamOptions]):
    options_type = SteamOptions
    service = "Steam"
    key_advice = "It needs no key, so it may be blocking this address."
    pace = 1.0

    def read(self, cursor: Cursor) -> Iterator[Batch]:
        options = self.options
        name = " ".join(map(str, (options.app, options.review_bombs, *options.languages)))
        yield from self.walk(cursor, name, self._pages(), PAGE_SIZE)
        yield Batch()

    def _pages(self) -> Iterator[Page]:
        url = self.options.base_url.rstrip("/") + "/IUserReviewsService/GetAppReviews/v1/"
        query = {
            "appid": self.options.app,
            "filter": BY_LAST_UPDATE,
            "languages": self.options.languages,
            "purchase_type": ALL_PURCHASES,
            "filter_offtopic_activity": not self.options.review_bombs,
            "num_per_page": PAGE_SIZE,
        }
        position, asked = "*", set()
        while position and position not in asked:
            asked.add(position)
            params = {"input_json": json.dumps(query | {"cursor": position})}
            answer = dig(self.request_json(url, params=params).json, "response")
            reviews = listed(dig(answer, "reviews"))
            if not reviews and position == "*":
                self.feed.notice(NO_REVIEWS)
            elif position == "*":
                self.feed.clear_notice(NO_REVIEWS)
            times = [from_epoch(dig(review, "timestamp_updated")) for review in reviews]
            yield Page([self._review(review) for review in reviews], times)
            position = dig(answer, "cursor") if reviews else ""

    def _review(self, review: Any) -> Item:
        text, liked = dig(review, "review"), dig(review, "voted_up")
        return {
            "id": dig(review, "recommendationid"),
            "text": _without_markup(text) if isinstance(text, str) else text,
            "created_at": from_epoch(dig(review, "timestamp_created")),
            "author": dig(review, "author", "steamid"),
            "language": dig(review, "language"),
            "rating": int(liked) if isinstance(liked, bool) else None,
            "subject": self.options.app,
        }


def _without_markup(text: str) -> str:
    """Removes BBCode's tags, and keeps any other brackets that the writer typed."""
    lines = _BREAKS.sub("\n", _STYLES.sub("", text)).split("\n")
    return "\n".join(filter(None, map(str.strip, lines)))
