"""A Mastodon server and an RSS feed."""

import html
import time
import zlib
from collections import Counter
from email.utils import formatdate

from tests.connectors.mocks.base import AUTHOR, SECRET, HttpMock, iso


class Mastodon(HttpMock):
    connector, page_size = "mastodon", 40
    # Whether it answers for several statuses at once, as it has since 4.3.
    modern = True

    def __init__(self):
        super().__init__()
        # Requests with `min_id`, by quarter of an hour.
        self.paging = Counter()

    @property
    def options(self):
        return {"server": self.url, "hashtags": ["#acme"], "token": SECRET}

    def id(self, post):
        return (int(post.at * 1000) << 16) + post.number

    def answer(self, request):
        by_id = {str(self.id(post)): self.status(post) for post in list(self.posts)}
        missing = 404, {"error": "Record not found"}
        if request.path == "/api/v1/statuses":
            assert len(request.query["id[]"]) <= 20
            found = [by_id[number] for number in request.query["id[]"] if number in by_id]
            return (200, found) if self.modern else missing
        folder, _, name = request.path.rpartition("/")
        if folder == "/api/v1/statuses":
            return (200, by_id[name]) if name in by_id else missing
        assert folder == "/api/v1/timelines/tag" and "since_id" not in request.query
        if "min_id" in request.query:
            self.paging[period := self.clock() // 900] += 1
            if self.paging[period] > 300:
                reset = iso(time.time() + 900 - self.clock() % 900)
                limits = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset}
                return 429, {"error": "Too many requests"}, limits
        posts = [p for p in self.newest_first() if name in p.extra.get("tags", ["acme"])]
        if not posts:
            return missing
        limit = min(40, int(request.get("limit", 20)))
        if after := request.get("min_id"):
            posts = [post for post in posts if self.id(post) > int(after)][-limit:]
        return 200, [self.status(post) for post in posts[:limit]]

    def status(self, post):
        return {
            "id": str(self.id(post)),
            "uri": f"https://m.example/statuses/{post.number}",
            "url": None,
            "created_at": iso(post.at),
            "edited_at": None,
            "language": None,
            "spoiler_text": "",
            "content": post.text and f"<p>{html.escape(post.text)}</p>",
            "reblog": None,
            "account": {"id": "7", "acct": AUTHOR},
        } | post.extra.get("fields", {})


class Rss(HttpMock):
    connector, page_size, refusal = "rss", 20, 403
    # Served in place of the posts.
    document = None
    # The body stops where these bytes first appear, under the whole feed's ETag.
    cut_at = None

    @property
    def options(self):
        return {"url": f"{self.url}/feed?key={SECRET}"}

    def answer(self, request):
        if request.path == "/old":
            return 301, b"", {"Location": "/feed"}
        items = "".join(map(self.item, self.newest_first()))
        body = self.document or f'<rss version="2.0"><channel>{items}</channel></rss>'.encode()
        headers = {"ETag": f'W/"{zlib.crc32(body)}"', "Last-Modified": formatdate(0, usegmt=True)}
        asked = request.headers["If-None-Match"], request.headers["If-Modified-Since"]
        if self.cut_at:
            return 200, body.partition(self.cut_at)[0], headers
        return (304, b"", headers) if asked == tuple(headers.values()) else (200, body, headers)

    def item(self, post):
        text = html.escape(f"<p>{html.escape(post.text)}</p>")
        novel = '<n:novel xmlns:n="urn:n">1</n:novel>' if self.generous else ""
        return (
            f'<item><guid isPermaLink="false">r-{post.number}</guid><title>Kettle</title>{novel}'
            f"<description>{text}</description><author>{AUTHOR}</author>"
            f"<pubDate>{formatdate(post.at, usegmt=True)}</pubDate></item>"
        )
