"""App Store reviews: of any app from the public feed, or of one's own from App Store Connect."""

from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta

from earful.ingest.connector import Batch, Cursor, Item, WebAddress
from earful.ingest.fields import dig, listed, present, titled
from earful.ingest.reviews import KeyOptions, Page, ReviewConnector, signed_token
from earful.ingest.trouble import Refused, Trouble

PUBLIC_URL = "https://itunes.apple.com"
CONNECT_URL = "https://api.appstoreconnect.apple.com"
PUBLIC_PAGES, PUBLIC_PAGE_SIZE, CONNECT_PAGE_SIZE = 10, 50, 200

Country = Annotated[str, Meta(pattern=r"^[A-Za-z]{2}\Z")]


class AppStoreOptions(KeyOptions, kw_only=True):
    app: Annotated[int, Meta(gt=0)]
    countries: Annotated[list[Country], Meta(min_length=1)] | None = None
    key_id: str | None = None
    issuer_id: str | None = None
    base_url: WebAddress | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        parts = (self.key or self.key_file, self.key_id, self.issuer_id)
        if any(parts) and not all(parts):
            raise ValueError(
                "App Store Connect needs `key_id`, `issuer_id` and `key_file` or `key`"
            )
        if self.key_id and self.countries:
            raise ValueError("App Store Connect gives every country, so leave `countries` out")


class AppStore(ReviewConnector[AppStoreOptions]):
    options_type = AppStoreOptions
    service = "The App Store"
    key_advice = "Check `key_id`, `issuer_id` and the key, whose role must allow reading reviews."
    reread_seconds = 86400

    def token(self) -> str | None:
        if not self.options.key_id:
            return None
        claims = {"iss": self.options.issuer_id, "aud": "appstoreconnect-v1"}
        return signed_token(claims, self.options.read_key(), "ES256", self.options.key_id)

    def read(self, cursor: Cursor) -> Iterator[Batch]:
        app = self.options.app
        if self.options.key_id:
            yield from self.walk(cursor, f"{app} connect", self._own_pages(), CONNECT_PAGE_SIZE)
            yield Batch()
            return
        answered, refusal = False, None
        for country in map(str.lower, self.options.countries or ["us"]):
            try:
                pages = self._public_pages(country)
                for batch in self.walk(cursor, f"{app} {country}", pages, PUBLIC_PAGE_SIZE):
                    answered = True
                    yield batch
            except Refused as error:  # the app may be sold in the other countries
                refusal = error
        if refusal:
            raise Trouble(str(refusal), self.interval())
        if not answered:
            raise Trouble(
                "Apple's public feed is empty: either the app has no reviews in `countries`, or "
                "the feed is failing, as it often does. For your own app, use an API key.",
                self.interval(),
            )

    def _public_pages(self, country: str) -> Iterator[Page]:
        base, app = (self.options.base_url or PUBLIC_URL).rstrip("/"), self.options.app
        for number in range(1, PUBLIC_PAGES + 1):
            url = f"{base}/{country}/rss/customerreviews/page={number}/id={app}/sortby=mostrecent"
            feed = dig(self.request_json(url + "/json").json, "feed")
            entries = listed(dig(feed, "entry"))
            links = [dig(link, "attributes", "rel") for link in listed(dig(feed, "link"))]
            if number == 1 and not entries and "self" not in links:
                raise Refused(
                    f"The App Store knows no app {app} in `{country}`. "
                    "`app` is the number after `id` in the address of its page."
                )
            # An entry without a rating is the app itself.
            reviews = [self._public(entry, country) for entry in entries if dig(entry, "im:rating")]
            if number == PUBLIC_PAGES and reviews and not self.feed.kept([str(reviews[-1]["id"])]):
                self.feed.notice(
                    f"Apple's public feed holds only the latest 500 reviews in `{country}`, so "
                    "earlier ones may have been missed. For your own app, use an API key."
                )
            yield Page.by_creation(reviews)
            if not entries:
                return

    def _public(self, entry: Any, country: str) -> Item:
        return {
            "id": dig(entry, "id", "label"),
            "text": titled(dig(entry, "title", "label"), dig(entry, "content", "label")),
            "created_at": dig(entry, "updated", "label"),
            "author": dig(entry, "author", "name", "label"),
            "rating": dig(entry, "im:rating", "label"),
            "subject": self.options.app,
            "tags": present(country=country, version=dig(entry, "im:version", "label")),
        }

    def _own_pages(self) -> Iterator[Page]:
        base = (self.options.base_url or CONNECT_URL).rstrip("/")
        query = f"sort=-createdDate&limit={CONNECT_PAGE_SIZE}"
        url = f"{base}/v1/apps/{self.options.app}/customerReviews?{query}"
        asked = set()
        while url and url not in asked:
            if not str(url).startswith(base + "/"):  # the request would carry the token there
                raise Refused("The App Store links to a page on another host. Check `base_url`.")
            asked.add(url)
            reply = self.request_json(url).json
            yield Page.by_creation([self._own(review) for review in listed(reply.get("data"))])
            url = dig(reply, "links", "next")

    def _own(self, review: Any) -> Item:
        about = dig(review, "attributes")
        return {
            "id": dig(review, "id"),
            "text": titled(dig(about, "title"), dig(about, "body")),
            "created_at": dig(about, "createdDate"),
            "author": dig(about, "reviewerNickname"),
            "rating": dig(about, "rating"),
            "subject": self.options.app,
            "tags": present(country=dig(about, "territory")),
        }
