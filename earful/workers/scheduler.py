"""The work that is due by the clock."""

import logging
from functools import partial

from msgspec.structs import replace
from sqlalchemy import Engine

from earful.config import Settings
from earful.storage.write.erasure import blank_old_text
from earful.workers.roles import Role, repeat

log = logging.getLogger(__name__)

RETENTION_SECONDS = 3600


def apply_retention(engine: Engine, settings: Settings) -> None:
    if settings.keep_text_days and (count := blank_old_text(engine, settings.keep_text_days)):
        log.info("Blanked the text of %d comments, past `keep_text_days`.", count)


def scheduled_roles(engine: Engine, settings: Settings) -> list[Role]:
    from earful.learning import registry
    from earful.learning.schedule import retrain_on_schedule
    from earful.workers.alerting import alert_roles

    with engine.begin() as connection:
        registry.settle(connection, settings)
    # The setting counts at the start alone. Later it would undo one that has been changed since.
    settings = replace(settings, model=None)
    retention = partial(repeat, partial(apply_retention, engine, settings), RETENTION_SECONDS)
    return [
        retention,
        partial(retrain_on_schedule, engine, settings),
        *alert_roles(engine, settings),
    ]
