"""Health and Prometheus metrics, on a port that is opened only when it is set."""

import ipaddress
import socket
import threading
from collections.abc import Iterable
from functools import partial
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import Gauge, make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer
from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError

from earful.bearer import has_bearer
from earful.broker.publisher import Publisher
from earful.config import Settings
from earful.errors import EarfulError
from earful.workers.roles import Role

BACKLOG = Gauge("earful_backlog_messages", "Messages published and not yet stored, by any worker.")
HEALTHY = Gauge("earful_healthy", "1 while the database and the broker both answer.")


class _Quiet(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *args: object) -> None:
        pass


def _problem(engine: Engine, publisher: Publisher) -> str | None:
    try:
        engine.connect().close()
        BACKLOG.set(publisher.backlog())
    except DBAPIError:
        return "the database does not answer"
    except EarfulError:
        return "Kafka does not answer"
    return None


def _respond(
    engine: Engine,
    publisher: Publisher,
    password: str | None,
    request: WSGIEnvironment,
    start: StartResponse,
) -> Iterable[bytes]:
    text = [("Content-Type", "text/plain")]
    if request["PATH_INFO"] not in ("/health", "/metrics"):
        start("404 Not Found", text)
        return [b"Try /health or /metrics.\n"]
    given = request.get("HTTP_AUTHORIZATION", "")
    if password and request["PATH_INFO"] == "/metrics" and not has_bearer(given, password):
        start("401 Unauthorized", [*text, ("WWW-Authenticate", "Bearer")])
        return [b"Send `metrics_password` as a bearer token.\n"]
    problem = _problem(engine, publisher)
    HEALTHY.set(not problem)
    if request["PATH_INFO"] == "/metrics":
        metrics: Iterable[bytes] = make_wsgi_app()(request, start)
        return metrics
    start("503 Service Unavailable" if problem else "200 OK", text)
    return [f"{problem or 'ok'}\n".encode()]


def monitoring_roles(engine: Engine, settings: Settings, publisher: Publisher) -> list[Role]:
    host, port = settings.metrics_host, settings.metrics_port
    if port is None:
        return []
    try:
        if (
            not ipaddress.ip_address(socket.gethostbyname(host)).is_loopback
            and not settings.metrics_password
        ):
            raise EarfulError(f"To offer metrics on {host}, set EARFUL_METRICS_PASSWORD.")
        app = partial(_respond, engine, publisher, settings.metrics_password)
        server = make_server(host, port, app, ThreadingWSGIServer, _Quiet)
    except OSError as error:
        raise EarfulError(f"Cannot offer metrics on {host}:{port}: {error.strerror}.") from None

    def serve(stop: threading.Event) -> None:
        with server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            stop.wait()
            server.shutdown()

    return [serve]
