"""Bluesky events a second with 100 keywords: from a WebSocket, through the filter, to the broker.

python -m benchmarks.bluesky [EVENTS]
"""

import json
import multiprocessing
import resource
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from random import Random

from sqlalchemy import text
from websockets.frames import Frame, Opcode
from websockets.sync.server import ServerConnection, serve

from earful.broker.inbox import Inbox
from earful.config import Settings, SourceSettings
from earful.ingest.bluesky import POSTS
from earful.ingest.sample import SAMPLE
from earful.model.labels import read_texts
from earful.storage.database import open_database
from earful.workers.collect import collect_roles

KIND = "network.bsky.jetstream.subscribeEvents"
# Of each 100 events, one post matches, ten are deletions and two are closed accounts.
MATCHES, DELETIONS, ACCOUNTS = {0}, range(1, 11), range(11, 13)


def keywords(texts: list[str]) -> list[str]:
    """Half are phrases around the commonest long words, which get past the filter's first test."""
    words = Counter(w for t in texts for w in t.lower().split() if w.isalpha() and len(w) > 3)
    return [f"brand{n}" for n in range(50)] + [f"{word} zx" for word, _ in words.most_common(50)]


def events(count: int) -> Iterator[dict[str, object]]:
    random, texts, now = Random(1), read_texts(SAMPLE), datetime.now(UTC).isoformat()
    for seq in range(1, count + 1):
        did, place = f"did:plc:{seq:024}", seq % 100
        event = {"$type": f"{KIND}#commit", "seq": seq, "did": did, "time": now}
        commit = {"rev": "3mb2aaaaaaaaa", "collection": POSTS, "rkey": f"{seq:013}"}
        if place in DELETIONS:
            yield event | commit | {"operation": "delete"}
        elif place in ACCOUNTS:
            account = {"did": did, "active": False, "status": "deleted"}
            yield event | {"$type": f"{KIND}#account", "account": account}
        else:
            words = " ".join(random.choices(texts, k=2))[:290]
            words += f" Brand{seq % 49}" if place in MATCHES else ""
            record = {"$type": POSTS, "text": words, "createdAt": now, "langs": ["en"]}
            yield event | commit | {"operation": "create", "cid": "b" * 59, "record": record}


def jetstream(listener: socket.socket, path: str) -> None:
    """Sends frames that were made beforehand, so that it is not what is measured."""

    def send(connection: ServerConnection) -> None:
        with Path(path).open("rb") as frames:
            connection.socket.sendfile(frames)
        threading.Event().wait()

    serve(send, sock=listener, compression=None, ping_interval=None).serve_forever()


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as home, tempfile.NamedTemporaryFile() as frames:
        for event in events(count):
            message = json.dumps({"$type": "message", "payload": event}).encode()
            frames.write(Frame(Opcode.TEXT, message).serialize(mask=False))
        frames.flush()
        listener = socket.create_server(("127.0.0.1", 0))
        server = multiprocessing.Process(
            target=jetstream, args=(listener, frames.name), daemon=True
        )
        server.start()
        url = f"ws://127.0.0.1:{listener.getsockname()[1]}"
        options = {"keywords": keywords(read_texts(SAMPLE)), "base_url": url}
        source = SourceSettings(connector="bluesky", options=options)
        settings, stop = Settings(home=home, sources={"b": source}), threading.Event()
        with open_database(settings) as engine:

            def ask(query: str) -> object:
                with engine.connect() as connection:
                    return connection.scalar(text(query))

            [role] = collect_roles(engine, settings, Inbox(engine))
            collector, start = threading.Thread(target=role, args=[stop]), time.perf_counter()
            collector.start()
            try:
                while ask("SELECT (cursor::json->>'seq')::int FROM earful.feeds") != count:
                    time.sleep(0.1)
                rate = count / (time.perf_counter() - start)
            finally:
                stop.set()
                collector.join()
            assert ask("SELECT count(*) FROM earful.feed_items") == count // 100
        size = frames.tell() / count
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"{count:,} events of {size:.0f} bytes: {rate:,.0f} events/s, peak {peak:.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200_000)
