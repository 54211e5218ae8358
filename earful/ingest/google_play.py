"""Google Play reviews of one's own app."""

import json
import time
from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta

from earful.ingest.connector import Batch, Cursor, Item, WebAddress
from earful.ingest.fields import dig, from_epoch, listed, present, titled
from earful.ingest.http import Reply
from earful.ingest.reviews import KeyOptions, Page, ReviewConnector, signed_token
from earful.ingest.trouble import Limited, Refused, Trouble

SCOPE = "https://www.googleapis.com/auth/androidpublisher"
GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer"
PAGE_SIZE = 100
WINDOW = 7 * 86400


class GooglePlayOptions(KeyOptions, kw_only=True):
    package: Annotated[str, Meta(pattern=r"^\w+(\.\w+)+\Z", max_length=256)]
    base_url: WebAddress = "https://androidpublisher.googleapis.com"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.key and not self.key_file:
            raise ValueError("it needs a service account's JSON key, as `key_file` or `key`")


class GooglePlay(ReviewConnector[GooglePlayOptions]):
    options_type = GooglePlayOptions
    service = "Google Play"
    key_advice = 'In Play Console, give the service account the "Reply to reviews" permission.'

    _token: str | None = None
    _expiry = 0.0

    def token(self) -> str | None:
        if time.time() >= self._expiry:
            self._sign_in()
        return self._token

    def _sign_in(self) -> None:
        try:
            account = json.loads(self.options.read_key())
            url, key = str(account["token_uri"]), account["private_key"]
            claims = {"iss": account["client_email"], "scope": SCOPE, "aud": url}
        except (ValueError, KeyError, TypeError):
            raise Refused(
                "The key is not a service account's JSON key. Download it again."
            ) from None
        assertion = signed_token(claims, key, "RS256", account.get("private_key_id"))
        form = {"grant_type": GRANT, "assertion": assertion}
        reply = self.request_json(url, accept=(400, 401), method="POST", signed=False, data=form)
        self._token = dig(reply.json, "access_token")
        if not self._token:
            raise Refused(
                f"Google refused the key ({reply.summary()}). "
                "Make a new one for the service account, and check this machine's clock."
            )
        self._expiry = time.time() + float(reply.json.get("expires_in", 3600)) - 60

    def explain(self, reply: Reply) -> Trouble:
        if reply.status == 401:
            self._expiry = 0.0
        if reply.status == 403 and "quota" in reply.summary().lower():
            return Limited(f"Google Play's quota is used up ({reply.summary()}). Waiting.")
        return super().explain(reply)

    def read(self, cursor: Cursor) -> Iterator[Batch]:
        now = time.time()
        if now - cursor.get("polled", now) > WINDOW:
            self.feed.notice(
                "Google Play lists a week of reviews, and the last poll was longer ago."
            )
        yield from self.walk(cursor, self.options.package, self._pages(), PAGE_SIZE)
        cursor["polled"] = now
        yield Batch()

    def _pages(self) -> Iterator[Page]:
        base = self.options.base_url.rstrip("/")
        url = f"{base}/androidpublisher/v3/applications/{self.options.package}/reviews"
        params: dict[str, Any] = {"maxResults": PAGE_SIZE}
        while True:
            reply = self.request_json(url, params=params).json
            yield Page.by_creation(
                [self._review(review) for review in listed(reply.get("reviews"))]
            )
            token = dig(reply, "tokenPagination", "nextPageToken")
            if not token or token == params.get("token"):
                return
            params["token"] = token

    def _review(self, review: Any) -> Item:
        comments = (dig(comment, "userComment") for comment in listed(dig(review, "comments")))
        own = next(filter(None, comments), None)  # the others are the developer's replies
        text = dig(own, "text")
        return {
            "id": dig(review, "reviewId"),
            "text": titled(*text.partition("\t")[::2]) if isinstance(text, str) else text,
            "created_at": from_epoch(dig(own, "lastModified", "seconds")),
            "author": dig(review, "authorName"),
            "language": dig(own, "reviewerLanguage"),
            "rating": dig(own, "starRating"),
            "subject": self.options.package,
            "tags": present(version=dig(own, "appVersionName")),
        }
