"""X's filtered stream with its rules, recent search, and lookup."""

import html
import json
import queue
import time
from datetime import datetime

from tests.connectors.mocks.base import AUTHOR, SECRET, HttpMock, iso

WEEK = 7 * 86400
RENAMED = {
    "note_tweet": "note_post",
    "edit_history_tweet_ids": "edit_history_post_ids",
}


def problem(kind, **fields):
    return {"title": kind, "type": f"https://api.twitter.com/2/problems/{kind}", **fields}


def id_at(moment):
    return int(moment * 1000 - 1288834974657) << 22


def invalid(name):
    errors = [{"parameters": {name: ["?"]}, "message": f"'{name}' is not valid"}]
    return 400, problem("invalid-request", errors=errors)


def matches(query, post):
    return query.removeprefix("(").partition(")")[0] in (post.text or "acme")


class XSearch(HttpMock):
    connector, mode = "x", "search"
    # Whether search and lookup know only the names of mid-2026.
    renamed = False
    heartbeat = True

    def __init__(self):
        super().__init__()
        self.rules, self.streams = [], []
        # Posts handed out, each of which costs money.
        self.billed = 0

    @property
    def options(self):
        own = {"query": "acme", "posts_per_day": 100_000, "mode": self.mode}
        return {"token": SECRET, "base_url": self.url, **own}

    def id(self, post):
        return str(id_at(post.at) + post.number)

    def add(self, text, age=0, edit_of=None, streamed=True, **extra):
        with self.changing:
            post = super().add(text, age, **extra)
            post.extra["history"] = edit_of.extra["history"] if edit_of else []
            post.extra["history"].append(self.id(post))
        rules = [rule for rule in self.rules if matches(rule["value"], post)]
        if rules and streamed:
            matching = [{"id": rule["id"], "tag": rule["tag"]} for rule in rules]
            self.push({"data": self.data(post), "matching_rules": matching})
        return post

    def push(self, message):
        """Down every open stream: a message, raw bytes, or None to cut the connection."""
        for stream in list(self.streams):
            stream.put(self.dump(message) + b"\r\n" if isinstance(message, dict) else message)

    def data(self, post, renamed=False):
        text = post.text and html.escape(post.text, quote=False)
        data = {
            "id": self.id(post),
            "text": text and text[:280],
            "edit_history_tweet_ids": list(post.extra.get("history") or [self.id(post)]),
            "created_at": iso(post.at),
            "lang": "en",
            "author_id": AUTHOR,
        }
        if text and len(text) > 280:
            data["note_tweet"] = {"text": text}
        if original := post.extra.get("retweet_of"):
            data["referenced_tweets"] = [{"type": "retweeted", "id": self.id(original)}]
        if renamed:
            gone = ("author_id", "referenced_tweets")
            return {RENAMED.get(key, key): value for key, value in data.items() if key not in gone}
        return data

    def failure(self, status, request):
        status, body, _ = super().failure(status, request)
        limits = {"x-rate-limit-remaining": "0", "x-rate-limit-reset": str(int(time.time()) + 77)}
        return status, problem("any", detail=body["error"]), limits if status == 429 else {}

    def answer(self, request):
        assert request.headers["Authorization"] == f"Bearer {SECRET}"
        assert not {"expansions", "backfill_minutes"} & request.query.keys()
        if request.path == "/2/tweets/search/stream/rules":
            return self.change(json.loads(request.body)) if request.body else self.listing(request)
        if request.path == "/2/tweets/search/stream":
            assert "note_tweet" in request.get("tweet.fields")
            if not self.rules:
                return 409, problem("conflict")
            self.streams.append(queue.Queue())
            return 200, self.stream(self.streams[-1])
        if self.renamed and "tweet.fields" in request.query:
            return invalid("tweet.fields")
        return self.look_up(request) if request.path == "/2/tweets" else self.search(request)

    def sell(self, posts, **rest):
        self.billed += len(posts)
        return 200, ({"data": [self.data(p, self.renamed) for p in posts]} if posts else {}) | rest

    def look_up(self, request):
        ids, posts = request.get("ids").split(","), {self.id(post): post for post in self.posts}
        assert len(ids) <= 100
        errors = [problem("resource-not-found", resource_id=n) for n in ids if n not in posts]
        return self.sell([posts[n] for n in ids if n in posts], errors=errors)

    def search(self, request):
        size, start = int(request.get("max_results")), request.get("start_time")
        assert request.path == "/2/tweets/search/recent" and 10 <= size <= 100
        assert len(request.get("query")) <= 512
        if start and {"since_id", "until_id"} & request.query.keys():
            mixed = "Invalid use of 'since_id' or 'until_id' in conjunction with 'start_time'."
            named = {name: request.query.get(name) for name in ("start_time", "until_id")}
            return 400, problem("invalid-request", errors=[{"parameters": named, "message": mixed}])
        oldest = id_at(time.time() - WEEK)
        low = id_at(datetime.fromisoformat(start).timestamp()) if start else oldest
        bounds = {name: int(request.get(name, oldest)) for name in ("since_id", "until_id")}
        for name, bound in (bounds | {"start_time": low}).items():
            if bound < oldest:
                return invalid(name)
        low, high = max(low, bounds["since_id"]), request.get("next_token", request.get("until_id"))
        found = [
            post
            for post in self.newest_first()
            if matches(request.get("query"), post) and low < int(self.id(post)) < int(high or 2**63)
        ]
        page, meta = found[:size], {"result_count": len(found[:size])}
        if page:
            meta |= {"newest_id": self.id(page[0]), "oldest_id": self.id(page[-1])}
        if len(found) > size:
            meta["next_token"] = self.id(page[-1])
        return self.sell(page, meta=meta)

    def listing(self, request):
        at = int(request.get("pagination_token", 0))
        meta = {"next_token": str(at + 2)} if at + 2 < len(self.rules) else {}
        return 200, ({"data": self.rules[at : at + 2]} if self.rules else {}) | {"meta": meta}

    def change(self, change):
        gone, added, errors = change.get("delete", {}).get("ids", []), [], []
        self.rules = [rule for rule in self.rules if rule["id"] not in gone]
        for rule in change.get("add", []):
            if "bad:" in rule["value"]:
                errors.append(
                    problem("invalid-rules", value=rule["value"], details=["No operator"])
                )
            else:
                added.append(rule | {"id": str(next(self._numbers))})
        self.rules += added
        return 201, {"data": added, "errors": errors, "meta": {}}

    def stream(self, lines):
        try:
            while not self.closed.is_set() and not self.fault:
                try:
                    line = lines.get(timeout=0.03)
                except queue.Empty:
                    if self.heartbeat:
                        yield b"\r\n"
                    continue
                if line is None:
                    return
                yield line[:20]  # a line need not arrive whole
                yield line[20:]
        finally:
            self.streams.remove(lines)


class XStream(XSearch):
    mode = "stream"
