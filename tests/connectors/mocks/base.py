"""What the mocks share: posts, faults, and an HTTP server."""

import itertools
import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import GeneratorType
from urllib.parse import parse_qs, urlsplit

SECRET = "s3cret-t0ken"
AUTHOR = "some-writer"


def iso(moment):
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


@dataclass
class Post:
    number: int
    text: object
    at: float
    extra: dict = field(default_factory=dict)


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes

    def get(self, name, default=None):
        return self.query.get(name, [default])[0]


class Mock:
    connector = None
    page_size = 100
    # The status with which it refuses a key, or a caller.
    refusal = 401
    # The time by which it limits the rate of requests.
    clock = time.time

    def __init__(self):
        self.posts, self.requests = [], []
        # While set, every request meets it: a status, "drop", "silent" or "garbage".
        self.fault = None
        # Each of these meets one request, and None lets one through.
        self.faults = []
        # Whether replies have fields that no client knows.
        self.generous = False
        self.closed = threading.Event()
        # Held for each answer, so that a change of several steps is seen whole or not at all.
        self.changing = threading.RLock()
        self._numbers = itertools.count(1)

    def add(self, text, age=0, **extra):
        post = Post(next(self._numbers), text, time.time() - age, extra)
        self.posts.append(post)
        return post

    def newest_first(self):
        return sorted(self.posts, key=lambda post: (post.at, post.number), reverse=True)

    def next_fault(self):
        return self.faults.pop(0) if self.faults else self.fault

    def dump(self, value):
        return json.dumps(_with_more(value) if self.generous else value).encode()


def _with_more(value):
    if isinstance(value, dict):
        return {key: _with_more(item) for key, item in value.items()} | {"novel": {"a": [1, None]}}
    return list(map(_with_more, value)) if isinstance(value, list) else value


class HttpMock(Mock):
    def __init__(self):
        super().__init__()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        """A status, a body (JSON, bytes, or a generator of chunks) and perhaps headers."""
        raise NotImplementedError

    def failure(self, status, request):
        # Services have been known to quote the key that they refuse.
        said = (
            f"No: {request.headers.get('Authorization') if SECRET in str(request.headers) else ''}"
        )
        return status, {"error": said}, {"Retry-After": "77"} if status == 429 else {}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        mock, url = self.server.mock, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, url.path, parse_qs(url.query), self.headers, body)
        mock.requests.append(request)
        fault = mock.next_fault()
        if fault == "silent":
            mock.closed.wait()
            self.close_connection = True
        elif fault == "drop":
            self.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n{"data": [')
            self.close_connection = True
        elif fault == "garbage":
            self._send(200, b"<html><body>Back soon</body></html>")
        else:
            with mock.changing:
                failing = isinstance(fault, int)
                reply = mock.failure(fault, request) if failing else fault or mock.answer(request)
            self._send(*reply)

    do_POST = do_GET

    def _send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        if isinstance(body, GeneratorType):
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            self.close_connection = True
            for chunk in body:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            return
        body = body if isinstance(body, bytes) else self.server.mock.dump(body)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
