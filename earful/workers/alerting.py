"""Checks the alert rules, and sends what they raise."""

from sqlalchemy import Engine

from earful.config import Settings
from earful.workers.roles import Role


def alert_roles(engine: Engine, settings: Settings) -> list[Role]:
    return []
