"""Serves the dashboard, on loopback only."""

import errno
import os
import socket
import sys
import threading
import webbrowser
from contextlib import ExitStack

import uvicorn
from fastapi import FastAPI

from earful.config import Settings
from earful.errors import EarfulError

HOST = "127.0.0.1"


def _listen(port: int, or_any: bool) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        if or_any and error.errno == errno.EADDRINUSE:
            return socket.create_server((HOST, 0))
        reason = os.strerror(error.errno or 0)
        raise EarfulError(
            f"Cannot use port {port}: {reason}. Choose another with --port."
        ) from None


class Dashboard(ExitStack):
    """Takes its port at once, so that a clash shows before anything else has started."""

    def __init__(self, settings: Settings, port: int | None, or_any: bool = False) -> None:
        super().__init__()
        port = settings.web_port if port is None else port
        self._socket = self.enter_context(_listen(port, or_any))
        self.url = f"http://{HOST}:{self._socket.getsockname()[1]}"

    def open_in_browser(self) -> None:
        # Without a display, a text browser would take over the terminal.
        if sys.platform == "darwin" or os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"):
            threading.Thread(target=webbrowser.open, args=[self.url], daemon=True).start()

    def serve(self, app: FastAPI, stop: threading.Event) -> None:
        config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=3)
        server = uvicorn.Server(config)

        def exit_when_asked() -> None:
            stop.wait()
            server.should_exit = True

        threading.Thread(target=exit_when_asked, daemon=True).start()
        server.run([self._socket])
