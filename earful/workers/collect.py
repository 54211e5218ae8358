"""Runs the configured connectors."""

from sqlalchemy import Engine

from earful.broker.publisher import Publisher
from earful.config import Settings
from earful.workers.roles import Role


def collect_roles(engine: Engine, settings: Settings, publisher: Publisher) -> list[Role]:
    return []
