"""Which models scored the comments of a period. Only one model's counts can be compared."""

from datetime import date
from itertools import pairwise, starmap
from typing import NamedTuple

from sqlalchemy import Connection

from earful.storage import tables
from earful.storage.queries.filters import Filter, Grain, step_of
from earful.storage.queries.remembering import remembered
from earful.storage.queries.volume import volume_rows
from earful.storage.state import read_state
from earful.storage.tables import compose

# The totals count a labelled comment under the model that scored it. Here it moves to no model.
READ = """
    SELECT start, source, model_version, sum(comments)::bigint FROM (
        SELECT start, source, model_version, comments FROM ({rows}) AS totals
        UNION ALL
        SELECT start, source, moved.* FROM earful.overruled JOIN LATERAL (
            SELECT {start} AS start, model_version AS model FROM earful.comments
            WHERE source = overruled.source AND id = comment_id AND {where} LIMIT 1
        ) AS labelled ON true, LATERAL (VALUES (model, -1), (NULL, 1)) AS moved
    ) AS counted GROUP BY 1, 2, 3 HAVING sum(comments) > 0 ORDER BY 1
"""


class ModelCount(NamedTuple):
    start: date
    source: str
    # None where a person's label stands in the model's place.
    model: str | None
    comments: int


def readers(connection: Connection, chosen: Filter, grain: Grain) -> list[ModelCount]:
    """In order of time. Only the filter's source, subject and period are used."""
    return _readers(connection, chosen.place(), grain)


@remembered
def _readers(connection: Connection, chosen: Filter, grain: Grain) -> list[ModelCount]:
    zone = read_state(connection).zone
    statement = compose(
        READ,
        rows=volume_rows(connection, chosen, grain),
        start=step_of(tables.comments, grain, zone),
        where=chosen.where(),
    )
    return list(starmap(ModelCount, connection.execute(statement)))


def model_changes(reads: list[ModelCount]) -> set[date]:
    """The steps in which a source was scored by a model that its previous step did not have."""
    steps: dict[str, dict[date, set[str]]] = {}
    for read in reads:
        if read.model:
            steps.setdefault(read.source, {}).setdefault(read.start, set()).add(read.model)
    changes = set()
    for models in steps.values():
        starts = sorted(models)
        if len(models[starts[0]]) > 1:
            changes.add(starts[0])
        changes |= {after for before, after in pairwise(starts) if models[after] - models[before]}
    return changes


def are_alike(reads: list[ModelCount]) -> bool:
    return len({read.model for read in reads if read.model}) <= 1
