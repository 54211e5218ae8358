"""Serves the dashboard."""

import os
import sys
import threading
import webbrowser
from contextlib import ExitStack

import uvicorn
from fastapi import FastAPI

from earful.config import Settings
from earful.web.guard import check_exposure
from earful.web.listening import listen


class Dashboard(ExitStack):
    """Takes its port at once, so that a clash shows before anything else has started."""

    def __init__(self, settings: Settings, port: int | None, or_any: bool = False) -> None:
        super().__init__()
        port = settings.web_port if port is None else port
        check_exposure(settings)
        self._socket = self.enter_context(listen(settings.web_host, port, or_any))
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.web_host, settings.web_host)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}"
        # Alerts link to the port in the settings.
        settings.web_port = self._socket.getsockname()[1]

    def open_in_browser(self) -> None:
        # Without a display, a text browser would take over the terminal.
        if sys.platform == "darwin" or os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"):
            threading.Thread(target=webbrowser.open, args=[self.url], daemon=True).start()

    def serve(self, app: FastAPI, stop: threading.Event) -> None:
        config = uvicorn.Config(
            app, ws="none", log_config=None, access_log=False, timeout_graceful_shutdown=3
        )
        server = uvicorn.Server(config)

        def exit_when_asked() -> None:
            stop.wait()
            server.should_exit = True

        threading.Thread(target=exit_when_asked, daemon=True).start()
        server.run([self._socket])
