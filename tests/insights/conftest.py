import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from earful.config import AlertSettings, Settings


@pytest.fixture
def service():
    """Stands in for a chat service. It fails while `down` is set."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if not server.down:
                server.messages.append(message)
            self.send_response(500 if server.down else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.down = [], False
        url = f"json://user:hunter2@127.0.0.1:{server.server_port}/"
        server.settings = Settings(alerts=AlertSettings(notify=[url]), weekly_brief=url)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
