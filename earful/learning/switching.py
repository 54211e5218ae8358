"""Changes the live model at a user's request, from the command line or the dashboard."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine

from earful.config import Settings
from earful.errors import EarfulError
from earful.learning import registry
from earful.learning.rescoring import gone_live
from earful.storage.learning.models import Cause, lock_models


@contextmanager
def changing_models(engine: Engine, settings: Settings) -> Iterator[Connection]:
    """Takes in the `model` setting first, or the next start would undo a switch."""
    with engine.begin() as connection:
        registry.settle(connection, settings)
    with engine.begin() as connection:
        yield connection


def switch_to(
    connection: Connection, settings: Settings, name: str, cause: Cause = "command"
) -> str:
    """Makes a model live if it loads, and says what happened."""
    model = registry.find(connection, name)
    with registry.unpacked(connection, settings, model) as folder:
        registry.load(folder, settings)
    if not registry.activate(connection, settings, model.version, cause):
        return f"Model {model.version} is live already."
    return gone_live(model.version, settings)


def roll_back(connection: Connection, settings: Settings, expected: str | None = None) -> str:
    """Goes back to the model that was live before, unless that is not the `expected` one."""
    lock_models(connection)
    if not (target := registry.rollback_target(connection)):
        raise EarfulError("There is no earlier model to go back to.")
    if expected not in (None, target):
        raise EarfulError("The live model has changed meanwhile. Look at the models again.")
    return switch_to(connection, settings, target, "rollback")
