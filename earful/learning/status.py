"""How things stand with models and retraining, for the command line and the dashboard alike."""

from datetime import datetime

from msgspec import Struct
from sqlalchemy import Connection

from earful.errors import EarfulError
from earful.learning import registry
from earful.model.analyzer import require_torch
from earful.storage.learning.labels import count_labels
from earful.storage.learning.models import Origin, live_version, read_activations, read_models
from earful.storage.learning.runs import last_judged_at, read_schedule


class ModelRow(Struct):
    version: str
    origin: Origin
    # `live`, `rollback's target`, `kept` or `gone`.
    state: str
    base: str | None
    added_at: datetime
    last_activated_at: datetime | None
    size: int
    checksum: str


class Retraining(Struct):
    labels: int
    new_labels: int
    # These two are None unless a scheduler runs with a schedule.
    next_at: datetime | None
    least_new_labels: int | None
    scheduler_running: bool
    problem: str | None


def missing_extra() -> str | None:
    """What to install, if this process could not retrain."""
    try:
        require_torch("Retraining")
    except EarfulError as error:
        return str(error)
    return None


def list_models(connection: Connection) -> list[ModelRow]:
    """Newest first."""
    roles = {
        registry.rollback_target(connection): "rollback's target",
        live_version(connection): "live",
    }
    activated = {change.version: change.at for change in read_activations(connection)}
    return [
        ModelRow(
            m.version,
            m.origin,
            roles.get(m.version) or ("kept" if registry.is_at_hand(m) else "gone"),
            m.base,
            m.added_at,
            activated.get(m.version),
            m.size,
            m.checksum,
        )
        for m in read_models(connection).values()
    ]


def retraining_status(connection: Connection) -> Retraining:
    labels, new = count_labels(connection), count_labels(connection, last_judged_at(connection))
    schedule = read_schedule(connection)
    if not schedule or not schedule.running:
        return Retraining(labels, new, None, None, False, missing_extra())
    # The scheduler's word counts: it may be the only one that has the extra.
    least = schedule.least_new_labels if schedule.next_at else None
    return Retraining(labels, new, schedule.next_at, least, True, schedule.problem)
