"""Jetstream v2."""

import json
import logging
import threading
import time
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.connectors.mocks.base import AUTHOR, Mock, Request, iso

KIND = "network.bsky.jetstream.subscribeEvents"
POSTS = "app.bsky.feed.post"
DID = f"did:plc:{AUTHOR}"


class Bluesky(Mock):
    connector, page_size, refusal = "bluesky", 20, 403
    # The events before this one have left the look-back.
    oldest = 0
    # The connection is cut after this many events.
    cut_after = None

    def __init__(self, first_seq=501):
        super().__init__()
        self.events, self.first_seq, self._adding = [], first_seq, threading.Lock()
        self.connections = set()
        quiet = logging.Logger("quiet", logging.CRITICAL)
        self._server = serve(self._send, "127.0.0.1", 0, process_request=self._greet, logger=quiet)
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    @property
    def options(self):
        return {"keywords": ["acme"], "base_url": self.url}

    def close(self):
        self.closed.set()
        self._server.shutdown()

    def emit(self, kind, did=DID, age=0, **fields):
        with self._adding:
            at, seq = time.time() - age, self.first_seq + len(self.events)
            event = {"$type": f"{KIND}#{kind}", "seq": seq, "did": did, "time": iso(at), **fields}
            self.events.append((at, event))

    def commit(self, operation, rkey, text=None, did=DID, age=0, **record):
        fields = {"operation": operation, "collection": POSTS, "rkey": rkey}
        if operation != "delete":
            fields["record"] = {"text": text, "createdAt": "2001-01-01T00:00:00Z"} | record
        self.emit("commit", did, age, **fields)

    def add(self, text, age=0):
        post = super().add(text, age)
        self.commit("create", f"other{post.number}", "Nothing to do with it", age=age)
        self.commit("create", f"p{post.number}", text, age=age)
        return post

    def _greet(self, connection, request):
        url = urlsplit(request.path)
        asked = Request("GET", url.path, parse_qs(url.query), request.headers, b"")
        self.requests.append(asked)
        connection.fault, connection.cursor = self.next_fault(), int(asked.get("cursor"))
        assert url.path == f"/xrpc/{KIND}" and asked.query["collections"] == [POSTS]
        assert connection.cursor
        if isinstance(connection.fault, int):
            response = connection.respond(connection.fault, "No")
            response.headers["Retry-After"] = "77"
            return response
        if connection.cursor < self.first_seq + self.oldest and self.oldest:
            return connection.respond(400, json.dumps({"error": "CursorTooOld", "message": "old"}))
        return None

    def _start(self, connection):
        if connection.cursor < 10**15:
            return max(0, min(connection.cursor - self.first_seq, len(self.events)))
        start = sum(at * 1e6 < connection.cursor for at, _ in list(self.events))
        if start < self.oldest:
            info = {"$type": f"{KIND}#info", "name": "OutdatedCursor", "message": "moved"}
            connection.send(json.dumps({"$type": "message", "payload": info}))
        return max(start, self.oldest)

    def _send(self, connection):
        self.connections.add(connection)
        with suppress(ConnectionClosed):
            if connection.fault == "drop":
                connection.close_socket()
            elif connection.fault:
                connection.send("<html>" if connection.fault == "garbage" else "{}")
                connection.recv()
            else:
                self._stream(connection, self._start(connection))
        self.connections.remove(connection)

    def _stream(self, connection, at):
        sent = 0
        while not self.closed.is_set() and not self.fault:
            if sent == self.cut_after:
                connection.send(json.dumps({"$type": "error", "error": "ConsumerTooSlow"}))
                return
            if at == len(self.events):
                if self.closed.wait(0.03):
                    return
                self.emit("novelty" if self.generous else "identity")  # the network never rests
            connection.send(
                self.dump({"$type": "message", "payload": self.events[at][1]}), text=True
            )
            at, sent = at + 1, sent + 1
