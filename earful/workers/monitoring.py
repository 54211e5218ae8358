"""Health and Prometheus metrics, on a port that is opened only when it is set."""

import ipaddress
import socket
import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import Protocol, runtime_checkable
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
from earful.storage.queries.losses import loss_totals
from earful.workers.roles import Role

BACKLOG = Gauge("earful_backlog_messages", "Messages published and not yet stored, by any worker.")
HEALTHY = Gauge("earful_healthy", "1 while /health answers 200.")
LOST = Gauge("earful_lost_messages", "Messages that Kafka ever lost before they were stored.")
LOSSES = Gauge("earful_loss_events", "Times that a partition expired unread or went back.")


@runtime_checkable
class Monitored(Protocol):
    """A role that can make its process unhealthy."""

    def problem(self) -> str | None: ...


class _Quiet(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *args: object) -> None:
        pass


def _problem(engine: Engine, publisher: Publisher, roles: Iterable[object]) -> str | None:
    try:
        with engine.connect() as connection:
            messages, events = loss_totals(connection)
        LOST.set(messages)
        LOSSES.set(events)
        BACKLOG.set(publisher.backlog())
    except DBAPIError:
        return "the database does not answer"
    except EarfulError:
        return "Kafka does not answer"
    problems = (role.problem() for role in roles if isinstance(role, Monitored))
    return next(filter(None, problems), None)


def _respond(
    find_problem: Callable[[], str | None],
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
    problem = find_problem()
    HEALTHY.set(not problem)
    if request["PATH_INFO"] == "/metrics":
        metrics: Iterable[bytes] = make_wsgi_app()(request, start)
        return metrics
    start("503 Service Unavailable" if problem else "200 OK", text)
    return [f"{problem or 'ok'}\n".encode()]


def monitoring_roles(
    engine: Engine, settings: Settings, publisher: Publisher, roles: list[Role]
) -> list[Role]:
    """Opens the port at once. `roles` is read at each request, so it may be filled later."""
    host, port = settings.metrics_host, settings.metrics_port
    if port is None:
        return []
    try:
        if (
            not ipaddress.ip_address(socket.gethostbyname(host)).is_loopback
            and not settings.metrics_password
        ):
            raise EarfulError(f"To offer metrics on {host}, set EARFUL_METRICS_PASSWORD.")
        app = partial(
            _respond, partial(_problem, engine, publisher, roles), settings.metrics_password
        )
        server = make_server(host, port, app, ThreadingWSGIServer, _Quiet)
    except OSError as error:
        raise EarfulError(f"Cannot offer metrics on {host}:{port}: {error.strerror}.") from None

    def serve(stop: threading.Event) -> None:
        with server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            stop.wait()
            server.shutdown()

    return [serve]
