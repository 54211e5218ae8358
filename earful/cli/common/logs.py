"""Logs on standard error: readable, or a JSON object a line."""

import json
import logging
from datetime import UTC, datetime

from earful.cli.common.terminal import escape


class _Readable(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return escape(super().formatMessage(record))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def configure_logging(form: str = "text", timed: bool = False) -> None:
    handler = logging.StreamHandler()
    layout = "%(asctime)s %(message)s" if timed else "%(message)s"
    handler.setFormatter(_Json() if form == "json" else _Readable(layout, "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("earful").setLevel(logging.INFO)
